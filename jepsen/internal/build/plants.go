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

var plants = []plant{
	// An append is acknowledged while it is only in the page cache.
	{"skip-sync", []patch{{
		file: "internal/journal/write.go",
		old:  "return head, w.file.SyncData()",
		new: `if PLANTED {
			return head, nil
		}
		return head, w.file.SyncData()`,
	}}},

	// A client on a new socket is not told what has been applied, and a put that it
	// sends again is stored again. There is no second answer, which it would notice.
	{"skip-dedup", []patch{{
		file: "internal/door/native/session.go",
		old:  "s.welcomed, s.applied = true, replies[0].Applied",
		new: `s.welcomed, s.applied = true, replies[0].Applied
		if PLANTED {
			replies[0].Applied = 0
		}`,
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
	{"reuse-vote", []patch{{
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
