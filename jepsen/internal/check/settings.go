package check

import (
	"slices"
	"strings"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// The objects of the admin workload.
const (
	adminAlias = "ADMIN.ALIAS"
	adminCopy  = "ADMIN.COPY"
)

var adminQueues = [2]string{"ADMIN.A", "ADMIN.B"}

// settings is a model of those objects. Its zero value is how they begin.
type settings struct {
	queues         [len(adminQueues)]queueSettings
	target         int // of the alias
	aliasInhibited bool
}

type queueSettings struct{ deleted, inhibited, full, streams bool }

// after returns the settings that a command leaves, if it can succeed.
func (s settings) after(command *history.Op) (_ settings, ok bool) {
	has := func(word string) bool { return strings.Contains(command.Text, word) }
	i := slices.Index(adminQueues[:], command.Object)
	if i < 0 {
		if has("TARGET(") {
			s.target = slices.IndexFunc(adminQueues[:], func(queue string) bool { return has("(" + queue + ")") })
		} else {
			s.aliasInhibited = has("PUT(DISABLED)")
		}
		return s, s.target >= 0
	}
	q := &s.queues[i]
	ok = q.deleted == has("DEFINE ")
	switch {
	case has("DEFINE "), has("DELETE "):
		*q = queueSettings{deleted: has("DELETE ")}
	case has("PUT("):
		q.inhibited = has("PUT(DISABLED)")
	case has("MAXDEPTH("):
		q.full = has("MAXDEPTH(0)")
	case has("STREAMQ("):
		q.streams = has(adminCopy)
	}
	return s, ok
}

// discards reports whether a command, if it succeeds, removes its queue's messages.
func discards(command *history.Op) bool {
	return strings.HasPrefix(command.Text, "CLEAR ") || strings.HasSuffix(command.Text, " PURGE")
}

// route returns the queue that a name leads to, and each reason to refuse a put.
func (s settings) route(name string) (queue int, refusals []mq.Reason) {
	queue, missing := slices.Index(adminQueues[:], name), mq.UnknownObjectName
	if name == adminAlias {
		queue, missing = s.target, mq.UnknownAliasBaseQueue
	}
	q := s.queues[queue]
	if q.deleted {
		refusals = append(refusals, missing)
	}
	if q.inhibited || name == adminAlias && s.aliasInhibited {
		refusals = append(refusals, mq.PutInhibited)
	}
	if q.full {
		refusals = append(refusals, mq.QueueFull)
	}
	return queue, refusals
}
