// Package attr is the attribute table: each MQSC attribute is declared once,
// and parsing, validation and DISPLAY derive from that.
//
// The log and checkpoints hold attribute numbers, and the state machine reads
// the defaults, so a number is never reused and a default is part of the rules.
package attr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"raftmq/mq"
)

// Kind is the form of an attribute's value.
type Kind uint8

// The kinds of value.
const (
	Number      Kind = iota // from Min to Max, or one of Words
	Tenths                  // a Number that counts tenths of a second; MQSC also takes units
	Choice                  // one of Words
	Flag                    // one of Words, written bare
	Name                    // the name of an object, or blank
	Text                    // up to Max bytes
	Hex                     // up to Max bytes as upper-case hex digits, or blank
	Selector                // Text that is a message selector
	TopicString             // Text that is a topic string or, on a subscription, a pattern
	Addresses               // Text that is a CONNAME: host(port), with commas between several
	List                    // Text that has commas between its items, which are among Words if it has any
)

// Value is a word or text in Text, or else a number in Int.
type Value struct {
	Int  int64
	Text string
}

// Int returns a number as a Value.
func Int[T ~int | ~int64](n T) Value { return Value{Int: int64(n)} }

// Word returns a word or text as a Value.
func Word(text string) Value { return Value{Text: text} }

// Def is one row of the table. An attribute whose range or default differs
// between object types has a row for each.
type Def struct {
	ID       ID
	Keyword  string
	Synonyms []string
	On       []Type
	Kind     Kind
	Min, Max int64
	Words    []string
	Default  Value
	ReadOnly bool // shown, and never set
	NoEffect bool // stored and shown, but nothing acts on it
	Fixed    bool // set when the object is created, and never changed
	Unshown  bool // accepted, and can be filtered on, but DISPLAY leaves it out
	Guarded  bool // only an administrator may change it, since it decides who gets in or where messages go
	// Blocks marks a protection that raftmq cannot give. It is stored, and while it is set
	// the channels that it would protect do not run.
	Blocks bool

	// Form, if set, checks text that is not blank, or each item of a List.
	Form func(string) error
}

type typedID struct {
	Type
	ID
}

var byID, byType = index()

func index() (map[typedID]*Def, map[Type][]*Def) {
	ids, types := map[typedID]*Def{}, map[Type][]*Def{}
	for i := range table {
		def := &table[i]
		for _, t := range def.On {
			ids[typedID{t, def.ID}] = def
			types[t] = append(types[t], def)
		}
	}
	for _, defs := range types {
		slices.SortFunc(defs, func(a, b *Def) int { return strings.Compare(a.Keyword, b.Keyword) })
	}
	return ids, types
}

// Attrs returns the type's attributes, sorted by keyword.
func (t Type) Attrs() []*Def { return byType[t] }

// Attr returns the type's row for id, or nil.
func (t Type) Attr(id ID) *Def { return byID[typedID{t, id}] }

// Find returns the type's row for an upper-case keyword, or nil. A flag is
// found by any of its words.
func (t Type) Find(keyword string) *Def {
	for _, def := range byType[t] {
		if def.Keyword == keyword || slices.Contains(def.Synonyms, keyword) || def.Kind == Flag && slices.Contains(def.Words, keyword) {
			return def
		}
	}
	return nil
}

// Obstructs reports whether v keeps channels from running.
func (d *Def) Obstructs(v Value) bool {
	// These ask for no more than raftmq checks anyway.
	met := d.ID == PutAuthority && v.Text == "ONLYMCA" || d.ID == CertificatePolicy && v.Text == "NONE"
	return d.Blocks && v != d.Default && !met
}

// Numeric reports whether the attribute can hold a number.
func (d *Def) Numeric() bool { return d.Kind == Number || d.Kind == Tenths }

// Textual reports whether the attribute holds free text.
func (d *Def) Textual() bool {
	return d.Kind == Text || d.Kind == Selector || d.Kind == TopicString || d.Kind == Addresses || d.Kind == List
}

// Allows reports whether v is in the attribute's range.
func (d *Def) Allows(v Value) bool {
	switch {
	case d.Numeric() && v.Text == "":
		return d.Min <= v.Int && v.Int <= d.Max
	case v.Int != 0:
		return false
	case d.Kind == Name:
		return v.Text == "" || ValidName(v.Text)
	case d.Kind == Hex:
		return len(v.Text)%2 == 0 && int64(len(v.Text)/2) <= d.Max && strings.Trim(v.Text, "0123456789ABCDEF") == ""
	case d.Kind == Addresses:
		_, err := ParseAddresses(v.Text)
		return err == nil && int64(len(v.Text)) <= d.Max
	case d.Textual():
		return int64(len(v.Text)) <= d.Max && d.CheckForm(v.Text) == nil
	default:
		return slices.Contains(d.Words, v.Text)
	}
}

// CheckForm says why text does not have the attribute's Form.
func (d *Def) CheckForm(text string) error {
	switch {
	case d.Kind == List && d.Words != nil:
		for item := range strings.SplitSeq(text, ",") {
			if !slices.Contains(d.Words, item) {
				return fmt.Errorf("give %s", d.Expects())
			}
		}
		return nil
	case d.Form == nil || text == "":
		return nil
	case d.Kind != List:
		return d.Form(text)
	}
	for item := range strings.SplitSeq(text, ",") {
		if err := d.Form(item); err != nil {
			return err
		}
	}
	return nil
}

// Expects says in words what Allows accepts.
func (d *Def) Expects() string {
	choices := d.Words
	switch {
	case d.Kind == Name:
		return NameRule
	case d.Kind == Hex:
		return fmt.Sprintf("an even number of hex digits, up to %d", 2*d.Max)
	case d.Kind == Addresses:
		return "'host(port)' in quotes, with commas between several; the port is 1414 if left out"
	case d.Kind == List && d.Words != nil:
		return "one or more of " + strings.Join(d.Words, ", ")
	case d.Textual():
		return fmt.Sprintf("text of up to %d bytes", d.Max)
	case d.Numeric():
		choices = append([]string{fmt.Sprintf("a number from %d to %d", d.Min, d.Max)}, choices...)
	}
	if last := len(choices) - 1; last > 0 {
		return strings.Join(choices[:last], ", ") + " or " + choices[last]
	}
	return choices[0]
}

// Show returns the value as DISPLAY gives it.
func (d *Def) Show(v Value) mq.Attribute {
	if d.Numeric() && v.Text == "" {
		return mq.Attribute{Keyword: d.Keyword, Value: strconv.FormatInt(v.Int, 10), Number: true}
	}
	return mq.Attribute{Keyword: d.Keyword, Value: v.Text, Flag: d.Kind == Flag}
}

// MaxNameLength is IBM's limit on the name of a queue or queue manager.
const MaxNameLength = 48

// MaxChannelNameLength is IBM's limit on a channel's name.
const MaxChannelNameLength = 20

// NameRule says in words what ValidName accepts.
const NameRule = "a name of up to 48 characters from A-Z a-z 0-9 . / _ %"

// ValidName reports whether name can name a queue or queue manager.
func ValidName(name string) bool {
	const punctuation = "./_%"
	return name != "" && len(name) <= MaxNameLength && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') && (r < '0' || r > '9') && !strings.ContainsRune(punctuation, r)
	})
}
