[ ! -x "$previous" ] || exec "$previous" "$@"
