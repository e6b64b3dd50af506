package amqp_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

// frameOf returns a frame on channel 0, with whatever follows its performative.
func frameOf(body codec.Performative, rest []byte) []byte {
	return rawFrame(append(codec.AppendComposite(nil, body), rest...))
}

func rawFrame(body []byte) []byte {
	return slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(8+len(body))), []byte{2, 0, 0, 0}, body)
}

func TestAnOlderProtocolIsToldWhichIsSpoken(t *testing.T) {
	p := newRig(t, "").dial()
	p.exchange(codec.ProtocolHeader{'A', 'M', 'Q', 'P', 0, 0, 9, 1}, codec.HeaderSASL)
	_, err := p.frames.ReadFrame()
	p.equal(err, io.EOF)
}

func TestABadFrameClosesItsConnection(t *testing.T) {
	r := newRig(t, "")
	var deep codec.Value
	for range 10 * codec.MaxDepth {
		deep = codec.List{deep}
	}
	for _, test := range []struct {
		frame     []byte
		condition codec.Symbol
	}{
		{[]byte{0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0}, codec.FramingError},
		{rawFrame(make([]byte, 1<<20)), codec.FramingError},
		{rawFrame([]byte{0, 0x53, 0x13, 0xd0, 0xff, 0xff, 0xff, 0xff}), codec.DecodeError},
		{frameOf(&codec.Flow{Properties: codec.Map{{Key: codec.Symbol("deep"), Value: deep}}}, nil), codec.DecodeError},
		{frameOf(&codec.Open{ContainerID: "again"}, nil), codec.IllegalState},
		{frameOf(new(codec.Begin), nil), codec.IllegalState},
		{codec.AppendFrame(nil, 256, new(codec.Begin)), codec.FramingError},
		{codec.AppendFrame(nil, 1, new(codec.End)), codec.IllegalState},
		{frameOf(&codec.Attach{Name: "taken"}, nil), codec.HandleInUse},
		{frameOf(&codec.Attach{Name: "high", Handle: 1024}, nil), codec.FramingError},
		{frameOf(&codec.Detach{Handle: 9}, nil), codec.UnattachedHandle},
		{frameOf(&codec.Transfer{DeliveryID: codec.Some[uint32](0)}, nil), codec.IllegalState},
	} {
		p := r.connect()
		p.consumer(r.queue)
		p.write(test.frame)
		r.refused(next[*codec.Close](p).Error, test.condition, 0)
		p.socket.Close()
	}
}

func TestABadMessageIsRejectedAlone(t *testing.T) {
	r := newRig(t, "MAXMSGL(100)")
	p := r.connect()
	link := p.producer(r.queue)
	later := codec.AppendValue(codec.AppendDescriptor(nil, codec.DescMessageAnnotations), codec.Map{{Key: codec.Symbol("x-opt-delivery-time"), Value: int64(1 << 45)}})
	r.refused(rejection(p.put(link, nil, []byte("not sections"))), codec.DecodeError, 0)
	r.refused(rejection(p.put(link, nil, append(later, text("later")...))), codec.NotImplemented, 0)
	r.refused(rejection(p.put(link, nil, text(string(make([]byte, 101))))), codec.MessageSizeExceeded, mq.MessageTooBigForQueue)
	r.equal(p.put(link, nil, text("1")), accepted)
	r.holds(r.queue, "1")
}

func TestAnEndlessMessageLosesItsLink(t *testing.T) {
	r := newRig(t, "")
	p := r.connect()
	part := frameOf(&codec.Transfer{Handle: p.producer(r.queue), DeliveryID: codec.Some[uint32](0), More: true}, make([]byte, 128<<10))
	for range 102 * 8 {
		p.write(part)
	}
	r.refused(next[*codec.Detach](p).Error, codec.MessageSizeExceeded, 0)
	p.close()
}

func TestALinkBeyondTheLimitIsRefusedAlone(t *testing.T) {
	p := newRig(t, "").connect()
	for range 1024 {
		p.producer("")
	}
	p.write(codec.AppendFrame(codec.AppendFrame(nil, 1, new(codec.Begin)), 1, &codec.Attach{Name: "one more"}))
	next[*codec.Begin](p)
	next[*codec.Attach](p)
	p.refused(next[*codec.Detach](p).Error, codec.ResourceLimitExceeded, 0)
	p.close()
}

// Whatever a client says, short of an outcome that removes a message, the queue keeps them all.
func TestRandomFramesLoseNothing(t *testing.T) {
	r := newRig(t, "")
	r.fill("1", "2", "3", "4", "5")
	output := r.define("MAXDEPTH(20)")
	for seed := range uint64(40) {
		p, random := r.connect(), rand.New(rand.NewPCG(seed, 0))
		p.credit(p.consumer(r.queue), 0, 3, false)
		next[*codec.Transfer](p)
		s := &randomClient{Rand: random, input: r.queue, output: output, roles: map[uint32]codec.Role{0: codec.Receiver}}
		var frames bytes.Buffer
		for range 150 {
			frames.Write(s.next())
		}
		p.write(append(frames.Bytes(), frameOf(new(codec.Close), nil)...))
		var last *codec.Close
		for last == nil {
			last, _ = p.frame().Body.(*codec.Close)
		}
		if last.Error != nil && last.Error.Condition == codec.UnattachedHandle {
			t.Fatalf("seed %d ended early: %v", seed, last.Error)
		}
		p.socket.Close()
		if got := r.contents(r.queue); len(got) != 5 {
			t.Fatalf("seed %d left %q", seed, got)
		}
	}
}

// randomClient keeps to its handles, since one wrong handle would end the run.
type randomClient struct {
	*rand.Rand
	input, output string
	roles         map[uint32]codec.Role
}

func oneOf[T any](s *randomClient, choices ...T) T { return choices[s.IntN(len(choices))] }

func (s *randomClient) next() []byte {
	handle, txn := s.Uint32N(6), []byte(strconv.Itoa(1+s.IntN(4)))
	count := func() uint32 { return oneOf(s, 0, 1, s.Uint32N(20), s.Uint32()) }
	role, attached := s.roles[handle]
	switch roll := s.IntN(12); {
	case !attached:
		attach := oneOf(s,
			&codec.Attach{Target: &codec.Target{Address: oneOf(s, s.output, "", "MISSING", "topic://random"), Dynamic: roll == 0}},
			&codec.Attach{Coordinator: new(codec.Coordinator)},
			&codec.Attach{Role: codec.Receiver, Source: oneOf(s, nil, &codec.Source{Address: s.input}, &codec.Source{Address: "topic://random"},
				&codec.Source{Address: s.input, DistributionMode: codec.DistributeCopy})})
		attach.Name, attach.Handle, s.roles[handle] = "link", handle, attach.Role
		return frameOf(attach, nil)
	case roll == 0:
		delete(s.roles, handle)
		return frameOf(&codec.Detach{Handle: handle, Closed: s.IntN(2) == 0}, nil)
	case roll < 4:
		outcome := oneOf[codec.Outcome](s, released, &codec.Modified{DeliveryFailed: true, UndeliverableHere: true}, new(codec.Declared))
		state := oneOf[codec.DeliveryState](s, nil, outcome, &codec.TransactionalState{TxnID: txn, Outcome: outcome})
		return frameOf(&codec.Disposition{Role: codec.Receiver, First: count(), Last: codec.Some(count()), Settled: roll == 1, State: state}, nil)
	case role == codec.Receiver || roll == 4:
		return frameOf(&codec.Flow{
			IncomingWindow: count(), Handle: codec.Some(handle), DeliveryCount: codec.Some(count()), LinkCredit: codec.Some(count()), Drain: roll < 7, Echo: roll == 4,
		}, nil)
	default:
		transfer := &codec.Transfer{
			Handle: handle, DeliveryID: codec.Some[uint32](7), Settled: roll == 5, More: roll == 6, Aborted: roll == 7,
			State: oneOf[codec.DeliveryState](s, nil, nil, &codec.TransactionalState{TxnID: txn}),
		}
		return frameOf(transfer, oneOf(s, text("1"), nil, codec.AppendControl(nil, new(codec.Declare)), codec.AppendControl(nil, &codec.Discharge{TxnID: txn, Fail: roll == 8})))
	}
}
