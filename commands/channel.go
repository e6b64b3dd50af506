package commands

import (
	"time"

	"raftmq/internal/pack"
	"raftmq/mq"
)

// A channel's mover has a connection to the sending queue manager and one to the
// receiving cluster. It keeps nothing of its own, and may die at any moment:
//
//  1. OpenSender takes the channel over from any earlier mover.
//  2. OpenReceiver, with the sender's latest ChannelState, shuts every earlier
//     mover out of the receiver, and learns the last number that arrived.
//  3. Report, with Rewind and that number, settles what was in flight.
//  4. Consume, on the sender's handle, delivers messages. They are numbered
//     on from that number, and stay in flight, with no Settle, until a Report
//     says that they arrived. They still count in the queue's depth.
//  5. Transfer passes each to the receiver, in batches that may be pipelined.
//
// When the receiver is lost, the mover cancels its consumer, or with no batch out
// rewinds; Report says why, and it goes back to step 2.

// Limits of a channel.
const (
	MaxBatch        = 1024 // messages
	MaxProblemBytes = 1024
	// MaxHops is how many channels a message may cross. One more makes it a dead
	// letter, which ends a routing loop.
	MaxHops = 32
)

// ChannelState is one end's record of a channel.
type ChannelState struct {
	Sender    uint64 // differs once the sending channel has been made anew
	Run       uint64 // rises with each mover
	Confirmed uint64 // the last message known to have arrived
	Assigned  uint64 // the last message that the sender has numbered
	Reset     int64  // when the sender was RESET, until that has been acted on

	// In the receiver's answers.
	BatchSize  int           // the most that it wants in a batch
	RetryAfter time.Duration // of a refused batch: not zero if its cause may pass
}

// Pack declares the state's fields.
func (s *ChannelState) Pack(c *pack.Codec) {
	pack.Uint(c, 1, &s.Sender)
	pack.Uint(c, 2, &s.Run)
	pack.Uint(c, 3, &s.Confirmed)
	pack.Uint(c, 4, &s.Assigned)
	pack.Int(c, 5, &s.Reset)
	pack.Int(c, 6, &s.BatchSize)
	pack.Int(c, 7, &s.RetryAfter)
}

// ChannelStatus is what a mover is doing.
type ChannelStatus uint8

// The statuses.
const (
	ChannelStarting ChannelStatus = iota
	ChannelRunning
	ChannelPaused   // waiting to offer a message again
	ChannelRetrying // the receiver cannot be reached
	ChannelStopped  // the channel stays so until START CHANNEL
)

// Problem is why a channel does not run. It is zero when there is none.
type Problem struct {
	Reason mq.Reason
	Text   string
}

func (p *Problem) pack(c *pack.Codec, number uint64) {
	pack.Record(c, number, *p != Problem{}, func(c *pack.Codec) {
		pack.Int(c, 1, &p.Reason)
		pack.String(c, 2, &p.Text)
	})
}

// OpenSender makes a handle on a started channel of the connection's queue
// manager, and closes the one that it had. The Answer has its Channel state. If
// the transmission queue will not do, the channel stops and shows why.
type OpenSender struct {
	Channel string
}

// Report tells the sender how the channel stands. The Answer has its Channel state.
type Report struct {
	Handle  uint64
	Arrived uint64 // the messages up to this number have arrived; zero for no news
	Batches int    // how many more batches that was
	// Rewind says that no later message has arrived or ever can, so those in flight
	// return to the queue, uncounted. It ends the handle's consumer.
	Rewind  bool
	Status  ChannelStatus
	Partner string // the receiving queue manager, once it is known
	Problem Problem
}

// Pinged answers the PING CHANNEL commands that wait on a channel.
type Pinged struct {
	Channel string
	Problem Problem
}

// OpenReceiver makes a handle on the receiving channel of that name, in
// whichever queue manager of the cluster has one. The Answer has that queue
// manager's Name, and a Channel state whose Confirmed is the last message that
// arrived. mq.SequenceError needs an administrator; other refusals may pass.
type OpenReceiver struct {
	Channel string
	From    string // the sending queue manager
	Partner string // the queue manager to prefer, if several have the channel
	Cluster string // of a cluster channel
	State   ChannelState
	// MaxMessageBytes is the sender's MAXMSGL. The lower of the two counts.
	MaxMessageBytes int
	Probe           bool // only check that there is such a receiver, and make no handle
}

// Transfer is one message of a batch. Only the Last has an Answer, and the batch
// is then stored, with the receiver's number, all or nothing.
//
// A refusal with a Channel state is about the message at place Count, from 0, in
// the batch. Send those before it again, and then it alone: after RetryAfter,
// with a higher Attempt; and if that is zero, not at all, since it can be
// neither delivered nor dead-lettered. Batches behind a refused one are refused
// with mq.SequenceError.
type Transfer struct {
	Handle  uint64
	Number  uint64
	Last    bool
	Attempt int // how often the batch's first message has been refused
	Chunks  int
	Message mq.Message // as it was delivered, but for its Body and the time since
}

func (*OpenSender) Kind() Kind   { return KindOpenSender }
func (*Report) Kind() Kind       { return KindReport }
func (*Pinged) Kind() Kind       { return KindPinged }
func (*OpenReceiver) Kind() Kind { return KindOpenReceiver }
func (*Transfer) Kind() Kind     { return KindTransfer }

func (o *OpenSender) fields(c *pack.Codec) { pack.String(c, 1, &o.Channel) }

func (r *Report) fields(c *pack.Codec) {
	pack.Uint(c, 1, &r.Handle)
	pack.Uint(c, 2, &r.Arrived)
	pack.Int(c, 3, &r.Batches)
	pack.Bool(c, 4, &r.Rewind)
	pack.Uint(c, 5, &r.Status)
	pack.String(c, 6, &r.Partner)
	r.Problem.pack(c, 7)
}

func (p *Pinged) fields(c *pack.Codec) {
	pack.String(c, 1, &p.Channel)
	p.Problem.pack(c, 2)
}

func (o *OpenReceiver) fields(c *pack.Codec) {
	pack.String(c, 1, &o.Channel)
	pack.String(c, 2, &o.From)
	pack.String(c, 3, &o.Partner)
	pack.String(c, 4, &o.Cluster)
	pack.Record(c, 5, true, o.State.Pack)
	pack.Int(c, 6, &o.MaxMessageBytes)
	pack.Bool(c, 7, &o.Probe)
}

func (t *Transfer) fields(c *pack.Codec) {
	pack.Uint(c, 1, &t.Handle)
	pack.Uint(c, 2, &t.Number)
	pack.Bool(c, 3, &t.Last)
	pack.Int(c, 4, &t.Attempt)
	pack.Int(c, 5, &t.Chunks)
	pack.Record(c, 6, true, func(c *pack.Codec) {
		putterFields(&t.Message, c)
		brokerFields(&t.Message, c)
	})
}
