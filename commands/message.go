package commands

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"raftmq/internal/pack"
	"raftmq/mq"
)

// Limits on a message's properties. They are held in memory, unlike its body.
const (
	MaxProperties        = 1024
	maxPropertyNameBytes = 4095 // IBM's
	MaxPropertiesBytes   = 64 << 10
)

// putterFields declares what an application sets. It takes the numbers below 32.
func putterFields(m *mq.Message, c *pack.Codec) {
	pack.Fixed(c, 1, m.MsgID[:])
	pack.Fixed(c, 2, m.CorrelID[:])
	pack.Int(c, 3, &m.Type)
	pack.String(c, 4, &m.Format)
	pack.Record(c, 5, m.Priority.IsSet(), func(c *pack.Codec) {
		level := m.Priority.Level()
		if pack.Int(c, 1, &level); c.Decoding() {
			m.Priority = mq.PriorityOf(level)
		}
	})
	pack.Uint(c, 6, &m.Persistence)
	pack.Int(c, 7, &m.Expiry)
	pack.String(c, 8, &m.ReplyToQ)
	pack.String(c, 9, &m.ReplyToQMgr)
	PackProperties(c, 10, &m.Properties)
	pack.Int(c, 11, &m.Report)
	pack.Int(c, 12, &m.Feedback)
	pack.Int(c, 13, &m.Encoding)
	pack.Int(c, 14, &m.CodedCharSetID)
	pack.Fixed(c, 15, m.GroupID[:])
	pack.Int(c, 16, &m.MsgSeqNumber)
	pack.Int(c, 17, &m.Offset)
	pack.Int(c, 18, &m.MsgFlags)
	pack.Int(c, 19, &m.OriginalLength)
	pack.Fixed(c, 20, m.AccountingToken[:])
	pack.String(c, 21, &m.ApplIdentityData)
	pack.String(c, 22, &m.ApplOriginData)
}

// brokerFields declares what the queue manager sets.
func brokerFields(m *mq.Message, c *pack.Codec) {
	pack.Int(c, 32, &m.BackoutCount)
	pack.String(c, 33, &m.UserIdentifier)
	pack.Int(c, 34, &m.PutApplType)
	pack.String(c, 35, &m.PutApplName)
	timeField(c, 36, &m.PutTime)
	timeField(c, 37, &m.Expires)
	pack.String(c, 38, &m.Topic)
	pack.Bool(c, 39, &m.Retained)
	PackDeadLetter(c, 40, &m.DeadLetter)
	pack.Pointer(c, 41, &m.Transmission, PackTransmission)
}

// contextFields declares those of brokerFields that mq.SetAllContext lets a put set.
func contextFields(m *mq.Message, c *pack.Codec) {
	pack.String(c, 1, &m.UserIdentifier)
	pack.String(c, 2, &m.PutApplName)
	timeField(c, 3, &m.PutTime)
	pack.String(c, 4, &m.Topic)
	pack.Bool(c, 5, &m.Retained)
	PackDeadLetter(c, 6, &m.DeadLetter)
}

// PackTransmission declares the fields of a transmission header.
func PackTransmission(h *mq.Transmission, c *pack.Codec) {
	pack.String(c, 1, &h.Queue)
	pack.String(c, 2, &h.QueueManager)
	pack.Int(c, 3, &h.Hops)
	pack.Bool(c, 4, &h.Streamed)
}

// PackDeadLetter declares a dead-letter header as a field of a record.
func PackDeadLetter(c *pack.Codec, number uint64, header **mq.DeadLetter) {
	pack.Pointer(c, number, header, func(h *mq.DeadLetter, c *pack.Codec) {
		pack.Int(c, 1, &h.Reason)
		pack.String(c, 2, &h.Queue)
		pack.String(c, 3, &h.QueueManager)
		timeField(c, 4, &h.Time)
	})
}

func timeField(c *pack.Codec, number uint64, t *time.Time) {
	var nanoseconds int64
	if !t.IsZero() {
		nanoseconds = t.UnixNano()
	}
	if pack.Int(c, number, &nanoseconds); c.Decoding() && nanoseconds != 0 {
		*t = time.Unix(0, nanoseconds).UTC()
	}
}

type propertyType uint8

const (
	nullProperty propertyType = iota
	boolProperty
	int8Property
	int16Property
	int32Property
	int64Property
	float32Property
	float64Property
	stringProperty
	bytesProperty
)

// property is a name and an mq.Value as they are encoded.
type property struct {
	name   string
	typ    propertyType
	number int64 // a float's bits
	text   string
}

func (p *property) fields(c *pack.Codec) {
	pack.String(c, 1, &p.name)
	pack.Uint(c, 2, &p.typ)
	pack.Int(c, 3, &p.number)
	pack.Binary(c, 4, &p.text)
}

func propertyOf(name string, value mq.Value) property {
	p := property{name: name}
	switch v := value.Any().(type) {
	case bool:
		if p.typ = boolProperty; v {
			p.number = 1
		}
	case int8:
		p.typ, p.number = int8Property, int64(v)
	case int16:
		p.typ, p.number = int16Property, int64(v)
	case int32:
		p.typ, p.number = int32Property, int64(v)
	case int64:
		p.typ, p.number = int64Property, v
	case float32:
		p.typ, p.number = float32Property, int64(math.Float32bits(v))
	case float64:
		p.typ, p.number = float64Property, int64(math.Float64bits(v))
	case string:
		p.typ, p.text = stringProperty, v
	case []byte:
		p.typ, p.text = bytesProperty, string(v)
	}
	return p
}

func (p *property) value() (mq.Value, error) {
	switch p.typ {
	case nullProperty:
		return mq.Value{}, nil
	case boolProperty:
		return mq.ValueOf(p.number != 0), nil
	case int8Property:
		return mq.ValueOf(int8(p.number)), nil
	case int16Property:
		return mq.ValueOf(int16(p.number)), nil
	case int32Property:
		return mq.ValueOf(int32(p.number)), nil
	case int64Property:
		return mq.ValueOf(p.number), nil
	case float32Property:
		return mq.ValueOf(math.Float32frombits(uint32(p.number))), nil
	case float64Property:
		return mq.ValueOf(math.Float64frombits(uint64(p.number))), nil
	case stringProperty:
		return mq.ValueOf(p.text), nil
	case bytesProperty:
		return mq.ValueOf([]byte(p.text)), nil
	default:
		return mq.Value{}, fmt.Errorf("property %q has unknown type %d", p.name, p.typ)
	}
}

// PackProperties declares properties as a field of a record, sorted by name.
func PackProperties(c *pack.Codec, number uint64, properties *mq.Properties) {
	if !c.Decoding() && len(*properties) == 0 {
		return
	}
	pack.Record(c, number, true, func(c *pack.Codec) {
		var list []property
		for _, name := range slices.Sorted(maps.Keys(*properties)) {
			list = append(list, propertyOf(name, (*properties)[name]))
		}
		if pack.List(c, 1, &list, MaxProperties, (*property).fields); !c.Decoding() || len(list) == 0 {
			return
		}
		*properties = make(mq.Properties, len(list))
		for i := range list {
			value, err := list[i].value()
			c.Fail(err)
			(*properties)[list[i].name] = value
		}
	})
}
