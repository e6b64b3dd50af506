package fsm

import (
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// user is someone who can log in. It is replaced, never changed.
type user struct {
	name     string
	groups   []string // sorted
	verifier string   // blank if only a certificate logs in
	serial   uint64   // of the verifier
	tokens   []token  // oldest first
}

// identity is whose authority counts. It need not be a user: an MCAUSER may be
// only a name in authority records.
type identity struct {
	name   string
	groups []string
	admin  bool
}

// administrator is the identity of the broker itself.
var administrator = identity{admin: true}

func (m *machine) identity(name string) identity {
	if u, ok := m.users.Get(name); ok {
		return identity{name, u.groups, slices.Contains(u.groups, commands.AdminGroup)}
	}
	return identity{name: name}
}

// who is looked up for each command, so that a change of groups counts at once.
func (m *machine) who(p *pass) identity {
	if p.trusted {
		return identity{name: p.user, admin: true}
	}
	who := m.identity(p.user)
	who.admin = who.admin && !p.byChannel
	return who
}

func (m *machine) HasUsers() bool { return m.users.Len() > 0 }

func (m *machine) Verifier(name string) (verifier string, serial uint64) {
	if u, ok := m.users.Get(name); ok {
		return u.verifier, u.serial
	}
	return "", 0
}

func (m *machine) setUser(c *connection, cmd *commands.SetUser) *refusal {
	m.outcome.Object = cmd.Name
	old, exists := m.users.Get(cmd.Name)
	switch {
	case cmd.Action == commands.AddUser && exists:
		return &refusal{Reason: mq.AlreadyDefined, Cause: commands.CauseUser, Object: cmd.Name}
	case cmd.Action == commands.AddUser && m.users.Len() >= maxUsers:
		return &refusal{Reason: mq.ResourceProblem, Cause: commands.CauseUser, Limit: maxUsers}
	case cmd.Action == commands.AddUser:
		old = &user{name: cmd.Name}
	case !exists:
		return &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseUser, Object: cmd.Name}
	case cmd.Action == commands.RemoveUser && m.users.Len() == 1 && !c.login.Bindings:
		return &refusal{Reason: mq.NotAuthorized, Cause: commands.CauseLastUser, Object: cmd.Name}
	case cmd.Action == commands.RemoveUser:
		m.users.Delete(cmd.Name)
		return nil
	}
	next := *old
	if cmd.SetGroups || !exists {
		next.groups = slices.Compact(slices.Sorted(slices.Values(cmd.Groups)))
	}
	if cmd.Verifier != "" {
		next.verifier, next.serial, next.tokens = cmd.Verifier, m.nextSerial(), nil
	} else if cmd.NoPassword {
		next.verifier, next.serial, next.tokens = "", 0, nil
	}
	m.users.Set(next.name, &next)
	return nil
}

// afterUserChange ends the connections that the change has left without a right
// to be there. It follows the answer, since the one that asked may be among them.
func (m *machine) afterUserChange(change commands.UserChange) {
	switch {
	case change.Action == commands.RemoveUser:
		m.endConnections(refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseUser, Object: change.Name}, func(c *connection) bool {
			return !c.login.Bindings && (c.proven == change.Name || c.user == change.Name)
		})
	case change.Action == commands.AddUser && m.users.Len() == 1:
		m.endConnections(refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseFirstUser}, func(c *connection) bool {
			return c.trusted && !c.login.Bindings
		})
	}
}

func (m *machine) listUsers(qm *qmgr, l *listing) *refusal {
	return listNamed(l, &m.users, func(u *user) bool {
		v := values{
			attr.Groups: attr.Word(strings.Join(u.groups, ",")), attr.HasPassword: yesOrNo(u.verifier != ""),
			attr.Connections: attr.Int(qm.tallies[tally{user: u.name}]),
		}
		return l.add(row{name: u.name}, view{attr.User, identify("USER", u.name), v.get})
	})
}
