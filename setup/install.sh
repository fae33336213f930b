#!/usr/bin/env bash
# Installs bloom for the later steps of a job. See action.yml beside this file.
set -euo pipefail

bin=$(mktemp -d "$RUNNER_TEMP/bloom.XXXXXX")

fail() {
	echo "::error::$1"
	exit 1
}

build() {
	command -v go >/dev/null || fail "building Bloom needs Go; add actions/setup-go before this step, or name a version"
	# The project's own Go settings are not Bloom's.
	CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off GOFLAGS='' GOOS='' GOARCH='' \
		go build -C "$(dirname "$0")/.." -trimpath -buildvcs=false -o "$bin/bloom" ./cmd/bloom
}

download() {
	local version=${VERSION#v} os arch archive sum=(sha256sum)
	case $RUNNER_OS in
	Linux) os=linux ;;
	macOS) os=darwin sum=(shasum -a 256) ;;
	*) fail "Bloom runs on Linux and macOS, not $RUNNER_OS" ;;
	esac
	case $RUNNER_ARCH in
	X64) arch=amd64 ;;
	ARM64) arch=arm64 ;;
	*) fail "Bloom has no release for $RUNNER_ARCH" ;;
	esac
	archive=bloom_${version}_${os}_$arch.tar.gz
	cd "$bin"
	for file in "$archive" checksums.txt; do
		curl --fail --silent --show-error --location --retry 3 --output "$file" "$RELEASES/v$version/$file" || fail "cannot download $file"
	done
	grep -Fqx "$("${sum[@]}" "$archive")" checksums.txt || fail "$archive does not match checksums.txt"
	tar -xzf "$archive" bloom
	rm "$archive" checksums.txt
}

if [ -z "$VERSION" ]; then build; else download; fi
"$bin/bloom" --version
echo "$bin" >>"$GITHUB_PATH"
