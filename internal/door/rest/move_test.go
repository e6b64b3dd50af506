package rest

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"raftmq/mq"
)

func TestAHalfDoneMoveInvitesNoRetry(t *testing.T) {
	for _, c := range []struct {
		err           error
		moved, status int
	}{
		{&mq.Error{Reason: mq.HostNotAvailable}, 0, http.StatusServiceUnavailable},
		{&mq.Error{Reason: mq.HostNotAvailable}, 7, http.StatusBadGateway},
		{context.DeadlineExceeded, 7, http.StatusBadGateway},
		{&mq.Error{Reason: mq.PutInhibited}, 7, http.StatusMethodNotAllowed},
	} {
		if got := moveFailure(c.err, c.moved); got.Status != c.status || !strings.HasSuffix(got.Message, fmt.Sprint(": ", c.moved)) {
			t.Errorf("%v after %d gave %d %q, want %d with the count", c.err, c.moved, got.Status, got.Message, c.status)
		}
	}
}
