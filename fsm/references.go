package fsm

import (
	"cmp"
	"iter"

	"github.com/tidwall/btree"
)

// references answers "what points at this name?" without a scan. It is derived.
type references struct {
	tree *btree.BTreeG[link]
}

// link says that source points at target, which need not exist.
type link struct {
	target string
	kind   linkKind
	source string
	handle *handle // of a publisher; it is not part of the key
}

type linkKind uint8

const (
	// The target is a queue's name.
	streamsTo linkKind = iota
	aliasOf
	deliversTo // a subscription

	// The target is a topic string.
	definesTopic
	subscribesAt
	retainedAt
	publishesTo

	// The target is a cluster's name.
	queueIn
	topicIn

	afterEveryKind
)

func newReferences() references {
	return references{newTree(func(a, b link) bool {
		return cmp.Or(cmp.Compare(a.target, b.target), cmp.Compare(a.kind, b.kind), cmp.Compare(a.source, b.source)) < 0
	})}
}

// set adds or removes a link. One to a blank name is no link.
func (r references) set(l link, present bool) {
	switch {
	case l.target == "":
	case present:
		r.tree.Set(l)
	default:
		r.tree.Delete(l)
	}
}

// to yields the links of one kind to a target, in the order of their sources.
func (r references) to(target string, kind linkKind) iter.Seq[link] {
	return func(yield func(link) bool) {
		r.tree.Ascend(link{target: target, kind: kind}, func(l link) bool {
			return l.target == target && l.kind == kind && yield(l)
		})
	}
}

func (r references) first(target string, kind linkKind) (source string, ok bool) {
	for l := range r.to(target, kind) {
		return l.source, true
	}
	return "", false
}

// targets yields each target once, in order, starting at from.
func (r references) targets(from string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for pivot, more := (link{target: from}), true; more; {
			more = false
			r.tree.Ascend(pivot, func(l link) bool {
				pivot, more = link{target: l.target, kind: afterEveryKind}, true
				return false
			})
			more = more && yield(pivot.target)
		}
	}
}
