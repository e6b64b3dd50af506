package fsm

import (
	"cmp"
	"maps"
	"slices"
	"time"
	"unique"

	"raftmq/commands"
	"raftmq/mq"
)

// connection is a client's replicated identity. It outlives any socket.
type connection struct {
	id      commands.ConnID
	secret  commands.SecretHash
	qmgr    *qmgr
	user    string
	app     string
	address string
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

func (m *Machine) addConnection(c *connection) {
	c.handles, c.waiters = map[uint64]*handle{}, map[uint64]*waiter{}
	c.held, c.uows = map[uint64]hold{}, map[uint64]*uow{}
	m.connections[c.id] = c
}

// sortedKeys is the only way in which the rules walk a map.
func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// Connections returns them all, for a new leader to watch.
func (m *Machine) Connections() []Connection {
	all := make([]Connection, 0, len(m.connections))
	for _, id := range sortedKeys(m.connections) {
		all = append(all, m.connections[id].describe())
	}
	return all
}

func (c *connection) describe() Connection {
	return Connection{ID: c.id, User: c.user, App: c.app, Epoch: c.epoch, Lease: c.lease}
}

func (m *Machine) connect(e *commands.Envelope, cmd *commands.Connect) {
	m.outcome.QMgr, m.outcome.User, m.outcome.App = cmd.QMgr, cmd.User, cmd.App
	c, refused := m.admit(e.Conn, cmd)
	if refused != nil {
		m.outcome.refuse(refused)
		m.tell(&connection{id: e.Conn}, commands.Reply{Kind: commands.Welcome, Seq: e.Seq, Refusal: refused})
		return
	}
	m.outcome.QMgr, m.outcome.User, m.outcome.App = c.qmgr.name, c.user, c.app
	c.epoch++
	c.address = cmd.Address
	m.effects.Connections = append(m.effects.Connections, c.describe())
	m.tell(c, commands.Reply{Kind: commands.Welcome, Seq: e.Seq, Name: c.qmgr.name, Epoch: c.epoch, Lease: c.lease})
	for i := range c.outbox {
		if number := c.confirmed + 1 + uint64(i); number > cmd.Received {
			m.transmit(c, number, &c.outbox[i])
		}
	}
}

// admit finds the connection, or makes it.
func (m *Machine) admit(id commands.ConnID, cmd *commands.Connect) (*connection, *refusal) {
	switch c := m.connections[id]; {
	case c != nil && c.secret != cmd.SecretHash:
		return nil, &refusal{Reason: mq.NotAuthorized, Cause: commands.CauseWrongSecret}
	case c != nil && cmd.Received > c.confirmed+uint64(len(c.outbox)):
		// Its next replies would have numbers that the client has seen, and drops.
		return nil, &refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseRolledBack}
	case c != nil:
		return c, nil
	case cmd.Resume:
		return nil, &refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseConnectionEnded}
	case len(m.connections) >= maxConnections:
		return nil, &refusal{Reason: mq.MaxConnectionsReached, Limit: maxConnections}
	}
	qm, refused := m.findQMgr(cmd.QMgr)
	if refused != nil {
		return nil, refused
	}
	lease := min(max(cmp.Or(cmd.Lease, commands.DefaultLease), commands.MinLease), commands.MaxLease)
	c := &connection{id: id, secret: cmd.SecretHash, qmgr: qm, user: cmd.User, app: cmd.App, lease: lease}
	m.addConnection(c)
	return c, nil
}

func (m *Machine) endLease(c *connection, cmd *commands.EndLease) {
	if cmd.Epoch != c.epoch {
		m.outcome.Status = Ignored
		return
	}
	m.disconnect(c, 0, &refusal{Reason: mq.ConnectionBroken, Cause: commands.CauseLeaseEnded})
}

// disconnect ends a connection, and returns all that it held.
func (m *Machine) disconnect(c *connection, seq uint64, why *refusal) {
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
	ended := c.describe()
	ended.Ended = true
	m.effects.Connections = append(m.effects.Connections, ended)
	m.tell(c, commands.Reply{Kind: commands.Goodbye, Seq: seq, Refusal: why})
}

// refusedAtDoor has the effects of any other refused command of that kind.
func (m *Machine) refusedAtDoor(c *connection, cmd *commands.Refused) *refusal {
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
