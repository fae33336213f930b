# Stands in for an agent's CLI. It keeps each prompt as $OUT/TASK.N, and runs
# $WORK/actor.sh with $N, the task's turn, and $RESUMED, the conversation if there is one.
RESUMED=
while [ $# -gt 0 ]; do
	case $1 in
	--resume) RESUMED=$2 ;;
	--max=*) MAX=${1#--max=} ;;
	esac
	shift
done
N=1
while [ -e "$OUT/$BLOOM_TASK.$N" ]; do N=$((N + 1)); done
PROMPT=$OUT/$BLOOM_TASK.$N
cat >"$PROMPT"
if [ -n "$RESUMED" ] && [ ! -e "$OUT/$RESUMED" ]; then
	echo "no such conversation" >&2
	exit 1
fi
conversation=${RESUMED:-chat-$BLOOM_TASK-$N}
touch "$OUT/$conversation"
echo "{\"type\": \"start\", \"id\": \"$conversation\"}"

say() { echo "{\"type\": \"say\", \"text\": \"$1\"}"; }
# spend DOLLARS reports the conversation's total so far.
spend() { echo "{\"type\": \"spend\", \"usd\": $1, \"tokens\": $(($1 * 1000))}"; }
refuse() { echo "{\"type\": \"failure\", \"status\": $1, \"text\": \"$2\"}"; exit "${3:-1}"; }
# report runs the command that the prompt gives for finishing, exactly as printed.
report() { eval "$(grep -E "^['/].* done " "$PROMPT" | tail -n 1)" >&2; }
hang() { touch "$OUT/$BLOOM_TASK.hangs"; sleep 600; }

say working
. "$WORK/actor.sh"
echo '{"type": "end"}'
