package client

import (
	"context"
	"sync"

	"raftmq/internal/wire"
)

// surveyQuestion asks whether some servers have a better node than one in that
// term and role.
type surveyQuestion struct {
	servers string
	term    uint64
	leads   bool
}

type runningSurvey struct {
	done   chan struct{}
	better bool // set before done is closed
}

// runningSurveys has a *runningSurvey for each surveyQuestion that is being asked.
var runningSurveys sync.Map

// shareSurvey has the connections of a process ask a question one at a time. Those
// that waited survey for themselves only once there is something to find. Otherwise
// a slow leader would get a storm of dials from thousands, and grow slower still.
func shareSurvey(ctx context.Context, question surveyQuestion, survey func() *wire.Socket) *wire.Socket {
	entry, joined := runningSurveys.LoadOrStore(question, &runningSurvey{done: make(chan struct{})})
	running := entry.(*runningSurvey)
	if !joined {
		socket := survey()
		running.better = socket != nil
		runningSurveys.Delete(question)
		close(running.done)
		return socket
	}
	select {
	case <-running.done:
		if running.better {
			return survey()
		}
	case <-ctx.Done():
	}
	return nil
}
