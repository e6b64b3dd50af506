# Streaming queues through curl alone. Each request goes to the next node.
set -euo pipefail
IFS=, read -ra nodes <<<"$RAFTMQ_SERVER"
turn=0

# ask METHOD PATH [curl's arguments] leaves the body and then the status in $answer.
ask() {
  local method=$1 path=$2 node=${nodes[turn++ % ${#nodes[@]}]}
  shift 2
  answer=$(curl -q -sS --noproxy '*' -X "$method" -H 'ibm-mq-rest-csrf-token;' -w ' status=%{http_code}' "$@" "http://$node/$path")
}

has() {
  [[ $answer == *"$1"* ]] || { echo "line ${BASH_LINENO[-2]}: wanted $1 in: $answer" >&2; exit 1; }
}

admin() {
  ask POST ibmmq/rest/v3/admin/action/qmgr/QM1/mqsc -H 'Content-Type: application/json' -d "$1"
  has '"overallCompletionCode":0'
}

mqsc() { admin '{"type":"runCommand","parameters":{"command":"'"$1"'"}}'; }

depth() {
  admin '{"type":"runCommandJSON","command":"display","qualifier":"qlocal","name":"'"$1"'","responseParameters":["curdepth"]}'
  has "\"curdepth\":$2,"
}

messages=ibmmq/rest/v3/messaging/qmgr/QM1/queue
put() { ask POST "$messages/$1/message" -H 'Content-Type: text/plain' -d "$2"; }
browse() { ask GET "$messages/$1/message" -i; }
get() { ask DELETE "$messages/$1/message"; }

orders=$NAME.ORDERS history=$NAME.HISTORY tiny=$NAME.TINY
mqsc "DEFINE QLOCAL($history)"
mqsc "DEFINE QLOCAL($tiny) MAXDEPTH(1)"
mqsc "DEFINE QLOCAL($orders) STREAMQ($history) STRMQOS(BESTEF)"
mqsc "DISPLAY QLOCAL($orders) STREAMQ STRMQOS"; has "STREAMQ($history)"; has 'STRMQOS(BESTEF)'

# One put makes two messages, and taking one leaves the other.
put "$orders" 'order 1'; has status=201
get "$orders"; has 'order 1 status=200'
browse "$history"; has 'order 1 status=200'; has ': unlimited'

# With BESTEF, a full copy queue costs only the copy.
put "$tiny" filler; has status=201
mqsc "ALTER QLOCAL($orders) STREAMQ($tiny)"
put "$orders" 'order 2'; has status=201
depth "$orders" 1
depth "$tiny" 1

# With MUSTDUP it costs the put, until there is room.
mqsc "ALTER QLOCAL($orders) STRMQOS(MUSTDUP)"
put "$orders" 'order 3'; has '"reasonCode":2053'; has status=500
depth "$orders" 1
get "$tiny"; has 'filler status=200'
put "$orders" 'order 3'; has status=201
depth "$orders" 2
get "$tiny"; has 'order 3 status=200'

# A loop of streams is refused.
mqsc "ALTER QLOCAL($orders) STREAMQ($history) STRMQOS(BESTEF)"
ask POST ibmmq/rest/v3/admin/action/qmgr/QM1/mqsc -H 'Content-Type: application/json' \
  -d '{"type":"runCommand","parameters":{"command":"ALTER QLOCAL('"$history"') STREAMQ('"$orders"')"}}'
has '"overallReasonCode":3008'

# CAPEXPRY ends the copy, and not the original.
mqsc "CLEAR QLOCAL($orders)"
mqsc "CLEAR QLOCAL($history)"
mqsc "ALTER QLOCAL($history) CAPEXPRY(2)"; has 'tenths of a second'
put "$orders" "$NAME order 4"; has status=201
until browse "$history"; [[ $answer == *status=204 ]]; do has status=200; sleep 0.1; done
get "$orders"; has 'order 4 status=200'
echo passed
