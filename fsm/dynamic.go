package fsm

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

const (
	defaultDynamicName = "AMQ.*"
	// suffixDigits is the length of what replaces a final *: a serial, in hex.
	suffixDigits = 16
)

// dynamicKind is the sort of queue that a model makes.
func (model *queue) dynamicKind() commands.Dynamic {
	if !model.is(attr.DefType, "TEMPDYN") {
		return commands.Permanent
	}
	return commands.Temporary
}

// dynamicSettings are those of a queue that the model makes.
func (model *queue) dynamicSettings() attr.Settings {
	var inherited attr.Settings
	for _, def := range attr.QLocal.Attrs() {
		if !def.ReadOnly && model.typ.Attr(def.ID) != nil && model.get(def.ID) != def.Default {
			inherited = append(inherited, attr.Setting{ID: def.ID, Value: model.get(def.ID)})
		}
	}
	return attr.Settings{}.With(attr.QLocal, inherited)
}

// dynamicQueue returns a local queue with a model's attributes, for the caller to add.
func (m *machine) dynamicQueue(model *queue, pattern string, kind commands.Dynamic) (*queueState, *refusal) {
	qm := model.qmgr
	o := m.newObject(attr.QLocal, cmp.Or(pattern, defaultDynamicName), model.dynamicSettings())
	if prefix, generated := strings.CutSuffix(o.name, "*"); generated {
		o.name = fmt.Sprintf("%s%0*X", prefix, suffixDigits, o.id)
	}
	switch _, exists := qm.queues.Get(o.name); {
	case !attr.ValidName(o.name):
		return nil, &refusal{Reason: mq.DynamicQueueNameError, Object: pattern}
	case exists || qm.spokenFor(o.name):
		return nil, &refusal{Reason: mq.ObjectAlreadyExists, Object: o.name}
	case qm.dynamicQueues >= maxObjects:
		return nil, tooManyObjects(maxObjects)
	}
	if refused := qm.checkStreamLinks(&o); refused != nil {
		return nil, refused
	}
	return &queueState{object: o, dynamic: kind}, nil
}

// spokenFor reports whether puts to that name have somewhere else to go, which an
// application's queue must not take over.
func (qm *qmgr) spokenFor(name string) bool {
	_, isMember := qm.findMember(name)
	return isMember || len(qm.instancesElsewhere(name)) > 0 || qm.is(attr.DeadLetterQueue, name)
}

// findForUse is findQueue for a put or an open. It tells a dynamic queue that
// has gone from a name that never existed, which a generated name shows by its
// suffix, so that a server can tell a late reply from a wrong address.
func (m *machine) findForUse(qm *qmgr, name string) (*queue, *refusal) {
	q, refused := qm.findQueue(name)
	if refused != nil && len(name) >= suffixDigits {
		serial, err := strconv.ParseUint(name[len(name)-suffixDigits:], 16, 64)
		if err == nil && m.firstSerial < serial && serial <= m.serial {
			return nil, &refusal{Reason: mq.QueueDeleted, Object: name}
		}
	}
	return q, refused
}

// checkDelete refuses a close that would delete the handle's queue.
func (h *handle) checkDelete(purge bool) *refusal {
	q := h.queue
	switch {
	case h.creator || h.isLocal() && q.deleted:
		return nil
	case !h.isLocal() || q != h.named || q.dynamic != commands.Permanent || h.changed:
		return &refusal{Reason: mq.OptionNotValidForType, Cause: commands.CauseNotPermanent, Object: h.name()}
	case q.held+q.uncommittedPuts > 0:
		return &refusal{Reason: mq.QueueNotEmpty, Cause: commands.CauseUncommitted, Object: q.name, Actual: int64(q.held + q.uncommittedPuts)}
	case q.depth() > 0 && !purge:
		return &refusal{Reason: mq.QueueNotEmpty, Object: q.name, Actual: int64(q.depth())}
	}
	return q.checkNotDestination()
}
