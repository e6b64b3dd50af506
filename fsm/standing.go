package fsm

import (
	"raftmq/commands"
	"raftmq/internal/attr"
)

// Standing is all that a login settles about a connection. Two with equal Standings
// may do the same.
type Standing struct {
	qmgr string
	pass pass
}

// User is whose authority counts.
func (s Standing) User() string { return s.pass.user }

// IsAdministrator reports whether the caller may do everything.
func (c *Caller) IsAdministrator() bool { return c.who.admin }

func (m *machine) Vet(qmgrName, user string, login commands.Login) (Standing, *commands.Refusal) {
	qm, refused := m.findQMgrFor(qmgrName, &login)
	if refused != nil {
		return Standing{}, refused
	}
	p, refused := m.logIn(&applicant{Login: login, qmgr: qm, name: user})
	if refused == nil && !m.isFirstAdmin(&login) {
		refused = qm.needOnSelf(m.who(&p), attr.MayConnect)
	}
	return Standing{qm.name, p}, refused
}
