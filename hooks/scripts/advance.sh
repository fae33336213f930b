if [ -z "$BLOOM_HOOK$BLOOM_ATTEMPT" ]; then
	"$bloom" hooks advance </dev/null >/dev/null 2>&1 &
fi
exit $status
