package password

import (
	"context"
	"sync"
)

// maxWaiting bounds the memory of one set of turns. It is as many as a node has sockets.
const maxWaiting = 16384

// turns lets one caller at a time act under each key, first come first served. It
// keeps nothing for a key that nobody holds or awaits.
type turns[K comparable] struct {
	mu      sync.Mutex
	lines   map[K]*line
	waiting int // in all lines, those whose turn it is included
}

type line struct {
	turn    chan struct{}
	waiting int
}

// take waits for the key's turn, which lasts until release is called.
func (t *turns[K]) take(ctx context.Context, key K) (release func(), err error) {
	l := t.join(key)
	if l == nil {
		return nil, ErrBusy
	}
	select {
	case l.turn <- struct{}{}:
		return func() {
			<-l.turn
			t.leave(key, l)
		}, nil
	case <-ctx.Done():
		t.leave(key, l)
		return nil, ErrBusy
	}
}

func (t *turns[K]) join(key K) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == maxWaiting {
		return nil
	}
	if t.lines == nil {
		t.lines = map[K]*line{}
	}
	l := t.lines[key]
	if l == nil {
		l = &line{turn: make(chan struct{}, 1)}
		t.lines[key] = l
	}
	l.waiting++
	t.waiting++
	return l
}

func (t *turns[K]) leave(key K, l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waiting--
	if l.waiting--; l.waiting == 0 {
		delete(t.lines, key)
	}
}
