package fsm

import (
	"bytes"
	"fmt"
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

// rehearsalBurst is how many rehearsals users who are not administrators may have
// at once. After those they have one a second, between them.
const rehearsalBurst = 10

// paceRehearsal takes a turn. paidUntil is the clock at which all turns are free again.
func (m *machine) paceRehearsal(c *connection, paidUntil *int64) *refusal {
	if m.who(&c.pass).admin {
		return nil
	}
	next := max(*paidUntil, m.clock) + int64(time.Second)
	if next > m.clock+int64(rehearsalBurst*time.Second) {
		return &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseRehearsals, Limit: rehearsalBurst}
	}
	*paidUntil = next
	return nil
}

// shadow returns a machine on which a script's commands succeed and fail as they
// would on m, with its copy of c. It shares nothing that changes. Its queues have
// their depths and not their messages, so a deep queue costs nothing.
func (m *machine) shadow(c *connection) (*machine, *connection) {
	f := m.freeze()
	f.keys, f.drafts = newKeyring().byHash, nil
	for _, qm := range f.qmgrs {
		for i := range qm.queues {
			qm.queues[i].pages = nil
		}
	}
	var state bytes.Buffer
	restorer := newRestorer()
	err := f.Encode(&state)
	if err == nil {
		_, err = restorer.restore(&state)
	}
	if err != nil {
		panic(fmt.Sprintf("fsm: the state cannot be copied: %v", err))
	}
	for _, qm := range m.qmgrs {
		for _, q := range qm.queues.Values() {
			restorer.queues[q.id].phantoms = q.store.count
		}
	}
	shadow := restorer.m
	shadow.omitEvents, shadow.outcome, shadow.budget = true, new(Outcome), m.budget
	return shadow, shadow.connections[c.id]
}
