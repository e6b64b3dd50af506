package amqp

import (
	"cmp"
	"maps"
	"slices"

	"raftmq/internal/door/amqp/codec"
)

// session numbers its transfers, and keeps within its client's window.
type session struct {
	conn      *connection
	channel   uint16
	handleMax uint32
	// links are by handle, which is the same in both directions. One that the door has
	// ended is nil until the client detaches it too.
	links map[uint32]endpoint

	nextIncoming uint32 // these two count transfer frames
	nextOutgoing uint32
	window       uint32 // how many more the client takes

	nextDelivery uint32
	unsettled    map[uint32]*delivery
	midway       *consumer   // has sent part of a message, and the others wait for the rest
	stalled      []*consumer // wait for that, for the window, or for maxSendingBytes
}

func (c *connection) begin(channel uint16, begin *codec.Begin) error {
	switch {
	case channel >= maxSessions:
		return codec.Errorf(codec.FramingError, "channel %d is beyond the limit of %d sessions", channel, maxSessions)
	case c.sessions[channel] != nil || begin.RemoteChannel.Set:
		return codec.Errorf(codec.IllegalState, "channel %d has a session already, or its begin answers none", channel)
	}
	s := &session{
		conn: c, channel: channel, handleMax: min(begin.HandleMax, maxLinks-1), links: map[uint32]endpoint{},
		nextIncoming: begin.NextOutgoingID, window: begin.IncomingWindow, unsettled: map[uint32]*delivery{},
	}
	c.sessions[channel] = s
	s.send(&codec.Begin{RemoteChannel: codec.Some(channel), IncomingWindow: sessionWindow, OutgoingWindow: sessionWindow, HandleMax: s.handleMax})
	return nil
}

func (s *session) send(body codec.Performative) { s.conn.send(s.channel, body) }

// sendFlow fills in the session's part.
func (s *session) sendFlow(flow *codec.Flow) {
	flow.NextIncomingID, flow.IncomingWindow = codec.Some(s.nextIncoming), sessionWindow
	flow.NextOutgoingID, flow.OutgoingWindow = s.nextOutgoing, sessionWindow
	s.send(flow)
}

// remaining is what is left of an allowance that the client gave when it had seen that
// many of those sent. The counts wrap around.
func remaining(allowance, seen, sent uint32) uint32 { return allowance - min(allowance, sent-seen) }

func (s *session) flow(flow *codec.Flow) error {
	s.window = remaining(flow.IncomingWindow, flow.NextIncomingID.Or(0), s.nextOutgoing)
	s.resume()
	if !flow.Handle.Set {
		if flow.Echo {
			s.sendFlow(new(codec.Flow))
		}
		return nil
	}
	l, err := s.link(flow.Handle.Value)
	if l != nil {
		l.flow(flow)
	}
	return err
}

func (s *session) resume() {
	for _, l := range s.stalled {
		l.waiting = false
		l.takeTurn()
	}
	s.stalled = nil
}

func (s *session) transfer(t *codec.Transfer, payload []byte) error {
	s.nextIncoming++
	l, err := s.link(t.Handle)
	if l == nil {
		s.conn.doom(t.State, codec.Errorf(codec.IllegalState, "one of its messages came on a link that had been detached"))
		return err
	}
	p, ok := l.(*producer)
	if !ok {
		return codec.Errorf(codec.IllegalState, "a transfer came on handle %d, which receives", t.Handle)
	}
	return p.transfer(t, payload)
}

// link returns neither a link nor an error for a frame that has crossed the door's detach.
func (s *session) link(handle uint32) (endpoint, error) {
	l, attached := s.links[handle]
	if !attached {
		return nil, codec.Errorf(codec.UnattachedHandle, "handle %d is not attached", handle)
	}
	return l, nil
}

func (s *session) end() {
	delete(s.conn.sessions, s.channel)
	if err := s.endLinks(); !s.conn.lost() {
		s.send(&codec.End{Error: s.conn.describe(err)})
	}
}

func (s *session) endLinks() (err error) {
	for _, handle := range slices.Sorted(maps.Keys(s.links)) {
		err = cmp.Or(err, s.endLink(handle, false))
	}
	return err
}
