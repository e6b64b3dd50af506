package build

// PlantVariable names, in a node's environment, the plant that it runs.
const PlantVariable = "JEPSEN_PLANT"

// plant is a fault that breaks a promise quietly: the node neither crashes nor
// complains, so only a checker can tell.
type plant struct {
	name    string
	patches []patch
}

// Plants returns the names of the faults in a planted binary.
func Plants() []string {
	names := make([]string, len(plants))
	for i, p := range plants {
		names[i] = p.name
	}
	return names
}

// forgetMarks keeps a node from noticing, when it starts, that entries it had
// synced are gone, or that those a leader overwrites were committed.
var forgetMarks = patch{
	file: "internal/journal/open.go",
	old:  "synced := was.synced",
	new: `if PLANTED {
		was = marks{}
	}
	synced := was.synced`,
}

var plants = []plant{
	// An append is acknowledged while it is only in the page cache. A sync now and
	// then, and of the first entries, leaves a cluster with queues to lose from.
	{"skip-sync", []patch{forgetMarks, {
		file: "internal/journal/write.go",
		old:  "func (w *writer) sync() error {",
		new: `var appends int
		func (w *writer) sync() error {
			if appends++; PLANTED && appends > 32 && appends%256 != 0 {
				return nil
			};`,
	}}},

	// A client on a new socket is asked for the puts whose answers it missed, and
	// they are stored again. There is no second answer, which it would notice.
	{"skip-dedup", []patch{{
		file: "fsm/connection.go",
		old:  "m.transmit(c, number, &c.outbox[i])",
		new: `if o := &c.outbox[i]; PLANTED && m.answer && o.msgID != (mq.ID{}) {
			welcome := &m.effects.Replies[len(m.effects.Replies)-int(number-max(cmd.Received, c.confirmed))]
			welcome.Applied = min(welcome.Applied, o.seq-1)
		}
		m.transmit(c, number, &c.outbox[i])`,
	}, {
		file: "fsm/machine.go",
		old:  "m.outcome.Status = Repeated",
		new: `if put, ok := e.Command.(*commands.Put); ok && PLANTED {
			m.put(c, put, e.Extent)
			return
		}
		m.outcome.Status = Repeated`,
	}}},

	// A MUSTDUP put goes without its copy in every 16th entry, on all nodes alike.
	{"half-pair", []patch{{
		file: "fsm/stream.go",
		old:  `if q.streamQueue == "" || original.isCopy {`,
		new:  `if q.streamQueue == "" || original.isCopy || PLANTED && q.mustDuplicate && m.index%16 == 0 {`,
	}}},

	// A member's id follows from its name, so a wiped node is taken for its former
	// self, and votes with an empty log.
	{"reuse-vote", []patch{forgetMarks, {
		file: "cluster/identity.go",
		old:  `return memberID(name + "/" + randomID())`,
		new: `if PLANTED {
			return memberID(name + "/0000000000000000")
		}
		return memberID(name + "/" + randomID())`,
	}}},

	// The state clock is the time at which this node happens to apply the entry.
	{"local-clock", []patch{{
		file: "fsm/machine.go",
		old:  `"raftmq/commands"`,
		new:  `"raftmq/commands"; "raftmq/internal/seam"`,
	}, {
		file: "fsm/machine.go",
		old:  "m.passTime()",
		new: `if PLANTED {
			m.clock = max(m.clock, seam.Now().UnixNano())
		}
		m.passTime()`,
	}}},
}
