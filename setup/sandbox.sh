#!/usr/bin/env bash
# Prepares a runner for Bloom's sandbox. See action.yml beside this file.
set -euo pipefail

fail() {
	echo "::error::$1"
	exit 1
}

works() { bwrap --unshare-all --unshare-user --disable-userns --ro-bind / / --proc /proc true; }

[ "$RUNNER_OS" = Linux ] || fail "the sandbox needs a Linux runner, not $RUNNER_OS"
if works 2>/dev/null; then exit 0; fi

sudo apt-get update -qq
sudo apt-get install -qq --no-install-recommends bubblewrap
if works 2>/dev/null; then exit 0; fi
[[ $(bwrap --help) == *--disable-userns* ]] || fail "this runner has $(bwrap --version), and the sandbox needs 0.8 or later; use ubuntu-24.04 or later"

# From Ubuntu 24.04 on, AppArmor lets a program use a user namespace only if its profile says so.
sudo apt-get install -qq --no-install-recommends apparmor-profiles
sudo apparmor_parser --replace /usr/share/apparmor/extra-profiles/bwrap-userns-restrict || true # The next line says if this mattered.
works || fail "bubblewrap does not start on this runner; \`bloom doctor\` says why"
