package commands

import (
	"time"

	"raftmq/internal/pack"
	"raftmq/mq"
)

// A handle, a waiting get and a consumer are each known by the sequence number
// of the command that made it, and a delivery by its Reply.Number. The client
// numbers its units of work: one begins at its first use, and 0 means none.

// MaxKeyBytes bounds an idempotency key.
const MaxKeyBytes = 256

// Forever is a wait with no end.
const Forever time.Duration = -1

// Open makes a handle on a queue or, for output only, on a topic. The Answer
// has the queue's Name, or the whole topic string. Opening a model queue makes
// a dynamic one, and the Answer then says which sort.
type Open struct {
	Name    string
	Options mq.OpenOptions
	Topic   Topic // in place of Name
	// DynamicName names a dynamic queue; a final * becomes a unique suffix.
	// Blank is "AMQ.*".
	DynamicName string
	QMgr        string // that the queue is on; blank lets Name alone decide
}

// Close ends a handle, with its waiting gets and consumers. What they were
// given stays held until it is settled. If Options are
// refused, the handle stays open.
type Close struct {
	Handle  uint64
	Options CloseOptions
}

// CloseOptions say what else a Close does. They have IBM's values.
type CloseOptions uint32

// The close options. Use one at most.
const (
	CloseDelete CloseOptions = 0x1 // a permanent dynamic queue, if it is empty
	ClosePurge  CloseOptions = 0x2 // a permanent dynamic queue, with its messages
	CloseRemove CloseOptions = 0x8 // a durable subscription, with its managed queue
)

// Inquire reads a queue's attributes, into Reply.Objects.
type Inquire struct {
	Handle uint64
}

// Chunk is one of the first parts of a body longer than MaxBodyBytes. The
// chunks come directly before their Put, which carries the last part. A chunk
// has no reply.
type Chunk struct{}

// Put stores or publishes a message. The Answer has its MsgID; each
// subscriber's copy has another.
type Put struct {
	Handle  uint64
	Queue   string // with no handle: open, put and close in one
	UOW     uint64
	Chunks  int        // how many Chunk commands begin the body
	Message mq.Message // without its Body, which is in the envelope
	Topic   Topic      // with no handle, in place of Queue
	Retain  bool       // keep the publication for later subscribers
	// Key makes a put outside a unit of work happen once. If the same user has
	// put to the same name with this key, within the queue manager's IDEMPTTL,
	// nothing is stored, and the Answer has Duplicate and the first MsgID.
	Key  string
	QMgr string // with Queue, as in Open
	// SetContext keeps the Message's context, through a handle with mq.SetAllContext.
	SetContext bool
}

// Match narrows a get, consumer or browse. A zero id matches any.
type Match struct {
	MsgID    mq.ID
	CorrelID mq.ID
	Selector string // a handle remembers what its last selector has rejected
}

// Get takes one message, which comes in the Answer. Outside a unit of work the
// message is held until the client confirms that reply.
type Get struct {
	Handle uint64
	UOW    uint64
	Match  Match
	Wait   time.Duration // or Forever
}

// Consume starts a consumer, which is sent a Delivery for each message while
// it has both kinds of credit. The Answer comes before the first of them. When
// the broker ends the consumer, it sends a ConsumerEnd with the reason.
type Consume struct {
	Handle   uint64
	Match    Match
	Messages int
	Bytes    int64
	// Idle ends the consumer, with NoMessageAvailable, once it has had credit
	// and no message for that long. It may be Forever.
	Idle time.Duration
}

// Credit adds to a consumer's credit. It has no Answer, and is ignored when the
// consumer has ended.
type Credit struct {
	Consumer uint64
	Messages int
	Bytes    int64
	Then     CreditUse
}

// CreditUse says what becomes of the message credit that a consumer cannot use yet.
type CreditUse uint8

// Drain and Revoke end with a Drained reply, which leaves the consumer no message credit.
const (
	Keep   CreditUse = iota // it waits for messages
	Drain                   // it goes once the consumer has been sent what is there for it
	Revoke                  // it goes at once
)

// Settlement is what becomes of a delivery.
type Settlement uint8

// The settlements.
const (
	Accept  Settlement = iota // remove the message, at once or with a unit of work
	Fail                      // return it to its place, and raise its BackoutCount
	Release                   // return it uncounted: the application did not act on it
	// Reject fails it as if that had reached BOTHRESH. If it has nowhere to go, it
	// returns as with NotHere.
	Reject
)

// Settle ends the hold on deliveries: all of them, or none if it is refused.
type Settle struct {
	Deliveries []uint64 // at most MaxSettled
	As         Settlement
	UOW        uint64 // with Accept only
	NotHere    bool   // what returns is for other consumers than the one that had it
}

// MaxSettled is how many deliveries one Settle may name.
const MaxSettled = 4096

// Cancel stops a waiting get or a consumer, and always succeeds.
//
// A get that still waits is answered with CallInterrupted. One that was given a
// message gives it back uncounted, as long as this command's envelope is the
// first that could confirm that reply.
//
// A consumer gives back, uncounted, its deliveries after Seen, and is sent
// nothing after this command's Answer. That works after a ConsumerEnd too.
type Cancel struct {
	Seq  uint64 // of the Get or Consume
	Seen uint64 // the last delivery that reached the application
}

// Browse reads a page of messages into Reply.Messages. While Reply.More is
// set, ask again with Reply.Cursor; a page may be empty.
type Browse struct {
	Handle uint64
	Match  Match
	After  uint64 // a cursor, or zero for the start
	Limit  int    // the most messages wanted; zero leaves it to the broker
}

// Move takes a batch of messages off a queue and puts them elsewhere: all of
// them, or none if one is refused. Each keeps its ids, context and expiry, and
// loses its dead-letter header and BackoutCount. The Answer has the Count. While
// it has More, send another with its Cursor and Horizon.
type Move struct {
	From  string
	To    string // blank sends each where its dead-letter or transmission header says it was bound
	Match Match
	Limit int // the most messages wanted; zero leaves it to the broker
	After uint64
	// Horizon leaves out what has arrived since the first batch, so that a move
	// which feeds its own source still ends. It is zero at first.
	Horizon uint64
}

// Commit makes a unit of work take effect. Gets that still wait in it are
// answered with CallInterrupted.
type Commit struct {
	UOW uint64
	// Key makes a commit happen once. If the same user has committed with this
	// key, within the queue manager's IDEMPTTL, the unit of work is backed out
	// instead, and the Answer has Duplicate.
	Key string
}

// Backout undoes a unit of work, and raises the BackoutCount of what it got.
type Backout struct {
	UOW uint64
}

func (*Open) Kind() Kind    { return KindOpen }
func (*Close) Kind() Kind   { return KindClose }
func (*Inquire) Kind() Kind { return KindInquire }
func (*Chunk) Kind() Kind   { return KindChunk }
func (*Put) Kind() Kind     { return KindPut }
func (*Get) Kind() Kind     { return KindGet }
func (*Consume) Kind() Kind { return KindConsume }
func (*Credit) Kind() Kind  { return KindCredit }
func (*Settle) Kind() Kind  { return KindSettle }
func (*Cancel) Kind() Kind  { return KindCancel }
func (*Browse) Kind() Kind  { return KindBrowse }
func (*Move) Kind() Kind    { return KindMove }
func (*Commit) Kind() Kind  { return KindCommit }
func (*Backout) Kind() Kind { return KindBackout }

func (o *Open) fields(c *pack.Codec) {
	pack.String(c, 1, &o.Name)
	pack.Uint(c, 2, &o.Options)
	o.Topic.pack(c, 3)
	pack.String(c, 4, &o.DynamicName)
	pack.String(c, 5, &o.QMgr)
}

func (l *Close) fields(c *pack.Codec) {
	pack.Uint(c, 1, &l.Handle)
	pack.Uint(c, 2, &l.Options)
}

func (i *Inquire) fields(c *pack.Codec) { pack.Uint(c, 1, &i.Handle) }
func (*Chunk) fields(*pack.Codec)       {}

func (p *Put) fields(c *pack.Codec) {
	pack.Uint(c, 1, &p.Handle)
	pack.String(c, 2, &p.Queue)
	pack.Uint(c, 3, &p.UOW)
	pack.Int(c, 4, &p.Chunks)
	pack.Record(c, 5, true, func(c *pack.Codec) { putterFields(&p.Message, c) })
	p.Topic.pack(c, 6)
	pack.Bool(c, 7, &p.Retain)
	pack.String(c, 8, &p.Key)
	pack.String(c, 9, &p.QMgr)
	pack.Record(c, 10, p.SetContext, func(c *pack.Codec) {
		if contextFields(&p.Message, c); c.Decoding() {
			p.SetContext = true
		}
	})
}

// Pack declares the match as a field of a record.
func (m *Match) Pack(c *pack.Codec, number uint64) {
	pack.Record(c, number, *m != Match{}, func(c *pack.Codec) {
		pack.Fixed(c, 1, m.MsgID[:])
		pack.Fixed(c, 2, m.CorrelID[:])
		pack.String(c, 3, &m.Selector)
	})
}

func (g *Get) fields(c *pack.Codec) {
	pack.Uint(c, 1, &g.Handle)
	pack.Uint(c, 2, &g.UOW)
	g.Match.Pack(c, 3)
	pack.Int(c, 4, &g.Wait)
}

func (n *Consume) fields(c *pack.Codec) {
	pack.Uint(c, 1, &n.Handle)
	n.Match.Pack(c, 2)
	pack.Int(c, 3, &n.Messages)
	pack.Int(c, 4, &n.Bytes)
	pack.Int(c, 5, &n.Idle)
}

func (r *Credit) fields(c *pack.Codec) {
	pack.Uint(c, 1, &r.Consumer)
	pack.Int(c, 2, &r.Messages)
	pack.Int(c, 3, &r.Bytes)
	pack.Uint(c, 4, &r.Then)
}

func (s *Settle) fields(c *pack.Codec) {
	pack.Uints(c, 1, &s.Deliveries, MaxSettled)
	pack.Uint(c, 2, &s.As)
	pack.Uint(c, 3, &s.UOW)
	pack.Bool(c, 4, &s.NotHere)
}

func (n *Cancel) fields(c *pack.Codec) {
	pack.Uint(c, 1, &n.Seq)
	pack.Uint(c, 2, &n.Seen)
}

func (b *Browse) fields(c *pack.Codec) {
	pack.Uint(c, 1, &b.Handle)
	b.Match.Pack(c, 2)
	pack.Uint(c, 3, &b.After)
	pack.Int(c, 4, &b.Limit)
}

func (m *Move) fields(c *pack.Codec) {
	pack.String(c, 1, &m.From)
	pack.String(c, 2, &m.To)
	m.Match.Pack(c, 3)
	pack.Int(c, 4, &m.Limit)
	pack.Uint(c, 5, &m.After)
	pack.Uint(c, 6, &m.Horizon)
}

func (m *Commit) fields(c *pack.Codec) {
	pack.Uint(c, 1, &m.UOW)
	pack.String(c, 2, &m.Key)
}

func (b *Backout) fields(c *pack.Codec) { pack.Uint(c, 1, &b.UOW) }
