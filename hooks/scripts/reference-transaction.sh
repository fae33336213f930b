if [ "$1" != committed ]; then
	[ ! -x "$previous" ] || exec "$previous" "$@"
	exit 0
fi

updates=$(cat)
[ ! -x "$previous" ] || printf '%s\n' "$updates" | "$previous" "$@"
status=$?

# A remote-tracking ref moves only after the remote has accepted a push, or on a fetch.
case $updates in
*' refs/remotes/'*) ;;
*) exit $status ;;
esac
