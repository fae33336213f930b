_bloom() {
	local candidate
	COMPREPLY=()
	while IFS= read -r candidate; do
		printf -v candidate %q "$candidate"
		COMPREPLY+=("$candidate")
	done < <(bloom completions bash -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" "${COMP_WORDS[COMP_CWORD]}" 2>/dev/null)
}
complete -o default -F _bloom bloom
