#compdef bloom

_bloom() {
	local -a candidates
	candidates=(${(f)"$(bloom completions zsh -- "${(@Q)words[2,CURRENT-1]}" "${(Q)words[CURRENT]}" 2>/dev/null)"})
	if (( $#candidates )); then compadd -- $candidates; else _files; fi
}

# In fpath this file is the function's body; sourced, it only registers it.
if [[ $funcstack[1] == _bloom ]]; then _bloom "$@"; else compdef _bloom bloom; fi
