package attr

import (
	"cmp"
	"slices"

	"raftmq/internal/pack"
)

// maxSettings bounds one object's attributes; no type has nearly as many.
const maxSettings = 512

// Setting is an attribute with its value.
type Setting struct {
	ID    ID
	Value Value
}

// Settings are the attributes that a command names, or those of an object that
// differ from the table's defaults. They are never changed in place.
type Settings []Setting

// Lookup returns the value that the settings themselves give the attribute.
func (s Settings) Lookup(id ID) (Value, bool) {
	for _, setting := range s {
		if setting.ID == id {
			return setting.Value, true
		}
	}
	return Value{}, false
}

// Get returns an attribute of an object of type t.
func (s Settings) Get(t Type, id ID) Value {
	if v, ok := s.Lookup(id); ok {
		return v
	}
	if def := t.Attr(id); def != nil {
		return def.Default
	}
	return Value{}
}

// With returns an object's settings after changes, sorted and without
// defaults, so that equal objects have equal settings.
func (s Settings) With(t Type, changes Settings) Settings {
	var merged Settings
	for _, setting := range slices.Concat(s, changes) {
		merged = slices.DeleteFunc(merged, func(old Setting) bool { return old.ID == setting.ID })
		if def := t.Attr(setting.ID); def != nil && setting.Value != def.Default {
			merged = append(merged, setting)
		}
	}
	slices.SortFunc(merged, func(a, b Setting) int { return cmp.Compare(a.ID, b.ID) })
	return merged
}

// Pack declares the settings as a field of a record.
func (s *Settings) Pack(c *pack.Codec, number uint64) {
	pack.List(c, number, (*[]Setting)(s), maxSettings, func(s *Setting, c *pack.Codec) {
		pack.Uint(c, 1, &s.ID)
		pack.Int(c, 2, &s.Value.Int)
		pack.String(c, 3, &s.Value.Text)
	})
}
