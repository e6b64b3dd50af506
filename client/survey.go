package client

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"raftmq/internal/wire"
	"raftmq/mq"
)

// maxSurveys is how many of a process's connections dial the same servers at once.
// If thousands did when they lose a leader, no node would get the time to be the next.
const maxSurveys = 128

// surveyLine is where a process's connections to the same servers wait their turn.
type surveyLine struct {
	servers string
	turns   chan struct{}
	cause   atomic.Pointer[mq.Error] // why the latest survey found no node, if it found none
}

// surveyLines has the *surveyLine for each list of servers.
var surveyLines sync.Map

func surveyLineOf(addresses []string) *surveyLine {
	servers := strings.Join(addresses, ",")
	line, _ := surveyLines.LoadOrStore(servers, &surveyLine{servers: servers, turns: make(chan struct{}, maxSurveys)})
	return line.(*surveyLine)
}

// enter waits for a turn, and reports false if ctx ends first.
func (l *surveyLine) enter(ctx context.Context) bool {
	select {
	case l.turns <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *surveyLine) leave() { <-l.turns }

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
