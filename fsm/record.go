package fsm

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"
	"unique"

	"raftmq/commands"
	"raftmq/internal/pack"
	"raftmq/mq"
)

// position orders a queue's messages: by lane, which is the priority turned
// upside down, and then by serial, which is the order of their puts. A message
// that is backed out returns to the same position.
type position uint64

const (
	serialBits = 60
	lanes      = mq.MaxPriority + 1
)

func positionOf(lane uint8, serial uint64) position {
	return position(uint64(lane)<<serialBits | serial&(1<<serialBits-1))
}

func (p position) lane() uint8 { return uint8(p >> serialBits) }

func (p position) serial() uint64 { return uint64(p) & (1<<serialBits - 1) }

// record is a message in state, in 72 bytes. Its body stays in the log, what
// it has in common with others is shared, and what few messages have is packed
// into own.
type record struct {
	at      position
	putWall int64
	expires int64 // on the state clock; zero for never
	shared  unique.Handle[descriptor]
	// own is the MsgId if it is not the generated one, the CorrelId if there is
	// one, and the packed extras if there are any.
	own string

	// The body's last extent, flattened to save the padding.
	bodyIndex                       uint64
	bodyOffset, bodyLength, bodySum uint32

	backouts uint16
	priority uint8
	flags    recordFlags
}

type recordFlags uint8

const (
	hasOwnMsgID recordFlags = 1 << iota
	hasCorrelID
	hasLongBody // extras has chunks, or the body itself
	persistent
	retained
	inTransit // the descriptor has a transmission header
)

// descriptor is the part of IBM's message descriptor that repeats from one
// message to the next.
type descriptor struct {
	idPrefix                 idPrefix
	typ                      mq.MessageType
	format                   string
	replyToQ, replyToQMgr    string
	report, feedback         int32
	encoding, ccsid          int32
	accountingToken          [32]byte
	applIdentity, applOrigin string
	user, app                string
	topic                    string
	transmission             mq.Transmission
}

// extras is the part that is rare or differs between messages.
type extras struct {
	properties                               mq.Properties
	chunks                                   []commands.Extent // the body before its last extent
	groupID                                  mq.ID
	seqNumber, offset, flags, originalLength int32
	deadLetter                               *mq.DeadLetter
	body                                     string // of a message that the broker made, which is in no entry
}

func (x *extras) fields(c *pack.Codec) {
	commands.PackProperties(c, 1, &x.properties)
	pack.List(c, 2, &x.chunks, maxChunks, (*commands.Extent).Pack)
	pack.Fixed(c, 3, x.groupID[:])
	pack.Int(c, 4, &x.seqNumber)
	pack.Int(c, 5, &x.offset)
	pack.Int(c, 6, &x.flags)
	pack.Int(c, 7, &x.originalLength)
	commands.PackDeadLetter(c, 8, &x.deadLetter)
	pack.Binary(c, 9, &x.body)
}

func (x *extras) empty() bool {
	return len(x.properties) == 0 && len(x.chunks) == 0 && x.groupID.IsZero() && x.deadLetter == nil && x.body == "" &&
		x.seqNumber|x.offset|x.flags|x.originalLength == 0
}

// idPrefix begins each MsgId that a queue manager generates. The rest is the
// message's serial, so such an id takes no memory and needs no index.
type idPrefix [16]byte

func idPrefixOf(qmgr string) (prefix idPrefix) {
	copy(prefix[:], fmt.Sprintf("AMQ %-12s", qmgr))
	return prefix
}

func (p idPrefix) id(serial uint64) (id mq.ID) {
	binary.BigEndian.PutUint64(id[copy(id[:], p[:]):], serial)
	return id
}

func serialOf(id mq.ID) uint64 { return binary.BigEndian.Uint64(id[len(idPrefix{}):]) }

// setOwn packs what belongs to this message alone.
func (r *record) setOwn(msgID, correlID mq.ID, x *extras) {
	r.flags, r.own = r.flags&^(hasOwnMsgID|hasCorrelID|hasLongBody), ""
	if len(x.chunks) > 0 || x.body != "" {
		r.flags |= hasLongBody
	}
	if !x.empty() {
		packed := *x // keeps the caller's off the heap in the usual case
		r.own = string(pack.Append(nil, packed.fields))
	}
	r.setIDs(msgID, correlID)
}

// setIDs keeps the extras. A zero msgID stands for the generated one.
func (r *record) setIDs(msgID, correlID mq.ID) {
	packed, ids := r.after(hasOwnMsgID, hasCorrelID), make([]byte, 0, 2*len(msgID))
	if r.flags &^= hasOwnMsgID | hasCorrelID; !msgID.IsZero() {
		ids, r.flags = append(ids, msgID[:]...), r.flags|hasOwnMsgID
	}
	if !correlID.IsZero() {
		ids, r.flags = append(ids, correlID[:]...), r.flags|hasCorrelID
	}
	r.own = string(ids) + packed
}

// redescribe changes this record's descriptor, and no other's.
func (r *record) redescribe(change func(*descriptor)) {
	d := r.shared.Value()
	change(&d)
	r.shared = unique.Make(d)
}

// after returns own without the ids that those flags stand for.
func (r *record) after(ids ...recordFlags) string {
	own := r.own
	for _, flag := range ids {
		if r.flags&flag != 0 {
			own = own[len(mq.ID{}):]
		}
	}
	return own
}

func (r *record) msgID() (id mq.ID) {
	if r.flags&hasOwnMsgID == 0 {
		return r.shared.Value().idPrefix.id(r.at.serial())
	}
	copy(id[:], r.own)
	return id
}

func (r *record) correlID() (id mq.ID) {
	if r.flags&hasCorrelID != 0 {
		copy(id[:], r.after(hasOwnMsgID))
	}
	return id
}

func (r *record) extras() extras {
	packed := r.after(hasOwnMsgID, hasCorrelID)
	if packed == "" {
		return extras{}
	}
	var x extras
	if _, err := pack.Decode([]byte(packed), x.fields); err != nil {
		panic(fmt.Sprintf("fsm: a message's own fields do not decode: %v", err))
	}
	return x
}

func (r *record) size() int {
	size := int(r.bodyLength)
	if r.flags&hasLongBody != 0 {
		x := r.extras()
		size += extentsSize(x.chunks) + len(x.body)
	}
	return size
}

// extents returns where the whole body is in the log.
func (r *record) extents(x *extras) []commands.Extent {
	if r.bodyLength == 0 {
		return x.chunks
	}
	return append(x.chunks, commands.Extent{Index: r.bodyIndex, Offset: r.bodyOffset, Length: r.bodyLength, Sum: r.bodySum})
}

func extentsSize(extents []commands.Extent) (size int) {
	for _, extent := range extents {
		size += int(extent.Length)
	}
	return size
}

func (r *record) expired(clock int64) bool { return r.expires != 0 && r.expires <= clock }

func (r *record) matches(match *commands.Match) bool {
	return (match.MsgID.IsZero() || match.MsgID == r.msgID()) &&
		(match.CorrelID.IsZero() || match.CorrelID == r.correlID())
}

// IBM's initial values for descriptor fields that a putter leaves zero.
const (
	nativeEncoding  = 546
	utf8CCSID       = 1208
	undefinedLength = -1
	unixApplType    = 6
)

// message returns what does not change while the message is on a queue.
func (r *record) message(x *extras) mq.Message {
	d := r.shared.Value()
	msg := mq.Message{
		Properties: x.properties,
		MsgID:      r.msgID(), CorrelID: r.correlID(), Type: cmp.Or(d.typ, mq.Datagram), Format: d.format,
		Priority: mq.PriorityOf(int(r.priority)), Persistence: mq.NotPersistent,
		ReplyToQ: d.replyToQ, ReplyToQMgr: d.replyToQMgr, Report: d.report, Feedback: d.feedback,
		Encoding: cmp.Or(d.encoding, nativeEncoding), CodedCharSetID: cmp.Or(d.ccsid, utf8CCSID),
		GroupID: x.groupID, MsgSeqNumber: cmp.Or(x.seqNumber, 1), Offset: x.offset, MsgFlags: x.flags,
		OriginalLength:  cmp.Or(x.originalLength, undefinedLength),
		AccountingToken: d.accountingToken, ApplIdentityData: d.applIdentity, ApplOriginData: d.applOrigin,
		BackoutCount: int(r.backouts), UserIdentifier: d.user, PutApplType: unixApplType, PutApplName: d.app,
		PutTime: utc(r.putWall), Topic: d.topic, Retained: r.flags&retained != 0, DeadLetter: x.deadLetter,
	}
	if r.flags&inTransit != 0 {
		msg.Transmission = new(d.transmission)
	}
	if r.flags&persistent != 0 {
		msg.Persistence = mq.Persistent
	}
	return msg
}

// unpack returns the message as a client is to see it now.
func (m *machine) unpack(r *record) commands.Stored {
	x := r.extras()
	stored := commands.Stored{Extents: r.extents(&x), Message: r.message(&x)}
	if r.expires != 0 {
		stored.Message.Expiry = m.lifetime(r)
		stored.Message.Expires = utc(m.wall + r.expires - m.clock).Round(time.Millisecond)
	}
	if x.body != "" {
		stored.Message.Body = []byte(x.body)
	}
	stored.Length = extentsSize(stored.Extents) + len(x.body)
	return stored
}
