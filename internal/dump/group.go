package dump

import (
	"slices"

	"raftmq/fsm"
	"raftmq/internal/attr"
)

// links are the attributes by which one queue's definition can rule out another's.
var links = []attr.ID{attr.StreamQueue, attr.Target, attr.TargetType}

// group writes the GROUP definitions with their copies, and the shared queues.
//
// Defining a master resets its copies, and a master whose copies have since taken
// other links may contradict the queues that exist now. So these masters come first,
// each with its copies unlinked, and relink gives them their links at the end.
func group(qmgrs []*qmgr, definitions []fsm.Definition) (relink func()) {
	var diverged, others []*fsm.Definition
	for i := range definitions {
		d := &definitions[i]
		if d.Disposition == "GROUP" && slices.ContainsFunc(qmgrs, func(qm *qmgr) bool {
			own := qm.copies[d.Name]
			return own == nil || !slices.Equal(linksOf(own), linksOf(d))
		}) {
			diverged = append(diverged, d)
		} else {
			others = append(others, d)
		}
	}
	for i, d := range slices.Concat(diverged, others) {
		if qmgrs[0].define(d, qmgrs[0].bases(d.Type)...); d.Disposition == "GROUP" && qmgrs[0].options.selectsObject(d) {
			for _, qm := range qmgrs {
				qm.adjustCopy(d, i < len(diverged))
			}
		}
	}
	return func() {
		for _, master := range diverged {
			for _, qm := range qmgrs {
				if own := qm.copies[master.Name]; own != nil && len(linksOf(own)) > 0 {
					qm.define(own, master.Settings)
				}
			}
		}
	}
}

func linksOf(d *fsm.Definition) attr.Settings {
	return slices.DeleteFunc(slices.Clone(d.Settings), func(s attr.Setting) bool { return !slices.Contains(links, s.ID) })
}

func (qm *qmgr) adjustCopy(master *fsm.Definition, unlink bool) {
	if qm.copies[master.Name] == nil {
		qm.delete(master, "COPY")
		return
	}
	own := *qm.copies[master.Name]
	if unlink {
		own.Settings = slices.DeleteFunc(slices.Clone(own.Settings), func(s attr.Setting) bool { return slices.Contains(links, s.ID) })
	}
	if !slices.Equal(own.Settings, master.Settings) {
		qm.define(&own, master.Settings)
	}
}
