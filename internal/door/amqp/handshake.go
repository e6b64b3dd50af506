package amqp

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"raftmq/client"
	"raftmq/internal/door"
	"raftmq/internal/door/amqp/codec"
)

// The capabilities that a connection offers.
const (
	soleConnection codec.Symbol = "sole-connection-for-container"
	anonymousRelay codec.Symbol = "ANONYMOUS-RELAY"
	sharedSubs     codec.Symbol = "SHARED-SUBS"
)

const readBufferBytes = 32 << 10

// handshake takes a socket through its headers, SASL and open.
type handshake struct {
	*Door
	door.Client
	input  *input
	frames *codec.Reader

	user, password string
	hostname       string // that SASL gave
}

func newHandshake(d *Door, c door.Client) *handshake {
	in := &input{socket: c.Socket}
	return &handshake{Door: d, Client: c, input: in, frames: codec.NewReader(bufio.NewReaderSize(in, readBufferBytes), maxHandshakeFrameBytes)}
}

func (h *handshake) run(ctx context.Context) (*connection, error) {
	defer context.AfterFunc(ctx, h.input.interrupt)()
	header, err := h.frames.ReadHeader()
	if err != nil {
		return nil, err
	}
	expected := codec.HeaderSASL
	if header == codec.HeaderSASL {
		if err := h.authenticate(ctx); err != nil {
			return nil, err
		}
		if header, err = h.frames.ReadHeader(); err != nil {
			return nil, err
		}
		expected = codec.HeaderAMQP
	}
	if header != codec.HeaderAMQP {
		return nil, cmp.Or(h.write(expected[:]), fmt.Errorf("its header, %q, is not that of AMQP 1.0, and this port speaks no other version", header[:]))
	}
	if err := h.write(codec.HeaderAMQP[:]); err != nil {
		return nil, err
	}
	return h.open(ctx)
}

// write has a deadline of its own, since a login may have outlasted the handshake's.
func (h *handshake) write(data []byte) error {
	if err := h.Socket.SetWriteDeadline(time.Now().Add(idleTimeout)); err != nil {
		return err
	}
	_, err := h.Socket.Write(data)
	return err
}

// expect reads the frame that must come next.
func expect[P codec.Performative](h *handshake, name string) (body P, err error) {
	var frame codec.Frame
	for frame.Body == nil { // the lobby bounds the heartbeats before a login
		if frame, err = h.frames.ReadFrame(); err != nil {
			return body, err
		}
	}
	body, ok := frame.Body.(P)
	if !ok {
		return body, codec.Errorf(codec.IllegalState, "the next frame must be %s", name)
	}
	return body, nil
}

// open logs in. A refusal follows an open that says to wait for it.
func (h *handshake) open(ctx context.Context) (*connection, error) {
	answer := &codec.Open{
		ContainerID: "raftmq", MaxFrameSize: maxFrameBytes, ChannelMax: maxSessions - 1, IdleTimeout: uint32(idleTimeout.Milliseconds() / 2),
		OfferedCapabilities: []codec.Symbol{soleConnection, anonymousRelay, sharedSubs},
		Properties:          codec.Map{{Key: codec.Symbol("product"), Value: "raftmq"}},
	}
	var conn *client.Conn
	peer, err := expect[*codec.Open](h, "open")
	if err == nil {
		err = h.checkOpen(peer)
	} else if !errors.As(err, new(*codec.Error)) {
		return nil, err
	}
	if err == nil {
		id := client.WithClientID(peer.ContainerID)
		if slices.Contains(peer.DesiredCapabilities, soleConnection) {
			id = client.WithSoleClientID(peer.ContainerID)
		}
		conn, err = h.connect(ctx, peer.Hostname, client.WithApplication(peer.ContainerID), id)
	}
	if err != nil {
		answer.Properties = append(answer.Properties, codec.Entry{Key: codec.Symbol("amqp:connection-establishment-failed"), Value: true})
		refusal := &codec.Close{Error: describe(err, codec.MinMaxFrameSize)}
		return nil, cmp.Or(h.write(codec.AppendFrame(codec.AppendFrame(nil, 0, answer), 0, refusal)), err)
	}
	c := newConnection(ctx, h, peer, conn)
	answer.ContainerID = c.qmgr
	c.send(0, answer)
	return c, nil
}

func (h *handshake) checkOpen(peer *codec.Open) error {
	switch idle := time.Duration(peer.IdleTimeout) * time.Millisecond; {
	case h.Barred != nil:
		return codec.Errorf(codec.UnauthorizedAccess, "%v", h.Barred)
	case peer.MaxFrameSize < codec.MinMaxFrameSize:
		return codec.Errorf(codec.InvalidField, "max-frame-size is %d, and must be at least %d", peer.MaxFrameSize, codec.MinMaxFrameSize)
	case idle > 0 && idle < minPeerIdleTimeout:
		return codec.Errorf(codec.InvalidField, "idle-time-out is %v, and must be at least %v", idle, minPeerIdleTimeout)
	}
	return nil
}

// connect logs in where a hostname of the form qmgr:NAME or qmgr:NAME:CHANNEL says. Any
// other is just the name of this host.
func (h *handshake) connect(ctx context.Context, hostname string, opts ...client.ConnectOption) (*client.Conn, error) {
	for _, name := range []string{h.hostname, hostname} {
		if place, ok := strings.CutPrefix(name, "qmgr:"); ok {
			qmgr, channel, _ := strings.Cut(place, ":")
			opts = append(opts, client.WithQueueManager(qmgr), client.WithChannel(channel))
		}
	}
	return h.Inlet.Connect(ctx, h.Origin, append(opts, client.WithUser(h.user), client.WithPassword(h.password))...)
}
