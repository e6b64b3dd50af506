package cluster

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"raftmq/internal/chans"
	"raftmq/internal/journal"
	"raftmq/snapshot"
)

// A store stream carries requests for what a peer has on disk, each answered
// before the next. Both ways it is frames: kind (1), length (4), CRC-32C of the
// payload (4), payload.
const (
	frameData    byte = iota + 1
	frameEnd          // of entries, or of a checkpoint's state
	frameLacking      // in place of what was asked for; the payload says why

	frameHeaderBytes = 9
	// maxFrameBytes is far above the largest entry, which is about 1.5 MiB.
	maxFrameBytes = 16 << 20
	// storeBufferBytes makes a system call of many small bodies.
	storeBufferBytes = 256 << 10
	// storeSilence allows for a peer that first has to rebuild a checkpoint.
	storeSilence = time.Minute
	// bodiesPerRequest makes the round trips for a million bodies a few hundred.
	bodiesPerRequest = 4096
	// A repair's answer ends at the entry or body that reaches its number, or these bytes.
	entriesPerRequest     = 4096
	repairBytesPerRequest = 1 << 20

	extentBytes      = 20
	entryHeaderBytes = 8 + 1 + 1 + len(journal.Hash{})
)

type storeWant string

const (
	wantEntries    storeWant = "entries"    // a frame for each (term, type, committed, chain hash, data), the end
	wantBodies     storeWant = "bodies"     // a frame of extents follows; one frame for each
	wantCheckpoint storeWant = "checkpoint" // a frame of snapshot.Meta, frames of state, the end
)

// storeRequest asks for one thing. For a checkpoint before its base, such as
// the one at index 0, the peer sends the base's.
type storeRequest struct {
	Want  storeWant `json:"want"`
	Index uint64    `json:"index,omitempty"`
	// Last is the last entry that is wanted. The answer may end before it.
	Last uint64 `json:"last,omitempty"`
	// Mend lets the peer repair what it finds damaged. A repair never sets it,
	// so two nodes cannot wait for each other.
	Mend bool `json:"mend,omitempty"`
}

// lacking is a peer's word that it cannot give something. The stream goes on.
type lacking string

func (l lacking) Error() string { return fmt.Sprintf("it cannot give it: %.300q", string(l)) }

// storeConn is either end of a store stream.
type storeConn struct {
	conn    net.Conn
	r       *bufio.Reader
	w       *bufio.Writer
	header  [frameHeaderBytes]byte
	payload []byte
}

func newStoreConn(ctx context.Context, conn net.Conn) *storeConn {
	conn = impatient{closeWith(ctx, conn, func() {})}
	return &storeConn{conn: conn, r: bufio.NewReaderSize(conn, storeBufferBytes), w: bufio.NewWriterSize(conn, storeBufferBytes)}
}

// dialStore opens a stream that lasts until it is closed or the context ends.
func (n *Node) dialStore(ctx context.Context, peer Peer) (*storeConn, error) {
	conn, _, err := n.dialAt(ctx, peer.Address, hello{Kind: storeStream, To: memberID(peer.Name)})
	if err != nil {
		return nil, err
	}
	return newStoreConn(ctx, conn), nil
}

func (s *storeConn) close() { s.conn.Close() }

func (s *storeConn) send(kind byte, payload []byte) error {
	header := binary.BigEndian.AppendUint32(append(s.header[:0], kind), uint32(len(payload)))
	if _, err := s.w.Write(binary.BigEndian.AppendUint32(header, crc32.Checksum(payload, castagnoli))); err != nil {
		return err
	}
	_, err := s.w.Write(payload)
	return err
}

func (s *storeConn) sendJSON(message any) error {
	payload, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return s.send(frameData, payload)
}

// reply sends a payload, or why there is none.
func (s *storeConn) reply(payload []byte, cause error) error {
	if cause != nil {
		return s.send(frameLacking, []byte(cause.Error()))
	}
	return s.send(frameData, payload)
}

var errEndFrame = errors.New("the answer has ended")

// receive first sends what is buffered. The payload is valid until the next call.
func (s *storeConn) receive() ([]byte, error) {
	if err := s.w.Flush(); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(s.r, s.header[:]); err != nil {
		return nil, fmt.Errorf("the stream broke off: %w", err)
	}
	length := binary.BigEndian.Uint32(s.header[1:])
	if length > maxFrameBytes {
		return nil, fmt.Errorf("a frame of %d bytes is over the limit of %d", length, maxFrameBytes)
	}
	s.payload = slices.Grow(s.payload[:0], int(length))[:length]
	if _, err := io.ReadFull(s.r, s.payload); err != nil {
		return nil, fmt.Errorf("the stream broke off: %w", err)
	}
	if crc32.Checksum(s.payload, castagnoli) != binary.BigEndian.Uint32(s.header[5:]) {
		return nil, errors.New("a frame does not match its checksum")
	}
	switch s.header[0] {
	case frameData:
		return s.payload, nil
	case frameEnd:
		return nil, errEndFrame
	case frameLacking:
		return nil, lacking(s.payload)
	}
	return nil, errNotPeerProtocol
}

func (s *storeConn) receiveJSON(message any) error {
	payload, err := s.receive()
	if err != nil {
		return err
	}
	return json.Unmarshal(payload, message)
}

// Write sends part of a checkpoint's state.
func (s *storeConn) Write(p []byte) (int, error) {
	for part := range slices.Chunk(p, storeBufferBytes) {
		if err := s.send(frameData, part); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (s *storeConn) sendEntry(c journal.Copy) error {
	var committed byte
	if c.Committed {
		committed = 1
	}
	packed := binary.BigEndian.AppendUint64(make([]byte, 0, entryHeaderBytes+len(c.Data)), c.Term)
	return s.send(frameData, append(append(append(packed, c.Type, committed), c.Chain[:]...), c.Data...))
}

// entries returns one or more entries from first on, and none after last.
func (s *storeConn) entries(first, last uint64) (copies []journal.Copy, err error) {
	if err := s.sendJSON(storeRequest{Want: wantEntries, Index: first, Last: last}); err != nil {
		return nil, err
	}
	for index := first; ; index++ {
		payload, err := s.receive()
		switch ended := errors.Is(err, errEndFrame); {
		case ended && index > first:
			return copies, nil
		case ended, err == nil && (index > last || len(payload) < entryHeaderBytes):
			return nil, errNotPeerProtocol
		case err != nil:
			return nil, err
		}
		record := journal.Record{Index: index, Term: binary.BigEndian.Uint64(payload), Type: payload[8], Data: slices.Clone(payload[entryHeaderBytes:])}
		copies = append(copies, journal.Copy{Record: record, Committed: payload[9] == 1, Chain: journal.Hash(payload[10:entryHeaderBytes])})
	}
}

// bodies hands each body to take, checked, in order. It is valid until take returns.
// For one that the peer lacks, take gets its word instead, and may go on.
func (s *storeConn) bodies(extents []journal.Extent, mend bool, take func(e journal.Extent, body []byte, lacked error) error) error {
	var packed []byte
	for batch := range slices.Chunk(extents, bodiesPerRequest) {
		packed = packed[:0]
		for _, e := range batch {
			packed = binary.BigEndian.AppendUint64(packed, e.Index)
			for _, field := range [...]uint32{e.Offset, e.Length, e.Sum} {
				packed = binary.BigEndian.AppendUint32(packed, field)
			}
		}
		if err := errors.Join(s.sendJSON(storeRequest{Want: wantBodies, Mend: mend}), s.send(frameData, packed)); err != nil {
			return err
		}
		for _, e := range batch {
			body, err := s.receive()
			if err == nil && (len(body) != int(e.Length) || binary.BigEndian.Uint32(s.header[5:]) != e.Sum) {
				err = errors.New("it sent other bytes")
			}
			if err == nil || errors.As(err, new(lacking)) {
				err = take(e, body, err)
			}
			if err != nil {
				return fmt.Errorf("a body in entry %d: %w", e.Index, err)
			}
		}
	}
	return nil
}

// keepAlive runs work, which must not use the stream, and meanwhile asks for no
// bodies. That has no answer, and keeps the peer from giving up on the stream.
func (s *storeConn) keepAlive(work func() error) error {
	ctx, done := context.WithCancel(context.Background())
	var asking sync.WaitGroup
	defer asking.Wait()
	defer done()
	asking.Go(func() {
		for chans.Sleep(ctx, storeSilence/4) {
			if errors.Join(s.sendJSON(storeRequest{Want: wantBodies}), s.send(frameData, nil), s.w.Flush()) != nil {
				return // the stream's next use fails too
			}
		}
	})
	return work()
}

func unpackExtents(packed []byte) ([]journal.Extent, error) {
	if len(packed)%extentBytes != 0 || len(packed) > bodiesPerRequest*extentBytes {
		return nil, errNotPeerProtocol
	}
	extents := make([]journal.Extent, 0, len(packed)/extentBytes)
	for e := range slices.Chunk(packed, extentBytes) {
		be := binary.BigEndian
		extents = append(extents, journal.Extent{Index: be.Uint64(e), Offset: be.Uint32(e[8:]), Length: be.Uint32(e[12:]), Sum: be.Uint32(e[16:])})
	}
	return extents, nil
}

// checkpoint asks for one, and returns its description. Its state follows.
func (s *storeConn) checkpoint(index uint64, mend bool) (meta snapshot.Meta, err error) {
	if err = s.sendJSON(storeRequest{Want: wantCheckpoint, Index: index, Mend: mend}); err == nil {
		err = s.receiveJSON(&meta)
	}
	return meta, err
}

// copyState writes out the state that follows a checkpoint's description. The
// peer sends the end only once it has checked all of it against its digest.
func (s *storeConn) copyState(w io.Writer) error {
	for {
		part, err := s.receive()
		if errors.Is(err, errEndFrame) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
}

// impatient gives up on a peer that falls silent, however long the transfer.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(storeSilence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	if err := c.SetDeadline(time.Now().Add(storeSilence)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
