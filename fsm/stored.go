package fsm

import (
	"slices"

	"github.com/tidwall/btree"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// storedClass returns the namespace of a type whose objects are only definitions,
// with no state of their own, or else "".
func storedClass(typ attr.Type) attr.Class {
	if typ == attr.AnyAuthInfo || slices.Contains(attr.AnyAuthInfo.Covers(), typ) {
		return attr.AuthInfoClass
	}
	return ""
}

// stored returns the objects of one such class. They are replaced, never changed.
func (qm *qmgr) stored(class attr.Class) *btree.Map[string, *object] { return qm.definitions[class] }

func newDefinitions() map[attr.Class]*btree.Map[string, *object] {
	definitions := map[attr.Class]*btree.Map[string, *object]{}
	for _, class := range attr.Classes {
		definitions[class] = new(btree.Map[string, *object])
	}
	return definitions
}

func (qm *qmgr) store(o object) { qm.stored(storedClass(o.typ)).Set(o.name, &o) }

// storedFamily administers them.
type storedFamily struct{ class attr.Class }

func (f storedFamily) find(qm *qmgr, name string) (*object, *refusal) {
	return find(qm.stored(f.class), name)
}

func (f storedFamily) create(m *Machine, by actor, o object) (change, *refusal) {
	switch {
	case !attr.ValidName(o.name):
		return nil, &refusal{Reason: mq.ObjectNameError, Object: o.name}
	case by.qmgr.stored(f.class).Len() >= maxObjects:
		return nil, tooManyObjects(maxObjects)
	}
	return f.redefine(m, by, o, false)
}

func (storedFamily) redefine(_ *Machine, by actor, next object, _ bool) (change, *refusal) {
	return func() { by.qmgr.store(next) }, nil
}

func (f storedFamily) remove(_ *Machine, by actor, cmd *commands.Delete) (change, *refusal) {
	return func() { by.qmgr.stored(f.class).Delete(cmd.Name) }, nil
}

func listStored(l *listing, qm *qmgr) *refusal {
	return listNamed(l, qm.stored(storedClass(l.cmd.Type)), func(o *object) bool {
		identity := identify(o.typ.String(), o.name)
		if o.typ.Attr(attr.AuthType) != nil {
			identity = append(identity, identify("AUTHTYPE", o.typ.View())...)
		}
		return l.add(row{name: o.name}, view{o.typ, identity, func(id attr.ID) attr.Value {
			if id == attr.AuthType {
				return attr.Word(o.typ.View())
			}
			return o.value(id)
		}})
	})
}
