// Package wire is the framing of raftmq's native protocol.
//
// A client sends Magic and a Hello, and the node answers with a Greeting. Then
// comes either a Login and a Call, answered by Items and an End, or a Connect, after which
// Requests go in and Replies come out until the socket closes.
//
// A frame is its payload's length (4 bytes, big-endian), its Type (1 byte) and
// the payload. Every reader has a limit, and no input makes a decoder panic.
package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"raftmq/commands"
)

const (
	// Magic begins every client's socket. Its first byte is not text, as HTTP's,
	// AMQP's and IBM's are, nor a TLS record type, so all can share a port.
	Magic = "\x89RMQ"
	// Version is the protocol that this build speaks.
	Version = 1
)

// Limits on a frame's payload.
const (
	// MaxHandshakeBytes is all that a stranger can make either side read.
	MaxHandshakeBytes = 4 << 10
	// MaxRequestBytes holds one command's body, with its properties.
	MaxRequestBytes = 2 * commands.MaxBodyBytes
	// MaxReplyBytes holds a page of messages that all have the most properties.
	// Bodies travel apart.
	MaxReplyBytes = 2 * commands.MaxPage * commands.MaxPropertiesBytes
)

const (
	// BufferBytes is how much of a socket's traffic one system call may carry.
	BufferBytes = 64 << 10
	// A socket's buffers stay this small until they fill, so that thousands of
	// quiet ones cost little.
	firstBufferBytes = 4 << 10
)

const headerBytes = 5

// Type says what a frame holds. The numbers are never reused.
type Type uint8

// The types of frame.
const (
	TypeHello    Type = 1
	TypeGreeting Type = 2
	TypeConnect  Type = 3
	TypeRequest  Type = 4  // commands.AppendRequest
	TypeReply    Type = 5  // commands.AppendReply; the bodies of its messages follow, in order
	TypeBody     Type = 6  // the next piece of a body
	TypeDamaged  Type = 7  // text, in place of the rest of a body: why it cannot be read
	TypePing     Type = 8  // empty
	TypePong     Type = 9  // empty
	TypeFault    Type = 10 // why the node is closing the socket
	TypeHangUp   Type = 11 // empty, from a relay to the leader: the client itself closed its socket
	TypeCall     Type = 12
	TypeItem     Type = 13 // JSON
	TypeEnd      Type = 14
	TypeLogin    Type = 15
)

// ErrProtocol marks bytes that break the protocol, as opposed to a socket that
// failed.
var ErrProtocol = errors.New("protocol error")

// Violation returns an ErrProtocol with its cause.
func Violation(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrProtocol, fmt.Errorf(format, args...))
}

// Unexpected is the error for a frame that is out of place.
func Unexpected(t Type) error { return Violation("a frame of type %d is out of place", t) }

// Reader reads frames.
type Reader struct {
	source source
	in     *bufio.Reader
	large  []byte // for frames that do not fit in's buffer
}

// NewReader returns a Reader that buffers r.
func NewReader(r io.Reader) *Reader {
	reader := &Reader{source: source{Reader: r}}
	reader.in = bufio.NewReaderSize(&reader.source, firstBufferBytes)
	return reader
}

// OnRead has heard called whenever bytes arrive, so that a long frame on a slow
// network is not mistaken for silence.
func (r *Reader) OnRead(heard func()) { r.source.heard = heard }

type source struct {
	io.Reader
	heard  func()
	filled bool // a read has taken all the room that it was given
}

func (s *source) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	s.filled = s.filled || n == len(p)
	if n > 0 && s.heard != nil {
		s.heard()
	}
	return n, err
}

// Next returns the next frame, whose payload is valid until the next call.
func (r *Reader) Next(limit int) (Type, []byte, error) {
	header, err := r.take(headerBytes)
	if err != nil {
		return 0, nil, err
	}
	length, t := binary.BigEndian.Uint32(header), Type(header[4])
	if int64(length) > int64(limit) {
		return 0, nil, Violation("a frame has %d bytes, and the limit is %d", length, limit)
	}
	payload, err := r.take(int(length))
	return t, payload, err
}

func (r *Reader) take(n int) ([]byte, error) {
	if r.in.Size() < BufferBytes && (r.source.filled || n > r.in.Size()) {
		// The small buffer gives up what it holds, and longer reads then pass it by.
		r.in = bufio.NewReaderSize(r.in, BufferBytes)
	}
	if n <= r.in.Size() {
		data, err := r.in.Peek(n)
		if err != nil {
			return nil, err
		}
		_, err = r.in.Discard(n)
		return data, err
	}
	data := slices.Grow(r.large[:0], n)[:n]
	if n <= MaxRequestBytes {
		r.large = data
	}
	_, err := io.ReadFull(r.in, data)
	return data, err
}

// Await returns once a frame has begun to arrive.
func (r *Reader) Await() error {
	_, err := r.in.Peek(1)
	return err
}

// Ready reports whether Next can return without waiting for the socket.
func (r *Reader) Ready() bool {
	buffered := r.in.Buffered() - headerBytes
	if buffered < 0 {
		return false
	}
	header, err := r.in.Peek(headerBytes)
	return err == nil && int64(binary.BigEndian.Uint32(header)) <= int64(buffered)
}

// Writer gathers frames until Flush, or until its buffer is full. After an
// error it does nothing, and every call returns that error.
type Writer struct {
	sink io.Writer
	out  *bufio.Writer
}

// NewWriter returns a Writer that buffers w.
func NewWriter(w io.Writer) *Writer { return &Writer{w, bufio.NewWriterSize(w, firstBufferBytes)} }

// Write adds bytes that are framed already.
func (w *Writer) Write(p []byte) (int, error) {
	if len(p) > w.out.Available() && w.out.Size() < BufferBytes {
		if err := w.out.Flush(); err != nil {
			return 0, err
		}
		w.out = bufio.NewWriterSize(w.sink, BufferBytes)
	}
	return w.out.Write(p)
}

// AvailableBuffer returns an empty slice to append to, and then pass to Write.
func (w *Writer) AvailableBuffer() []byte { return w.out.AvailableBuffer() }

// Flush sends what has gathered.
func (w *Writer) Flush() error { return w.out.Flush() }

// Frame writes one frame.
func (w *Writer) Frame(t Type, payload []byte) error {
	if _, err := w.Write(appendHeader(w.AvailableBuffer(), t, len(payload))); err != nil {
		return err
	}
	_, err := w.Write(payload)
	return err
}

// Reply writes a reply. The caller writes its bodies next.
func (w *Writer) Reply(reply *commands.Reply) error {
	frame := commands.AppendReply(appendHeader(w.AvailableBuffer(), TypeReply, 0), reply)
	setLength(frame, 0)
	_, err := w.Write(frame)
	return err
}

// AppendRequest appends a request's frame, all but the last bytes of its body,
// of which the caller will send that many more.
func AppendRequest(dst []byte, e *commands.Envelope, more int) []byte {
	start := len(dst)
	dst = commands.AppendRequest(appendHeader(dst, TypeRequest, 0), e)
	setLength(dst[start:], more)
	return dst
}

func appendHeader(dst []byte, t Type, length int) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(length)), byte(t))
}

func setLength(frame []byte, more int) {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-headerBytes+more))
}
