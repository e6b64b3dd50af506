package fsm

import (
	"hash/fnv"

	"github.com/tidwall/btree"

	"raftmq/commands"
	"raftmq/mq"
)

// idIndex finds a queue's messages by CorrelId, or by a MsgId that was not
// generated for them. It keeps only a hash of each id, so what it finds must
// still be compared.
type idIndex struct {
	tree *btree.BTreeG[idEntry]
}

// idEntry splits the position in two so as to take 12 bytes and not 16.
type idEntry struct {
	hash, high, low uint32
}

func idEntryOf(which recordFlags, id mq.ID, at position) idEntry {
	h := fnv.New32a()
	h.Write([]byte{byte(which)})
	h.Write(id[:])
	return idEntry{h.Sum32(), uint32(at >> 32), uint32(at)}
}

func (e idEntry) at() position { return position(e.high)<<32 | position(e.low) }

func (e idEntry) less(other idEntry) bool {
	return e.hash < other.hash || e.hash == other.hash && e.at() < other.at()
}

func (x *idIndex) add(r *record) {
	if r.flags&(hasOwnMsgID|hasCorrelID) != 0 && x.tree == nil {
		x.tree = newTree(idEntry.less)
	}
	if r.flags&hasOwnMsgID != 0 {
		x.tree.Set(idEntryOf(hasOwnMsgID, r.msgID(), r.at))
	}
	if r.flags&hasCorrelID != 0 {
		x.tree.Set(idEntryOf(hasCorrelID, r.correlID(), r.at))
	}
}

func (x *idIndex) remove(r *record) {
	if r.flags&hasOwnMsgID != 0 {
		x.tree.Delete(idEntryOf(hasOwnMsgID, r.msgID(), r.at))
	}
	if r.flags&hasCorrelID != 0 {
		x.tree.Delete(idEntryOf(hasCorrelID, r.correlID(), r.at))
	}
}

// indexed returns the first record at or after from that the index lists
// under the id, or nil.
func (s *store) indexed(which recordFlags, id mq.ID, from position) (found *record) {
	if s.ids.tree == nil {
		return nil
	}
	pivot := idEntryOf(which, id, from)
	s.ids.tree.Ascend(pivot, func(e idEntry) bool {
		if e.hash == pivot.hash {
			found = s.seek(e.at())
		}
		return false
	})
	return found
}

// candidate returns the first record at or after from that could match, or nil.
func (s *store) candidate(match *commands.Match, from position) *record {
	switch {
	case match.MsgID.IsZero() && match.CorrelID.IsZero():
		return s.seek(from)
	case match.MsgID.IsZero():
		return s.indexed(hasCorrelID, match.CorrelID, from)
	}
	first := s.indexed(hasOwnMsgID, match.MsgID, from)
	for lane := range uint8(lanes) {
		at := positionOf(lane, serialOf(match.MsgID))
		if r := s.seek(at); r != nil && r.at == at && at >= from && (first == nil || at < first.at) {
			return r
		}
	}
	return first
}
