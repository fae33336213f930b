# Git LFS uploads from a pre-push hook of its own, which it cannot install while this one is here.
[ -d "${0%/*}/../lfs/objects" ] || git config lfs.storage >/dev/null || exit 0
if ! command -v git-lfs >/dev/null; then
	echo 'git-lfs is not on PATH, so no large files were uploaded' >&2
	exit 0
fi
exec git lfs pre-push "$@"
