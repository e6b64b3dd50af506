package audit

import (
	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/mq"
)

const readingNeeds = "reading a past message needs BROWSE on its queue, or SUB on its topic"

// MayRead is fsm.Caller.MayRead for the one who asks. Nil allows everything.
type MayRead func(qmgr, queue, topic string) bool

func (may MayRead) everything() bool { return may == nil || may("", "", "") }

func (may MayRead) queue(qmgr, name string) bool { return may == nil || may(qmgr, name, "") }

// event judges a message by the place where the event finds it. A skipped copy never
// reached its Queue, so it is judged by where it came from.
func (may MayRead) event(e *fsm.Event) bool {
	queue := e.Queue
	if e.Kind == fsm.EventSkipped {
		queue = e.From
	}
	if queue != "" {
		return may.queue(e.QMgr, queue)
	}
	return may == nil || may(e.QMgr, "", e.Topic)
}

func (may MayRead) browse(qmgr, queue string) *commands.Refusal {
	if may.queue(qmgr, queue) {
		return nil
	}
	return commands.Refusef(mq.NotAuthorized, "you lack BROWSE on queue %s, which its past messages need too", queue)
}

// explain keeps a search that could not look everywhere from saying that there is nothing.
func (s *search) explain(notFound *mq.Error) *mq.Error {
	if !s.withheld {
		return notFound
	}
	return &mq.Error{Reason: mq.NotAuthorized, Detail: "it was not found among the messages that you may read: " + readingNeeds}
}
