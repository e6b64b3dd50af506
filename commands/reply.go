package commands

import (
	"time"

	"raftmq/internal/attr"
	"raftmq/internal/pack"
	"raftmq/mq"
)

// MaxPage bounds the messages or objects in one reply.
const MaxPage = 256

// ReplyKind says what a Reply is.
type ReplyKind uint8

// The kinds of reply. Answer, Delivery, Drained and ConsumerEnd are numbered, and
// stay in the connection's outbox until they are confirmed.
const (
	Welcome     ReplyKind = 1 // to Connect
	Answer      ReplyKind = 2 // to the sequenced command Seq
	ReadAnswer  ReplyKind = 3 // to the read Seq
	Delivery    ReplyKind = 4 // a message for the consumer Seq
	ConsumerEnd ReplyKind = 5 // the broker has ended the consumer Seq, for the Refusal
	Goodbye     ReplyKind = 6 // the connection has ended, for the Refusal if there is one
	Drained     ReplyKind = 7 // the consumer Seq has given up its message credit
)

// Reply is anything that the state machine sends to a connection.
type Reply struct {
	Conn    ConnID // not encoded
	Kind    ReplyKind
	Number  uint64 // its place in the outbox, from 1 with no gaps; 0 if it is not kept
	Seq     uint64
	Applied uint64 // the connection's commands up to this number need not be sent again
	Refusal *Refusal

	MsgID    mq.ID  // of a put
	Name     string // of an opened queue; in a Welcome, of the queue manager
	Messages []Stored
	Objects  []mq.Object
	Pattern  string // of an opened subscription

	Dynamic   Dynamic // of an opened queue
	Duplicate bool    // the idempotency key had been used, so the command did nothing
	Count     int     // of the messages moved
	Horizon   uint64  // the next Move.Horizon

	Channel *ChannelState // for a channel's mover
	Advert  *Advert
	Script  *ScriptResult

	More   bool   // a read has another page
	Cursor uint64 // the next Browse.After or Move.After
	Next   string // the next Display.After or Adverts.After

	Epoch uint64        // in a Welcome
	Lease time.Duration // in a Welcome

	Command Kind      // of an admin command
	Type    attr.Type // of an admin command
	Note    string    // of an admin command
	Text    string    // runmqsc's line for the result; the door sets it
}

// Dynamic says what sort of queue an Open made from a model.
type Dynamic uint8

// The sorts of dynamic queue.
const (
	NotDynamic Dynamic = iota // the Open made no queue
	Temporary
	Permanent
)

// Stored is a message whose body is still in the log.
type Stored struct {
	Message mq.Message // its Body is not encoded, and is set only if the broker made it, in place of Extents
	Length  int
	Extents []Extent // not encoded
}

// AppendReply encodes a reply, without bodies, at the end of dst.
func AppendReply(dst []byte, r *Reply) []byte { return pack.Append(dst, r.fields) }

// DecodeReply fills a zero Reply from the start of data, and returns the bytes
// after it. It passes over fields that a newer server added.
func DecodeReply(data []byte, r *Reply) (rest []byte, err error) {
	return pack.DecodeKnown(data, r.fields)
}

func (r *Reply) fields(c *pack.Codec) {
	pack.Uint(c, 1, &r.Kind)
	pack.Uint(c, 2, &r.Number)
	pack.Uint(c, 3, &r.Seq)
	pack.Uint(c, 4, &r.Applied)
	pack.Pointer(c, 5, &r.Refusal, (*Refusal).Pack)
	pack.Fixed(c, 6, r.MsgID[:])
	pack.String(c, 7, &r.Name)
	pack.List(c, 8, &r.Messages, MaxPage, (*Stored).fields)
	pack.List(c, 9, &r.Objects, MaxPage, objectFields)
	pack.Bool(c, 10, &r.More)
	pack.Uint(c, 11, &r.Cursor)
	pack.String(c, 12, &r.Next)
	pack.Uint(c, 13, &r.Epoch)
	pack.Int(c, 14, &r.Lease)
	pack.Uint(c, 15, &r.Command)
	pack.Uint(c, 16, &r.Type)
	pack.String(c, 17, &r.Note)
	pack.String(c, 18, &r.Text)
	pack.Uint(c, 19, &r.Dynamic)
	pack.Bool(c, 20, &r.Duplicate)
	pack.Int(c, 21, &r.Count)
	pack.Uint(c, 22, &r.Horizon)
	pack.Pointer(c, 23, &r.Channel, (*ChannelState).Pack)
	pack.Pointer(c, 24, &r.Advert, (*Advert).Pack)
	pack.Pointer(c, 25, &r.Script, (*ScriptResult).Pack)
	pack.String(c, 26, &r.Pattern)
}

func (s *Stored) fields(c *pack.Codec) {
	putterFields(&s.Message, c)
	brokerFields(&s.Message, c)
	pack.Int(c, 64, &s.Length)
}

func objectFields(o *mq.Object, c *pack.Codec) {
	pack.List(c, 1, &o.Attributes, maxDisplayed, func(a *mq.Attribute, c *pack.Codec) {
		pack.String(c, 1, &a.Keyword)
		pack.String(c, 2, &a.Value)
		pack.Bool(c, 3, &a.Number)
		pack.Bool(c, 4, &a.Flag)
	})
}
