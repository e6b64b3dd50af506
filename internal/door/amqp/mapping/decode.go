package mapping

import (
	"time"

	"raftmq/commands"
	"raftmq/internal/amqpid"
	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

// Decode reads a whole message. The body points into payload, and an error is
// a *codec.Error.
func Decode(payload []byte) (*mq.Message, Route, error) {
	sections, err := codec.ParseMessage(payload)
	if err != nil {
		return nil, Route{}, err
	}
	m := &mq.Message{ApplOriginData: amqpid.Origin}
	takeHeader(m, sections.Header)
	takeBody(m, &sections)
	annotations, err := takeAnnotations(m, &sections)
	if err != nil {
		return nil, Route{}, err
	}
	if err := takeApplicationProperties(m, sections.ApplicationProperties); err != nil {
		return nil, Route{}, err
	}
	route := Route{Kind: kindOf(annotations.Get(destinationAnnotation)), DeliveryTime: deliveryTime(annotations)}
	if p := sections.Properties; p != nil {
		route.To = p.To
		takeFields(m, *p, kindOf(annotations.Get(replyToAnnotation)))
		if m.Expiry == 0 && p.AbsoluteExpiryTime.Value > 0 {
			m.Expiry = lifetime(p.AbsoluteExpiryTime.Value)
		}
	}
	return m, route, nil
}

func takeHeader(m *mq.Message, h *codec.Header) {
	if h == nil {
		h = &codec.Header{}
	}
	m.Persistence = mq.NotPersistent
	if h.Durable {
		m.Persistence = mq.Persistent
	}
	level := int(h.Priority.Or(defaultPriority))
	m.Priority = mq.PriorityOf(min(level, mq.MaxPriority))
	if level > mq.MaxPriority {
		set(m, priorityProperty, level)
	}
	if h.FirstAcquirer {
		set(m, firstAcquirerProperty, true)
	}
	m.Expiry = time.Duration(h.TTL.Value) * time.Millisecond
}

// lifetime is never zero, which is for ever, for a time that has passed. One
// that is too far off for the broker is for ever, so that nothing goes early.
func lifetime(until codec.Timestamp) time.Duration {
	left := int64(until) - time.Now().UnixMilli()
	if left > commands.MaxWait.Milliseconds() {
		return 0
	}
	return time.Duration(max(left, 1)) * time.Millisecond
}

func takeBody(m *mq.Message, sections *codec.Message) {
	if text, ok := sections.Text(); ok {
		m.Body, m.Format = text, mq.FormatString
	} else if data, ok := sections.Data(); ok {
		m.Body = data
	} else if data, ok := sections.Binary(); ok {
		// This is how Proton and rhea send bytes unless told otherwise.
		m.Body = data
		set(m, binaryValueProperty, true)
	} else {
		m.Body, m.Format = sections.Body, FormatAMQP
	}
}
