package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
)

// ProtocolHeader begins each layer of a connection.
type ProtocolHeader [8]byte

// The headers of AMQP 1.0.
var (
	HeaderAMQP = ProtocolHeader{'A', 'M', 'Q', 'P', 0, 1, 0, 0}
	HeaderSASL = ProtocolHeader{'A', 'M', 'Q', 'P', 3, 1, 0, 0}
)

// MinMaxFrameSize is the frame size that every peer must accept.
const MinMaxFrameSize = 512

const frameHead = 8

// FrameType says which layer a frame belongs to.
type FrameType uint8

// The frame types.
const (
	FrameAMQP FrameType = iota
	FrameSASL
)

func frameTypeOf(p Performative) FrameType {
	if p.descriptor() >= DescSASLMechanisms {
		return FrameSASL
	}
	return FrameAMQP
}

// Frame is a frame that was read. It owns its memory, and may be kept.
type Frame struct {
	Type    FrameType
	Channel uint16
	Body    Performative // nil in a heartbeat
	Payload []byte       // of a transfer
}

// Reader reads protocol headers and frames.
type Reader struct {
	// MaxFrameSize may be changed between reads.
	MaxFrameSize uint32
	in           *bufio.Reader
}

// NewReader reads ahead from r, in r's own buffer if it is a bufio.Reader.
func NewReader(r io.Reader, maxFrameSize uint32) *Reader {
	return &Reader{maxFrameSize, bufio.NewReader(r)}
}

// Buffered is how many bytes have been read ahead.
func (r *Reader) Buffered() int { return r.in.Buffered() }

// ReadHeader reads eight bytes, whatever they are.
func (r *Reader) ReadHeader() (h ProtocolHeader, err error) {
	_, err = io.ReadFull(r.in, h[:])
	return h, err
}

// ReadFrame returns an *Error for a bad frame, and otherwise the stream's
// error, which is io.EOF only between frames.
func (r *Reader) ReadFrame() (Frame, error) {
	head, err := r.in.Peek(frameHead)
	if err != nil {
		if len(head) > 0 && errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return Frame{}, err
	}
	size, offset := binary.BigEndian.Uint32(head), 4*uint32(head[4])
	frame := Frame{Type: FrameType(head[5]), Channel: binary.BigEndian.Uint16(head[6:])}
	switch {
	case size > r.MaxFrameSize:
		return Frame{}, Errorf(FramingError, "a frame of %d bytes is over the limit of %d", size, r.MaxFrameSize)
	case offset < frameHead || offset > size:
		return Frame{}, Errorf(FramingError, "a frame of %d bytes has its body at byte %d", size, offset)
	case frame.Type > FrameSASL:
		return Frame{}, Errorf(FramingError, "frame type %d is not known", frame.Type)
	}
	whole := make([]byte, size)
	if _, err := io.ReadFull(r.in, whole); err != nil {
		return Frame{}, err
	}
	if offset == size {
		return frame, nil
	}
	return frame.withBody(whole[offset:])
}

func (f Frame) withBody(body []byte) (Frame, error) {
	d := newDecoder(body)
	c := d.composite()
	if d.err != nil {
		return Frame{}, d.err
	}
	p, ok := c.(Performative)
	if !ok || frameTypeOf(p) != f.Type {
		return Frame{}, Errorf(FramingError, "%v cannot be the body of a frame of type %d", c.descriptor(), f.Type)
	}
	f.Body = p
	if p.descriptor() == DescTransfer {
		f.Payload = d.rest
	} else if len(d.rest) > 0 {
		return Frame{}, Errorf(FramingError, "%d bytes follow %v", len(d.rest), p.descriptor())
	}
	return f, nil
}

// AppendHeartbeat appends an empty frame.
func AppendHeartbeat(dst []byte) []byte { return append(dst, 0, 0, 0, frameHead, frameHead/4, 0, 0, 0) }

// AppendFrame appends an AMQP or SASL frame, as p requires, of whatever size p
// needs. Transfers with a payload go through AppendTransfer.
func AppendFrame(dst []byte, channel uint16, p Performative) []byte {
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0, frameHead/4, byte(frameTypeOf(p)), byte(channel>>8), byte(channel))
	return sealFrame(AppendComposite(dst, p), start)
}

func sealFrame(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

// AppendTransfer appends one frame with as much of payload as maxFrameSize
// allows, sets t.More, and returns what is left for the next frame. t itself
// must fit with room to spare, as it does in MinMaxFrameSize.
func AppendTransfer(dst []byte, channel uint16, t *Transfer, payload []byte, maxFrameSize uint32) (out, rest []byte) {
	start := len(dst)
	room := func() int64 { return int64(maxFrameSize) - int64(len(dst)-start) }
	t.More = false
	dst = AppendFrame(dst, channel, t)
	if int64(len(payload)) > room() {
		t.More = true
		dst = AppendFrame(dst[:start], channel, t)
		payload, rest = payload[:room()], payload[room():]
	}
	return sealFrame(append(dst, payload...), start), rest
}
