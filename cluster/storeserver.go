package cluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"

	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/snapshot"
)

// maxStoreStreams is ample for a repair and an install from every other member.
const maxStoreStreams = 32

// serveStore answers a peer's requests for entries, bodies and checkpoints. It
// needs no Raft, so nodes that all start damaged can repair each other.
func (n *Node) serveStore(conn net.Conn) {
	s := newStoreConn(n.running, conn)
	defer s.close()
	defer n.port.storeStreams.Add(-1)
	if n.port.storeStreams.Add(1) > maxStoreStreams {
		n.port.log.Warn("closed a stream, since this node's store has its limit of readers", "from", conn.RemoteAddr(), "limit", maxStoreStreams)
		return
	}
	var release func()
	for {
		var request storeRequest
		err := s.receiveJSON(&request)
		switch {
		case err != nil:
		case request.Want == wantEntries:
			err = sendEntries(s, n.dir.journal(), request.Index, request.Last)
		case request.Want == wantBodies:
			err = n.sendBodies(s, request.Mend)
		case request.Want == wantCheckpoint:
			// An install goes on to ask for the bodies, which must still be here.
			if request.Mend && release == nil {
				release = n.PinHistory()
				defer release()
			}
			err = n.sendCheckpoint(s, request)
		default:
			err = errNotPeerProtocol
		}
		if err != nil {
			n.log.Trace("a store stream has ended", "cause", err)
			return
		}
	}
}

// sendEntries goes on past the first entry only through committed ones, which no
// truncation can change under the scan.
func sendEntries(s *storeConn, j *journal.Journal, first, last uint64) error {
	committed := j.Committed()
	record, err := j.Get(first)
	if err != nil {
		return s.reply(nil, err)
	}
	chain, err := j.Chain(first)
	if err != nil {
		return s.reply(nil, err)
	}
	if err := s.sendEntry(journal.Copy{Record: record, Chain: chain, Committed: first <= committed}); err != nil {
		return err
	}
	sent := len(record.Data)
	for entry, damage := range j.Scan(first+1, min(last, committed, first+entriesPerRequest-1)) {
		if damage != nil || sent >= repairBytesPerRequest {
			break
		}
		if err := s.sendEntry(journal.Copy{Record: entry.Record, Chain: entry.Chain, Committed: true}); err != nil {
			return err
		}
		sent += len(entry.Data)
	}
	return s.send(frameEnd, nil)
}

func (n *Node) sendBodies(s *storeConn, mend bool) error {
	packed, err := s.receive()
	if err != nil {
		return err
	}
	extents, err := unpackExtents(packed)
	for i := 0; err == nil && i < len(extents); i++ {
		if e := extents[i]; mend {
			err = s.reply(n.readBody(e))
		} else {
			err = s.reply(n.dir.journal().ReadExtent(e.Index, e.Offset, e.Length, e.Sum))
		}
	}
	return err
}

// sendCheckpoint sends the file if it is sound, and else rebuilds the state.
func (n *Node) sendCheckpoint(s *storeConn, request storeRequest) error {
	dir, base := n.applier.checkpoints.dir, n.dir.journal().Base().Index
	index := max(request.Index, base)
	meta, err := snapshot.Read(dir, index, func(io.Reader) error { return nil })
	state := func(w io.Writer) error {
		_, err := snapshot.Read(dir, index, func(r io.Reader) error {
			_, err := io.Copy(w, r)
			return err
		})
		return err
	}
	if err != nil && index > base {
		meta, state, err = n.rebuildCheckpoint(n.running, index)
	} else if err != nil && base > 0 {
		n.mender.baseDamaged.Store(true)
	}
	if err != nil {
		return s.reply(nil, err)
	}
	if err := s.sendJSON(meta); err != nil {
		return err
	}
	frames := bufio.NewWriterSize(s, storeBufferBytes)
	if err := state(frames); err != nil {
		return s.reply(nil, err)
	}
	if err := frames.Flush(); err != nil {
		return err
	}
	return s.send(frameEnd, nil)
}

// rebuildCheckpoint replays the journal up to an index.
func (n *Node) rebuildCheckpoint(ctx context.Context, index uint64) (snapshot.Meta, func(io.Writer) error, error) {
	j := n.dir.journal()
	if index > j.Committed() {
		return snapshot.Meta{}, nil, fmt.Errorf("entry %d is not known to be committed", index)
	}
	state, err := replay.Nearest(n.config.DataDir, j, index, n.log)
	if err == nil {
		err = state.Advance(ctx, j, index, replay.Options{})
	}
	if err != nil {
		return snapshot.Meta{}, nil, err
	}
	return snapshot.Meta{
		Index: state.Index, Term: state.Term, Chain: state.Chain, Wall: state.Machine.Wall(),
		Configuration: state.Configuration, ConfigurationIndex: state.ConfigurationIndex,
	}, state.Machine.Freeze().Encode, nil
}
