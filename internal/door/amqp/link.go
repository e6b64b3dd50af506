package amqp

import (
	"raftmq/internal/door/amqp/codec"
)

// endpoint is the door's end of a link: a *producer or a *consumer, as its client is.
type endpoint interface {
	flow(*codec.Flow)
	// end gives up all that it has. With closed, a durable subscription goes too. An
	// error is for the client to hear.
	end(closed bool) error
}

// link is what every endpoint has.
type link struct {
	conn    *connection
	session *session
	handle  uint32
	ended   bool
	// As AMQP defines them. They wrap around.
	deliveryCount, credit uint32
}

// attach answers with the terminus that it has opened. A refusal answers with none,
// and then detaches with the cause.
func (s *session) attach(attach *codec.Attach) error {
	if _, taken := s.links[attach.Handle]; taken {
		return codec.Errorf(codec.HandleInUse, "handle %d is attached already", attach.Handle)
	}
	if attach.Handle > s.handleMax {
		return codec.Errorf(codec.FramingError, "handle %d is beyond the session's handle-max, %d", attach.Handle, s.handleMax)
	}
	answer := &codec.Attach{
		Name: attach.Name, Handle: attach.Handle, Role: !attach.Role,
		SenderSettleMode: attach.SenderSettleMode, ReceiverSettleMode: attach.ReceiverSettleMode,
	}
	open := openProducer
	if attach.Role == codec.Receiver {
		open, answer.Target, answer.InitialDeliveryCount = openConsumer, attach.Target, codec.Some[uint32](0)
	} else {
		answer.Source = attach.Source
	}
	var l endpoint
	var err error
	if s.conn.links == maxLinks {
		err = codec.Errorf(codec.ResourceLimitExceeded, "a connection may have %d links", maxLinks)
	} else if l, err = open(link{conn: s.conn, session: s, handle: attach.Handle}, attach, answer); err != nil && s.conn.lost() {
		return nil
	}
	s.links[attach.Handle] = l
	s.send(answer)
	if err != nil {
		s.send(&codec.Detach{Handle: attach.Handle, Closed: true, Error: s.conn.describe(err)})
		return nil
	}
	s.conn.links++
	if p, ok := l.(*producer); ok {
		p.replenish()
	}
	return nil
}

func (s *session) detach(detach *codec.Detach) error {
	l, err := s.link(detach.Handle)
	if l != nil {
		s.detachLink(detach.Handle, detach.Closed, nil)
	}
	delete(s.links, detach.Handle)
	return err
}

// detachLink ends a link, and says so once its outcomes so far are committed.
func (s *session) detachLink(handle uint32, closed bool, cause error) {
	// A fault of the link's is no reason to remove its subscription.
	refused := s.endLink(handle, closed && cause == nil)
	if cause == nil {
		cause = refused
	}
	if !s.conn.lost() {
		s.send(&codec.Detach{Handle: handle, Closed: closed, Error: s.conn.describe(cause)})
	}
}

func (s *session) endLink(handle uint32, closed bool) error {
	l := s.links[handle]
	if l == nil {
		return nil
	}
	s.links[handle] = nil
	s.conn.links--
	return l.end(closed)
}

// abandon is the door's own detach.
func (l *link) abandon(cause error) {
	if l.session.links[l.handle] != nil && !l.ended {
		l.session.detachLink(l.handle, true, cause)
	}
}

func (l *link) sendFlow(drain bool) {
	l.session.sendFlow(&codec.Flow{
		Handle: codec.Some(l.handle), DeliveryCount: codec.Some(l.deliveryCount), LinkCredit: codec.Some(l.credit), Drain: drain,
	})
}
