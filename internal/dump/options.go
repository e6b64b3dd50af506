package dump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/attr"
)

// The values of Options.Format, and of Options.Only.
var (
	Formats = []string{"mqsc", "1line", "2line", "setmqaut"}
	Kinds   = []string{"all", "object", "sub", "authrec", "chlauth"}
)

// Options say what a dump holds, and how it looks. The zero value is the default
// queue manager, whole.
type Options struct {
	QMgr      string
	EveryQMgr bool

	Defaults bool // attributes that have their default are written too
	System   bool // so are the SYSTEM objects that nobody has changed
	Dates    bool // a comment says when each object was altered
	Format   string

	Name string // of the objects and profiles; it may end in *
	Type string // one of Types
	Only string // one of Kinds
}

// Types returns the values of Options.Type.
func Types() []string {
	types := []string{"all"}
	for _, class := range attr.Classes {
		types = append(types, strings.ToLower(string(class)))
	}
	return types
}

// Check says which option is not valid.
func (o Options) Check() error {
	oneOf := func(what, value string, values []string) error {
		if value != "" && !slices.Contains(values, value) {
			return fmt.Errorf("the %s %.64q is not one of %s", what, value, strings.Join(values, ", "))
		}
		return nil
	}
	if o.Format == "setmqaut" && (o.Only != "" && o.Only != "all" && o.Only != "authrec") {
		return fmt.Errorf("the format setmqaut has only authority records, so it does not go with %.64q", o.Only)
	}
	return cmp.Or(oneOf("format", o.Format, Formats), oneOf("type", o.Type, Types()), oneOf("kind", o.Only, Kinds))
}

// Take returns the configuration that the options ask for, if the caller may see all of it.
func (o Options) Take(m fsm.Machine, caller *fsm.Caller) (*fsm.Configuration, *commands.Refusal) {
	if o.EveryQMgr {
		return m.Configuration(caller, m.QueueManagers()...)
	}
	return m.Configuration(caller, o.QMgr)
}

func (o Options) selects(kind string, class attr.Class, name string) bool {
	fits := func(option, value string) bool {
		return option == "" || option == "all" || strings.EqualFold(option, value)
	}
	stem, generic := strings.CutSuffix(o.Name, "*")
	return fits(o.Only, kind) && fits(o.Type, string(class)) &&
		(o.Name == "" || o.Name == name || generic && strings.HasPrefix(name, stem))
}

func (o Options) selectsObject(d *fsm.Definition) bool {
	switch {
	case d.Type == attr.Sub:
		return o.selects("sub", "", d.Name)
	case d.Type == attr.ChannelRule:
		return o.selects("chlauth", attr.ChannelClass, d.Name)
	case isQueue(d.Type):
		return o.selects("object", attr.QueueClass, d.Name)
	case slices.Contains(attr.Classes, attr.Class(d.Type.View())):
		return o.selects("object", attr.Class(d.Type.View()), d.Name)
	}
	return o.selects("object", attr.Class(d.Type.String()), d.Name)
}

func isQueue(t attr.Type) bool   { return slices.Contains(queueTypes, t) }
func isChannel(t attr.Type) bool { return slices.Contains(channelTypes, t) }

var queueTypes, channelTypes = attr.AnyQueue.Covers(), attr.AnyChannel.Covers()
