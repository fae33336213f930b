#!/bin/sh
# GitHub's rules for a push with the token. The server says in the environment which of them hold.
refuse() {
	echo "error: $*" >&2
	exit 1
}

# on_some_branch FILE BLOB: does any branch have the file with just this content?
on_some_branch() {
	for branch in $(git for-each-ref --format='%(refname)' refs/heads); do
		[ "$(git rev-parse -q --verify "$branch:$1")" != "$2" ] || return 0
	done
	return 1
}

none=0000000000000000000000000000000000000000
while read -r old new ref; do
	[ "$new" != $none ] || continue
	if $NO_WORKFLOWS; then
		for file in $(git ls-tree -r --name-only "$new" .github/workflows); do
			blob=$(git rev-parse "$new:$file")
			[ "$(git rev-parse -q --verify "$old:$file")" = "$blob" ] || on_some_branch "$file" "$blob" ||
				refuse "refusing to allow a GitHub App to create or update workflow \`$file\` without \`workflows\` permission"
		done
	fi
	[ "$ref" = refs/heads/main ] && [ "$old" != $none ] || continue
	violation="GH013: Repository rule violations found for $ref."
	! $NEEDS_PULL || refuse "$violation Changes must be made through a pull request."
	! $NEEDS_LINEAR_HISTORY || [ -z "$(git rev-list --merges "$old..$new")" ] || refuse "$violation This branch must not contain merge commits."
	if $NEEDS_SIGNATURES; then
		for commit in $(git rev-list "$old..$new"); do
			git cat-file commit "$commit" | grep -q '^gpgsig ' || refuse "$violation Commits must have verified signatures."
		done
	fi
done
