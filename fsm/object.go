package fsm

import (
	"strconv"
	"time"

	"raftmq/internal/attr"
	"raftmq/mq"
)

// object is what MQSC defines: a name and its attributes.
type object struct {
	id               uint64
	typ              attr.Type
	name             string
	settings         attr.Settings
	created, altered int64 // wall time
}

func (m *machine) newObject(typ attr.Type, name string, settings attr.Settings) object {
	return object{id: m.nextSerial(), typ: typ, name: name, settings: settings, created: m.wall, altered: m.wall}
}

func (o *object) get(id attr.ID) attr.Value { return o.settings.Get(o.typ, id) }

func (o *object) is(id attr.ID, word string) bool { return o.get(id).Text == word }

// value is get, with the read-only attributes that every object has.
func (o *object) value(id attr.ID) attr.Value {
	switch id {
	case attr.CreatedDate:
		return showDate(o.created)
	case attr.CreatedTime:
		return showTime(o.created)
	case attr.AlteredDate:
		return showDate(o.altered)
	case attr.AlteredTime:
		return showTime(o.altered)
	default:
		return o.get(id)
	}
}

// Dates and times are shown in UTC, so that every node shows the same.
func showDate(wall int64) attr.Value { return attr.Word(utc(wall).Format(time.DateOnly)) }
func showTime(wall int64) attr.Value { return attr.Word(utc(wall).Format("15.04.05")) }

func utc(wall int64) time.Time { return time.Unix(0, wall).UTC() }

// checkSettings refuses what the table does not allow on that type.
func checkSettings(typ attr.Type, name string, settings attr.Settings) *refusal {
	for _, s := range settings {
		switch def := typ.Attr(s.ID); {
		case def == nil:
			return &refusal{Reason: mq.AttributeValueError, Object: name, Other: strconv.Itoa(int(s.ID))}
		case def.ReadOnly || !def.Allows(s.Value):
			return &refusal{Reason: mq.AttributeValueError, Object: name, Other: def.Keyword}
		}
	}
	return nil
}
