package fsm

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unique"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// connection is a client's replicated identity. It outlives any socket.
type connection struct {
	id     commands.ConnID
	secret commands.SecretHash
	qmgr   *qmgr
	pass
	claimed string // the name that the client gave
	login   commands.Login
	app     string
	client  commands.ClientID
	lease   time.Duration
	epoch   uint64 // rises with each socket
	applied uint64 // the last sequence number

	confirmed uint64     // the number of the last reply that has left the outbox
	outbox    []outgoing // numbered from confirmed+1

	handles map[uint64]*handle
	waiters map[uint64]*waiter
	held    map[uint64]hold // by the number of the reply that carried the message
	uows    map[uint64]*uow
	chunks  []commands.Extent // of the put to come
	// chunkRefusal is why a door refused one of them. The put may come by another.
	chunkRefusal *refusal

	// Derived.
	credit         int // of all its waiters
	lastDescriptor unique.Handle[descriptor]
}

func (m *machine) addConnection(c *connection) {
	c.handles, c.waiters = map[uint64]*handle{}, map[uint64]*waiter{}
	c.held, c.uows = map[uint64]hold{}, map[uint64]*uow{}
	m.connections[c.id] = c
	c.count(1)
}

// sortedKeys is how the rules walk a map wherever the order could matter.
func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

func (m *machine) Connections() []Connection {
	all := make([]Connection, 0, len(m.connections))
	for _, id := range sortedKeys(m.connections) {
		all = append(all, m.connections[id].describe())
	}
	return all
}

func (c *connection) describe() Connection {
	return Connection{ID: c.id, User: c.user, App: c.app, Epoch: c.epoch, Lease: c.lease}
}

func (m *machine) connect(e *commands.Envelope, cmd *commands.Connect) {
	m.outcome.QMgr, m.outcome.User, m.outcome.App = cmd.QMgr, cmd.User, cmd.App
	c, enter, refused := m.admit(e.Conn, cmd)
	if refused != nil {
		if c != nil {
			m.outcome.User = c.user
		}
		m.outcome.refuse(refused)
		m.tell(&connection{id: e.Conn}, commands.Reply{Kind: commands.Welcome, Seq: e.Seq, Refusal: refused})
		return
	}
	enter()
	m.outcome.QMgr, m.outcome.User, m.outcome.App = c.qmgr.name, c.user, c.app
	c.epoch++
	m.effects.Connections = append(m.effects.Connections, c.describe())
	m.tell(c, commands.Reply{Kind: commands.Welcome, Seq: e.Seq, Name: c.qmgr.name, Epoch: c.epoch, Lease: c.lease})
	for i := range c.outbox {
		if number := c.confirmed + 1 + uint64(i); number > cmd.Received {
			m.transmit(c, number, &c.outbox[i])
		}
	}
}

func (m *machine) Screen(cmd *commands.Connect) *commands.Refusal {
	_, _, refused := m.admit(commands.ConnIDOf(cmd.SecretHash), cmd)
	return refused
}

// admit finds the connection, or makes it. Nothing changes until enter is called. A
// refusal comes with a connection if it is for a client that has logged in.
func (m *machine) admit(id commands.ConnID, cmd *commands.Connect) (_ *connection, enter func(), _ *refusal) {
	switch c := m.connections[id]; {
	case c != nil:
		return m.readmit(c, cmd)
	case cmd.Resume:
		return nil, nil, &refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseConnectionEnded}
	case len(m.connections) >= maxConnections && !cmd.Bindings:
		return nil, nil, &refusal{Reason: mq.MaxConnectionsReached, Limit: maxConnections}
	}
	qm, refused := m.findQMgrFor(cmd.QMgr, &cmd.Login)
	if refused != nil {
		return nil, nil, refused
	}
	a := applicant{Login: cmd.Login, qmgr: qm, name: cmd.User}
	lease := min(max(cmp.Or(cmd.Lease, commands.DefaultLease), commands.MinLease), commands.MaxLease)
	c := &connection{id: id, secret: cmd.SecretHash, qmgr: qm, claimed: cmd.User, login: cmd.Login, app: cmd.App, client: cmd.Client, lease: lease}
	if c.pass, refused = m.logIn(&a); refused != nil {
		return nil, nil, refused
	}
	founder := m.isFirstAdmin(&cmd.Login)
	if !founder && !cmd.Partner {
		refused = qm.needOnSelf(m.who(&c.pass), attr.MayConnect)
	}
	if refused = cmp.Or(refused, c.checkClientID(), c.checkTallies()); refused != nil {
		return c, nil, refused
	}
	return c, func() {
		if founder {
			m.users.Set(cmd.CommonName, &user{name: cmd.CommonName, groups: []string{commands.AdminGroup}})
			m.afterUserChange(commands.UserChange{Action: commands.AddUser})
		}
		m.noteWarning(&a, channelOf(&cmd.Login))
		m.addConnection(c)
	}, nil
}

// findQMgrFor does not tell strangers which there are, and does not depend on a password.
func (m *machine) findQMgrFor(name string, login *commands.Login) (*qmgr, *refusal) {
	qm, refused := m.findQMgr(name)
	if refused != nil && !login.Bindings && m.demandsProof(login) {
		return nil, &refusal{Reason: refused.Reason, Cause: commands.CauseLogin, Object: name}
	}
	return qm, refused
}

// readmit lets a client have its connection on a new socket. The secret stands for
// its password. Nothing else is judged again unless the socket is of another kind,
// so that a failover cannot fail for a rule that was added since.
func (m *machine) readmit(c *connection, cmd *commands.Connect) (_ *connection, enter func(), _ *refusal) {
	notYours := &refusal{Reason: mq.NotAuthorized, Cause: commands.CauseWrongSecret}
	switch {
	case c.secret != cmd.SecretHash || c.claimed != cmd.User || c.login.Bindings != cmd.Bindings:
		return nil, nil, notYours
	case cmd.Received > c.confirmed+uint64(len(c.outbox)):
		// Its next replies would have numbers that the client has seen, and drops.
		return nil, nil, &refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseRolledBack}
	}
	login := c.login
	login.Origin = cmd.Origin
	moved := withoutPort(login.Origin) != withoutPort(c.login.Origin)
	if moved {
		if c.byPassword {
			_, login.Password = m.Verifier(c.proven)
		}
		again, refused := m.logIn(&applicant{Login: login, qmgr: c.qmgr, name: c.claimed})
		if refused != nil || again != c.pass {
			return nil, nil, cmp.Or(refused, notYours)
		}
	}
	return c, func() {
		if moved {
			for _, id := range sortedKeys(c.handles) {
				if h := c.handles[id]; h.intake != nil {
					m.closeHandle(h) // its receiver must judge the new socket
				}
			}
		}
		c.count(-1)
		c.login = login
		c.count(1)
	}, nil
}

func withoutPort(origin commands.Origin) commands.Origin {
	origin.Address, origin.FirstAdmin, origin.Token = hostOf(origin.Address), false, commands.SecretHash{}
	return origin
}

// endConnections ends those that are chosen, for the same reason.
func (m *machine) endConnections(why refusal, chosen func(*connection) bool) {
	for _, id := range sortedKeys(m.connections) {
		if c := m.connections[id]; c != nil && chosen(c) {
			m.disconnect(c, 0, &why)
		}
	}
}

func (m *machine) endLease(c *connection, cmd *commands.EndLease) {
	if cmd.Epoch != c.epoch {
		m.outcome.Status = Ignored
		return
	}
	m.disconnect(c, 0, &refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseLeaseEnded})
}

// disconnect ends a connection, and returns all that it held.
func (m *machine) disconnect(c *connection, seq uint64, why *refusal) {
	// The waiters go first, or they would be handed what is being returned.
	for _, seq := range sortedKeys(c.waiters) {
		m.dropWaiter(c.waiters[seq])
	}
	var returned []placed
	for _, id := range sortedKeys(c.uows) {
		returned = m.undo(c, c.uows[id], returned)
	}
	for _, number := range sortedKeys(c.held) {
		returned = m.giveBack(c, c.held[number].placed, commands.Fail, returned)
	}
	m.arriveAll(returned)
	for _, id := range sortedKeys(c.handles) {
		m.closeHandle(c.handles[id])
	}
	delete(m.connections, c.id)
	delete(m.drafts, c.id)
	c.count(-1)
	ended := c.describe()
	ended.Ended = true
	m.effects.Connections = append(m.effects.Connections, ended)
	m.tell(c, commands.Reply{Kind: commands.Goodbye, Seq: seq, Refusal: why})
}

// refusedAtDoor has the effects of any other refused command of that kind.
func (m *machine) refusedAtDoor(c *connection, cmd *commands.Refused) *refusal {
	if cmd.Command.HasBody() {
		m.outcome.Object = cmd.Object
		if c.dropChunks(); cmd.Command == commands.KindChunk {
			c.chunkRefusal = &cmd.Refusal
		}
		if h := c.handles[cmd.Handle]; h != nil {
			m.outcome.Object = h.name()
			h.putRefused()
		}
	}
	return &cmd.Refusal
}
