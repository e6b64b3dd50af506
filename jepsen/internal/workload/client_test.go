package workload

import (
	"context"
	"errors"
	"strings"
	"testing"

	"raftmq/mq"
)

func TestTheRecordShowsAContextThatEndedDuringAnOutage(t *testing.T) {
	for cause, shown := range map[error]int{context.Canceled: 1, errors.New("other"): 0} {
		outage := &mq.Error{Reason: mq.QueueManagerNotAvailable, Detail: "it closed the socket", Cause: cause}
		text := wording(&mq.Error{Reason: mq.CallInterrupted, Detail: "no reply came", Cause: errors.Join(mq.NoMessageAvailable, outage)})
		if strings.Count(text, context.Canceled.Error()) != shown {
			t.Errorf("for %v the record says %q", cause, text)
		}
	}
}
