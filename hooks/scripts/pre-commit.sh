# The earlier hook goes first, since it may change what is staged.
[ ! -x "$previous" ] || "$previous" "$@" || exit

set -f
GIT_LITERAL_PATHSPECS=0 GIT_NOGLOB_PATHSPECS=0 GIT_GLOB_PATHSPECS=1 \
	git diff --cached --quiet --no-ext-diff --diff-filter=d -- $patterns && exit

if ! command -v "$bloom" >/dev/null; then
	echo 'bloom is not on PATH, so the staged prompts and plans were not validated' >&2
	exit 0
fi
exec "$bloom" prompt validate --staged --quiet
