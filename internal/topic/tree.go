package topic

import "slices"

// Tree finds the values whose patterns match a topic. A match visits only the
// patterns that fit the topic as far as it has been read, so its cost does not
// grow with the others. The zero Tree is empty and ready.
//
// It is a set of pairs of pattern and value. Spellings of one pattern, such as
// "a/#" and "a/#/#", are the same pattern.
type Tree[T comparable] struct {
	levels, chars *node[T]
	// One map for the whole tree costs far less memory than a map a node.
	literals map[edge[T]]*node[T]
}

type edge[T comparable] struct {
	from *node[T]
	text string
}

// A node stands for the steps that lead to it.
type node[T comparable] struct {
	one, run *node[T]
	literals int // its edges in Tree.literals
	values   set[T]
}

// Add files a value under a pattern.
func (t *Tree[T]) Add(p Pattern, value T) {
	if t.literals == nil {
		*t = Tree[T]{levels: new(node[T]), chars: new(node[T]), literals: map[edge[T]]*node[T]{}}
	}
	at := t.rootFor(p)
	for _, s := range p.steps {
		next := t.child(at, s)
		if next == nil {
			next = new(node[T])
			t.setChild(at, s, next)
		}
		at = next
	}
	at.values.add(value)
}

// Remove undoes Add. It does nothing if the pair is not there.
func (t *Tree[T]) Remove(p Pattern, value T) {
	if t.literals != nil {
		t.remove(t.rootFor(p), p.steps, value)
	}
}

func (t *Tree[T]) remove(at *node[T], steps []step, value T) {
	if len(steps) == 0 {
		at.values.remove(value)
		return
	}
	next := t.child(at, steps[0])
	if next == nil {
		return
	}
	if t.remove(next, steps[1:], value); next.empty() {
		t.setChild(at, steps[0], nil)
	}
}

// Match visits the value of each matching pair once. The order depends on the
// tree's history, so a caller that needs the same order everywhere must sort.
// The visitor must not change the tree.
func (t *Tree[T]) Match(topic string, visit func(T)) {
	if t.literals == nil {
		return
	}
	t.walk(t.levels, topic, false, visit)
	if !t.chars.empty() {
		t.walk(t.chars, topic, true, visit)
	}
}

// walk follows all the ways through the tree at once, a unit at a time.
func (t *Tree[T]) walk(root *node[T], topic string, chars bool, visit func(T)) {
	// A node that a run leads to stays active, since the run can take any unit.
	// Only those can be reached twice, so no node is in the lists twice.
	runs, active, next := make([]*node[T], 0, 8), make([]*node[T], 0, 8), make([]*node[T], 0, 8)
	running := map[*node[T]]bool{}
	active = append(active, root)
	for offset, end := 0, endOf(topic, chars); len(active)+len(runs) > 0; active, next = next, active[:0] {
		for _, at := range active {
			if at.run != nil && !running[at.run] {
				running[at.run] = true
				runs = append(runs, at.run)
			}
		}
		active = append(active, runs...)
		if offset == end {
			break
		}
		var unit string
		unit, offset = unitAt(topic, offset, chars)
		for _, at := range active {
			if at.one != nil {
				next = append(next, at.one)
			}
			if child := t.child(at, step{text: unit}); child != nil {
				next = append(next, child)
			}
		}
	}
	for _, at := range active {
		for _, value := range at.values.members {
			visit(value)
		}
	}
}

func (t *Tree[T]) rootFor(p Pattern) *node[T] {
	if p.chars {
		return t.chars
	}
	return t.levels
}

func (t *Tree[T]) child(at *node[T], s step) *node[T] {
	switch {
	case s.kind == anyOne:
		return at.one
	case s.kind == anyRun:
		return at.run
	case at.literals == 0:
		return nil
	}
	return t.literals[edge[T]{at, s.text}]
}

// setChild adds a child or, given nil, drops one.
func (t *Tree[T]) setChild(at *node[T], s step, child *node[T]) {
	switch {
	case s.kind == anyOne:
		at.one = child
	case s.kind == anyRun:
		at.run = child
	case child == nil:
		delete(t.literals, edge[T]{at, s.text})
		at.literals--
	default:
		t.literals[edge[T]{at, s.text}] = child
		at.literals++
	}
}

func (n *node[T]) empty() bool {
	return n.one == nil && n.run == nil && n.literals == 0 && len(n.values.members) == 0
}

// maxUnindexed is the size up to which a set is searched, to save the memory
// of an index. Most patterns have one subscriber.
const maxUnindexed = 8

type set[T comparable] struct {
	members []T
	index   map[T]int
}

func (s *set[T]) find(value T) (int, bool) {
	if s.index == nil {
		i := slices.Index(s.members, value)
		return i, i >= 0
	}
	i, found := s.index[value]
	return i, found
}

func (s *set[T]) add(value T) {
	if _, found := s.find(value); found {
		return
	}
	s.members = append(s.members, value)
	switch {
	case s.index != nil:
		s.index[value] = len(s.members) - 1
	case len(s.members) > maxUnindexed:
		s.index = map[T]int{}
		for i, member := range s.members {
			s.index[member] = i
		}
	}
}

func (s *set[T]) remove(value T) {
	i, found := s.find(value)
	if !found {
		return
	}
	last := len(s.members) - 1
	if last == 0 {
		*s = set[T]{}
		return
	}
	s.members[i] = s.members[last]
	if s.index != nil {
		s.index[s.members[i]] = i
		delete(s.index, value)
	}
	s.members = slices.Delete(s.members, last, last+1)
}
