package client

import (
	"cmp"
	"time"

	"raftmq/commands"
	"raftmq/mq"
)

// Delivery is a message that a consumer holds. It is settled once, by Ack,
// Release, Return, Reject or Tx.Ack; later attempts do nothing. If the connection
// ends first, it goes back to its queue with its BackoutCount raised.
//
// Settling never blocks. Settlements take effect in order, before any later
// call on the connection, and Conn.Flush or Conn.Close reports one that failed.
type Delivery struct {
	*mq.Message

	consumer  *consumer
	number    uint64
	bodyBytes int
	readAhead int       // what it adds to Conn.readAhead while it is buffered
	deadline  time.Time // when it expires, by this machine's clock
	settled   bool      // guarded by Conn.mu
}

// Ack removes the message from its queue.
func (d *Delivery) Ack() { d.settle(commands.Accept, nil) }

// Release returns the message to its place, and raises its BackoutCount.
func (d *Delivery) Release(opts ...ReturnOption) { d.settle(commands.Fail, opts) }

// Return returns the message to its place as if it had never been delivered.
func (d *Delivery) Return(opts ...ReturnOption) { d.settle(commands.Release, opts) }

// Reject moves the message to its queue's BOQNAME, or failing that to DEADQ,
// whatever its BackoutCount. Failing both it is Release with NotHere.
func (d *Delivery) Reject() { d.settle(commands.Reject, nil) }

// ReturnOption changes what Release or Return does.
type ReturnOption func(*settlement)

type settlement struct {
	as      commands.Settlement
	notHere bool
}

// NotHere leaves the message to other consumers. The broker remembers from 512 to
// 1,024 such messages for each consumer.
func NotHere() ReturnOption { return func(s *settlement) { s.notHere = true } }

// Buffered returns how many deliveries the consumer has ready. At zero its loop
// may have to wait, which makes that the time to finish a batch.
func (d *Delivery) Buffered() int {
	s := d.consumer
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.dropExpired()
	return len(s.buffer)
}

func (d *Delivery) settle(as commands.Settlement, opts []ReturnOption) {
	how := settlement{as: as}
	for _, opt := range opts {
		opt(&how)
	}
	c := d.consumer.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if !d.settled {
		c.settle(d, how, nil)
	}
}

// settle adds d to the backlog's last Settle if that is of the same sort, and
// otherwise to a new one. tx is nil, or has not ended.
func (c *Conn) settle(d *Delivery, how settlement, tx *Tx) {
	d.settled = true
	c.reserve(-1)
	if err := c.usable(); err != nil {
		c.settleErr = cmp.Or(c.settleErr, err)
		tx.doom(err)
		return
	}
	if n := len(c.backlog); n > 0 {
		last, ok := c.backlog[n-1].command.(*commands.Settle)
		if ok && how == (settlement{last.As, last.NotHere}) && last.UOW == tx.number() && len(last.Deliveries) < commands.MaxSettled {
			last.Deliveries = append(last.Deliveries, d.number)
			return
		}
	}
	k := &call{kind: commands.KindSettle, command: &commands.Settle{Deliveries: []uint64{d.number}, As: how.as, NotHere: how.notHere, UOW: tx.number()}}
	if tx.join(k) == nil {
		c.backlog = append(c.backlog, k)
		c.wakeWriter()
	}
}

func (c *Conn) settlementFailed(k *call) {
	if len(k.command.(*commands.Settle).Deliveries) > 0 {
		c.settleErr = cmp.Or(c.settleErr, k.err)
	}
}
