package cluster

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"raftmq/commands"
	"raftmq/internal/pki"
	"raftmq/internal/seam"
)

const (
	// handshakeMagic opens both halves of a handshake; its last byte is the version.
	handshakeMagic = "RMQP\x01"
	// maxHandshakeBytes is ample for a report on seven members.
	maxHandshakeBytes = 32 << 10
	// handshakeTimeout frees the socket of a caller that says nothing.
	handshakeTimeout = 2 * time.Second
)

type streamKind string

const (
	raftStream    streamKind = "raft"    // Raft's own requests
	controlStream streamKind = "control" // the answer holds a report, and ends the stream
	watchStream   streamKind = "watch"   // silent; it closes when the leader dies
	relayStream   streamKind = "relay"   // one client's bytes
	storeStream   streamKind = "store"   // entries, bodies and checkpoints, for a repair or an install
)

// hello opens every stream on the peer port.
type hello struct {
	Kind    streamKind      `json:"kind"`
	Cluster string          `json:"cluster"`
	From    memberID        `json:"from"`
	To      memberID        `json:"to"`               // a bare name on a control stream
	Term    uint64          `json:"term,omitempty"`   // of the leader to watch
	Client  commands.Origin `json:"client,omitzero"`  // that is relayed
	After   uint64          `json:"after,omitempty"`  // the entry from which the report counts JournalBytes
	Change  *change         `json:"change,omitempty"` // for the leader, on a control stream
}

// answer ends the handshake.
type answer struct {
	Refusal refusal `json:"refusal,omitempty"`
	Report  *report `json:"report,omitempty"`
}

// refusal is a peer's reason for turning a stream down.
type refusal string

func (r refusal) Error() string { return fmt.Sprintf("the peer refused: %q", string(r)) }

var errNotPeerProtocol = errors.New("the other end does not speak raftmq's peer protocol")

func writeHandshake(w io.Writer, message any) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	frame := binary.BigEndian.AppendUint32([]byte(handshakeMagic), uint32(len(body)))
	_, err = w.Write(append(frame, body...))
	return err
}

// readHandshake reads nothing beyond the message.
func readHandshake(r io.Reader, message any) error {
	var header [len(handshakeMagic) + 4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	if string(header[:len(pki.RecordStart)]) == pki.RecordStart {
		return errSpeaksTLS
	}
	const versionAt = len(handshakeMagic) - 1
	if string(header[:versionAt]) != handshakeMagic[:versionAt] {
		return errNotPeerProtocol
	}
	if theirs, own := header[versionAt], handshakeMagic[versionAt]; theirs != own {
		return fmt.Errorf("%w in version %d, but in version %d", errNotPeerProtocol, own, theirs)
	}
	length := binary.BigEndian.Uint32(header[len(handshakeMagic):])
	if length > maxHandshakeBytes {
		return fmt.Errorf("a handshake of %d bytes is over the limit of %d", length, maxHandshakeBytes)
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	return json.Unmarshal(body, message)
}

// dial opens a stream to the member h.To. The context bounds only the handshake.
func (n *Node) dial(ctx context.Context, h hello) (net.Conn, *report, error) {
	return n.dialAt(ctx, n.address(h.To.name()), h)
}

func (n *Node) dialAt(ctx context.Context, address string, h hello) (net.Conn, *report, error) {
	self := n.dir.stable.identity()
	h.Cluster, h.From = self.Cluster, self.ID
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	socket, err := seam.Dial(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	keep := context.AfterFunc(ctx, func() { socket.Close() })
	var a answer
	conn, err := n.secureDialled(ctx, socket)
	if err == nil {
		err = writeHandshake(conn, h)
	}
	if err == nil {
		err = readHandshake(conn, &a)
	}
	if !keep() {
		err = ctx.Err()
	} else if err == nil && a.Refusal != "" {
		err = a.Refusal
	}
	if err != nil {
		socket.Close()
		return nil, nil, err
	}
	return conn, a.Report, nil
}
