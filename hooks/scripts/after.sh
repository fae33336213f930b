[ ! -x "$previous" ] || "$previous" "$@"
status=$?
