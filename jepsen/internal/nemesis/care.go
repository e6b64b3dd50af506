package nemesis

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"raftmq/internal/audit"
	"raftmq/internal/chans"
	"raftmq/internal/seam/control"
	"raftmq/internal/wire"
)

// The nemesis is also the cluster's operator, and does only what the manual
// asks of one: restart a node that has ended, and wipe one that says so.

const (
	tendInterval = 25 * time.Millisecond
	// patience is far beyond any promise. A cluster that needs more is stuck.
	patience = time.Minute
	// wipeAdvice is in the last words of a node whose files are beyond repair.
	wipeAdvice = "empty the d"
	// refusalToStart is in those of one that never ran. A running node waits for room.
	refusalToStart = "data directory"
)

// set changes what the nodes' seams do to them. Any goroutine may call it.
func (n *Nemesis) set(s *Site, nodes []int, change func(*control.Settings)) {
	s.setting.Lock()
	defer s.setting.Unlock()
	for _, i := range nodes {
		change(&s.states[i].settings)
		if err := control.Write(s.control(i), s.states[i].settings); err != nil {
			n.Recorder.Incidentf("the nemesis could not reach %s: %v", s.End(i), err)
		}
	}
}

// start runs a node that is not running.
func (n *Nemesis) start(s *Site, i int) {
	if s.Nodes.Running(i) {
		return
	}
	state, failure := &s.states[i], s.Nodes.Failure(i)
	says := func(words string) bool {
		return failure != nil && strings.Contains(strings.ToLower(failure.Error()), words)
	}
	switch {
	case s.Nodes.Removed(i) && n.leaving == s && i == s.Nodes.Len()-1:
		return
	case i == s.damaged && says(wipeAdvice):
		n.wipe(s, i)
	case state.downed && failure == nil, state.syncsFailed && says(syscall.EIO.Error()):
	case state.diskFilled && says(refusalToStart) && says(syscall.ENOSPC.Error()):
	default:
		n.giveUp(fmt.Errorf("%s ended by itself (see %s): %w", s.End(i), s.Nodes.LogFile(i), cmp.Or(failure, errors.New("it gave no reason"))))
		return
	}
	state.downed, state.syncsFailed, state.diskFilled = false, state.settings.FailSync, state.settings.DiskFull
	n.must(s.Nodes.Restart(i))
}

func (n *Nemesis) wipe(s *Site, i int) {
	s.states[i].downed = true
	n.must(s.Nodes.Wipe(i))
	n.must(control.Forget(s.control(i)))
}

// tend keeps all the nodes running until something has been done. If that takes
// too long, the round is over.
func (n *Nemesis) tend(ctx context.Context, what string, do func(context.Context) error) {
	attempts, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		err := do(attempts)
		for err != nil && chans.Sleep(attempts, tendInterval) {
			if again := do(attempts); again == nil || attempts.Err() == nil {
				err = again
			}
		}
		done <- err
	}()
	for {
		for _, s := range n.Sites {
			for _, i := range s.all() {
				n.start(s, i)
			}
		}
		if n.failure != nil {
			cancel()
		}
		select {
		case err := <-done:
			if err != nil && ctx.Err() == nil {
				n.giveUp(fmt.Errorf("%s was not possible within %v of the last fault: %w", what, patience, err))
			}
			return
		case <-time.After(tendInterval):
		}
	}
}

// settle waits until every node votes and has caught up.
func (n *Nemesis) settle(ctx context.Context, s *Site) {
	n.tend(ctx, "settling "+s.Name, func(ctx context.Context) error {
		_, err := s.Nodes.Settle(ctx)
		return err
	})
}

// mend has the damaged node repair itself, and checks all that it holds.
func (n *Nemesis) mend(ctx context.Context, s *Site) {
	if s.damaged == noNode {
		return
	}
	address := s.Nodes.Addresses()[s.damaged]
	n.settle(ctx, s)
	n.tend(ctx, "repairing "+s.End(s.damaged), func(ctx context.Context) error {
		return (wire.Dialer{}).Call(ctx, address, wire.CallAuditVerify, audit.VerifyOptions{Repair: true}, func(json.RawMessage) error { return nil })
	})
	s.damaged = noNode
}

// Whole brings every site back to full health, once the faults are over.
func (n *Nemesis) Whole(ctx context.Context) error {
	for _, s := range n.Sites {
		n.mend(ctx, s)
		n.settle(ctx, s)
	}
	return errors.Join(n.failure, ctx.Err())
}
