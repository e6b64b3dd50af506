package mapping

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"raftmq/internal/amqpid"
	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

// same returns v if a property can hold its type.
func same(v codec.Value) (mq.Value, bool) {
	switch v := v.(type) {
	case nil:
		return mq.Value{}, true
	case bool:
		return mq.ValueOf(v), true
	case int8:
		return mq.ValueOf(v), true
	case int16:
		return mq.ValueOf(v), true
	case int32:
		return mq.ValueOf(v), true
	case int64:
		return mq.ValueOf(v), true
	case float32:
		return mq.ValueOf(v), true
	case float64:
		return mq.ValueOf(v), true
	case string:
		return mq.ValueOf(v), true
	case []byte:
		return mq.ValueOf(v), true
	}
	return mq.Value{}, false
}

// nearest returns what selectors and the other doors see of v. A list, map,
// array or described value has no such form.
func nearest(v codec.Value) (mq.Value, bool) {
	switch v := v.(type) {
	case uint8:
		return mq.ValueOf(int16(v)), true
	case uint16:
		return mq.ValueOf(int32(v)), true
	case uint32:
		return mq.ValueOf(int64(v)), true
	case uint64:
		if v > math.MaxInt64 {
			return mq.ValueOf(strconv.FormatUint(v, 10)), true
		}
		return mq.ValueOf(int64(v)), true
	case codec.Timestamp:
		return mq.ValueOf(int64(v)), true
	case codec.Symbol:
		return mq.ValueOf(string(v)), true
	case codec.Char:
		return mq.ValueOf(string(rune(v))), true
	case codec.UUID:
		return mq.ValueOf(amqpid.UUIDString(v)), true
	case codec.Decimal32:
		return mq.ValueOf(v[:]), true
	case codec.Decimal64:
		return mq.ValueOf(v[:]), true
	case codec.Decimal128:
		return mq.ValueOf(v[:]), true
	}
	return same(v)
}

// visible returns the property that stands for an application property, if any.
func visible(name string, v codec.Value) (mq.Value, bool) {
	if name == "" || isReserved(name) {
		return mq.Value{}, false
	}
	return nearest(v)
}

func takeApplicationProperties(m *mq.Message, encoded []byte) error {
	entries, err := decodeMap(encoded)
	if len(entries) == 0 {
		return err
	}
	var other codec.Map
	seen := map[string]bool{}
	for _, e := range entries {
		name, ok := e.Key.(string)
		if symbol, isSymbol := e.Key.(codec.Symbol); isSymbol {
			name, ok = string(symbol), true
		}
		if !ok {
			return codec.Errorf(codec.DecodeError, "an application property's name must be a string")
		}
		if seen[name] {
			return codec.Errorf(codec.DecodeError, "there are two application properties named %.64q", name)
		}
		seen[name] = true
		value, shown := visible(name, e.Value)
		if shown {
			setValue(m, name, value)
		}
		if _, exact := same(e.Value); !exact || !shown {
			other = append(other, codec.Entry{Key: name, Value: e.Value})
		}
	}
	if other != nil {
		set(m, otherPropertiesProperty, codec.AppendValue(nil, other))
	}
	return nil
}

func appendApplicationProperties(dst []byte, m *mq.Message) []byte {
	if len(m.Properties) == 0 {
		return dst
	}
	sent := sentProperties(m)
	entries := make(codec.Map, 0, len(m.Properties)+len(sent))
	for name, value := range sent {
		entries = append(entries, codec.Entry{Key: name, Value: value})
	}
	for name, value := range m.Properties {
		if _, done := sent[name]; done || isReserved(name) || !utf8.ValidString(name) {
			continue
		}
		held := value.Any()
		if text, ok := held.(string); ok && !utf8.ValidString(text) {
			held = []byte(text)
		}
		entries = append(entries, codec.Entry{Key: name, Value: held})
	}
	if len(entries) == 0 {
		return dst
	}
	slices.SortFunc(entries, func(a, b codec.Entry) int { return strings.Compare(a.Key.(string), b.Key.(string)) })
	return codec.AppendValue(codec.AppendDescriptor(dst, codec.DescApplicationProperties), entries)
}

// sentProperties returns the properties that were kept in their AMQP types,
// without those that an application has since changed or removed.
func sentProperties(m *mq.Message) map[string]codec.Value {
	entries, _ := keptMap(m, otherPropertiesProperty)
	if len(entries) == 0 {
		return nil
	}
	sent := make(map[string]codec.Value, len(entries))
	for _, e := range entries {
		name, ok := e.Key.(string)
		if !ok {
			continue
		}
		now, present := m.Properties[name]
		if was, shown := visible(name, e.Value); isReserved(name) || present == shown && now == was {
			sent[name] = e.Value
		}
	}
	return sent
}
