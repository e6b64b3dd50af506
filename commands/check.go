package commands

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"raftmq/internal/attr"
	"raftmq/internal/selector"
	"raftmq/internal/topic"
	"raftmq/mq"
)

// MaxWait bounds an expiry or a wait, so that adding it to a clock cannot
// overflow. It is IBM's highest expiry, a little over three years.
const MaxWait = 999_999_999 * 100 * time.Millisecond

// Check refuses a client's command that is out of range whatever the state.
// The door calls it before logging, and a client may call it before sending.
func Check(cmd Command) *Refusal {
	switch cmd := cmd.(type) {
	case *Open:
		if len(cmd.DynamicName) > attr.MaxNameLength {
			return Refusef(mq.DynamicQueueNameError, "%.64q cannot name a dynamic queue: give %s", cmd.DynamicName, attr.NameRule)
		}
		return cmp.Or(checkTarget(cmd.Name, cmd.Topic), checkOptionalName("queue manager", cmd.QMgr))
	case *Put:
		if cmd.Handle == 0 || cmd.Queue != "" || !cmd.Topic.IsZero() {
			if refusal := checkTarget(cmd.Queue, cmd.Topic); refusal != nil {
				return refusal
			}
		}
		if cmd.SetContext {
			if refusal := checkContext(&cmd.Message); refusal != nil {
				return refusal
			}
		}
		return cmp.Or(checkOptionalName("queue manager", cmd.QMgr), checkKey(cmd.Key), checkMessage(&cmd.Message))
	case *Commit:
		return checkKey(cmd.Key)
	case *Get:
		return cmp.Or(checkWait(cmd.Wait), checkSelector(cmd.Match.Selector))
	case *Consume:
		return cmp.Or(checkWait(cmd.Idle), checkSelector(cmd.Match.Selector))
	case *Browse:
		return checkSelector(cmd.Match.Selector)
	case *Move:
		return cmp.Or(checkName("queue", cmd.From), checkOptionalName("queue", cmd.To), checkSelector(cmd.Match.Selector))
	case *Transfer:
		return checkTransfer(&cmd.Message)
	case *CreateQueueManager:
		return checkName("queue manager", cmd.Name)
	case *DeleteQueueManager:
		return checkName("queue manager", cmd.Name)
	case *OpenSender:
		return checkName("channel", cmd.Channel)
	case *OpenReceiver:
		return cmp.Or(checkName("channel", cmd.Channel), checkName("queue manager", cmd.From))
	case *Report:
		return checkProblem(cmd.Problem)
	case *Pinged:
		return cmp.Or(checkName("channel", cmd.Channel), checkProblem(cmd.Problem))
	case *ChangeUser:
		return checkChangeUser(cmd)
	case *Subscribe:
		return checkSubscribe(cmd)
	case *Settle:
		if cmd.As > Reject || cmd.As != Accept && cmd.UOW != 0 {
			return Refusef(mq.OptionsError, "a delivery is accepted, failed, released or rejected, and only accepted in a unit of work")
		}
	case *Stage:
		return Check(&MQSC{Text: cmd.Text})
	case *OfferScript:
		return checkOffer(cmd)
	case *MQSC:
		if size := max(len(cmd.Text), len(cmd.After)); size > MaxMQSCBytes {
			return Refusef(mq.SyntaxError, "the command has %d bytes, and the limit is %d", size, MaxMQSCBytes)
		}
	}
	return nil
}

func checkName(what, name string) *Refusal {
	if !attr.ValidName(name) {
		return Refusef(mq.ObjectNameError, "%.64q cannot name a %s: give %s", name, what, attr.NameRule)
	}
	return nil
}

func checkOptionalName(what, name string) *Refusal {
	if name == "" {
		return nil
	}
	return checkName(what, name)
}

func checkTarget(queue string, t Topic) *Refusal {
	switch {
	case t.IsZero():
		return checkName("queue", queue)
	case queue != "":
		return Refusef(mq.OptionsError, "name a queue or a topic, not both")
	}
	return checkTopic(t)
}

func checkTopic(t Topic) *Refusal {
	if err := topic.Check(t.String); err != nil && t.String != "" {
		return Refusef(mq.TopicStringError, "%.64q cannot be a topic string: %v", t.String, err)
	}
	return checkOptionalName("topic object", t.Object)
}

func checkSubscribe(cmd *Subscribe) *Refusal {
	switch length := len(cmd.ClientID) + len(cmd.Name); {
	case length >= attr.MaxLongText:
		return Refusef(mq.SubscriptionNameError, "the client id and name have %d bytes, and must have fewer than %d", length, attr.MaxLongText)
	case cmd.Expiry < 0 || cmd.Expiry > MaxWait:
		return Refusef(mq.ExpiryError, "an expiry of %v is not from 0 (never) to %v", cmd.Expiry, MaxWait)
	}
	return cmp.Or(checkTopic(cmd.Topic), checkOptionalName("queue", cmd.Destination), checkSelector(cmd.Selector))
}

func checkSelector(text string) *Refusal {
	if text == "" {
		return nil
	}
	if _, err := selector.Parse(text); err != nil {
		return Refusef(mq.SelectorSyntaxError, "the selector %.64q is not valid: %v", text, err)
	}
	return nil
}

// checkTransfer bounds the fields that only a channel may set.
func checkTransfer(m *mq.Message) *Refusal {
	if m.Transmission == nil {
		return Refusef(mq.TransmissionHeaderError, "the message has no transmission header")
	}
	return cmp.Or(checkContext(m), checkMessage(m))
}

func checkContext(m *mq.Message) *Refusal {
	names := []string{m.UserIdentifier, m.PutApplName}
	if m.Transmission != nil {
		names = append(names, m.Transmission.Queue, m.Transmission.QueueManager)
	}
	if m.DeadLetter != nil {
		names = append(names, m.DeadLetter.Queue, m.DeadLetter.QueueManager)
	}
	if slices.ContainsFunc(names, func(name string) bool { return len(name) > MaxIdentityBytes }) {
		return Refusef(mq.DescriptorError, "a name in the message's descriptor has more than %d bytes", MaxIdentityBytes)
	}
	return checkTopic(Topic{String: m.Topic})
}

func checkProblem(p Problem) *Refusal {
	if len(p.Text) > MaxProblemBytes {
		return Refusef(mq.OptionsError, "the problem's text has %d bytes, and the limit is %d", len(p.Text), MaxProblemBytes)
	}
	return nil
}

func checkKey(key string) *Refusal {
	if len(key) > MaxKeyBytes {
		return Refusef(mq.OptionsError, "the idempotency key has %d bytes, and the limit is %d", len(key), MaxKeyBytes)
	}
	return nil
}

func checkWait(wait time.Duration) *Refusal {
	if wait != Forever && (wait < 0 || wait > MaxWait) {
		return Refusef(mq.WaitIntervalError, "a wait of %v is not from 0 to %v", wait, MaxWait)
	}
	return nil
}

func checkMessage(m *mq.Message) *Refusal {
	switch level := m.Priority.Level(); {
	case level < 0 || level > mq.MaxPriority:
		return Refusef(mq.PriorityError, "priority %d is not from 0 to %d", level, mq.MaxPriority)
	case m.Persistence > mq.Persistent:
		return Refusef(mq.PersistenceError, "%d is not a kind of persistence", m.Persistence)
	case m.Expiry < 0 || m.Expiry > MaxWait:
		return Refusef(mq.ExpiryError, "an expiry of %v is not from 0 (never) to %v", m.Expiry, MaxWait)
	case m.Type == mq.Request && m.ReplyToQ == "":
		return Refusef(mq.MissingReplyToQueue, "a request needs a ReplyToQ")
	}
	for _, field := range [...]struct {
		name, value string
		limit       int
	}{
		{"Format", m.Format, 8},
		{"ReplyToQ", m.ReplyToQ, attr.MaxNameLength},
		{"ReplyToQMgr", m.ReplyToQMgr, attr.MaxNameLength},
		{"ApplIdentityData", m.ApplIdentityData, 32},
		{"ApplOriginData", m.ApplOriginData, 4},
	} {
		if len(field.value) > field.limit {
			return Refusef(mq.DescriptorError, "%s has %d bytes, and the limit is %d", field.name, len(field.value), field.limit)
		}
	}
	return checkProperties(m.Properties)
}

// PropertiesBytes is the size that MaxPropertiesBytes limits.
func PropertiesBytes(properties mq.Properties) (size int) {
	const numberBytes = 8
	for name, value := range properties {
		size += len(name) + max(numberBytes, len(propertyOf(name, value).text))
	}
	return size
}

func checkProperties(properties mq.Properties) *Refusal {
	for name := range properties {
		if name == "" || len(name) > maxPropertyNameBytes {
			return Refusef(mq.PropertyNameError, "a property's name must have 1 to %d bytes", maxPropertyNameBytes)
		}
	}
	if size := PropertiesBytes(properties); len(properties) > MaxProperties || size > MaxPropertiesBytes {
		return Refusef(mq.PropertiesTooBig, "the message has %d properties of %d bytes in all, and the limits are %d and %d",
			len(properties), size, MaxProperties, MaxPropertiesBytes)
	}
	return nil
}

// Refusef returns a refusal that was made outside the state machine, and so
// has its sentence already.
func Refusef(reason mq.Reason, format string, args ...any) *Refusal {
	return &Refusal{Reason: reason, Text: fmt.Sprintf(format, args...)}
}
