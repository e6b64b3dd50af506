// Package audit answers questions about the past from a data directory or a
// backup. It reads up to the journal's committed mark, changes nothing and takes
// no lock, so it needs no quorum and works beside a running node.
package audit

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/commands"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/mq"
	"raftmq/snapshot"
)

// Source is a history to ask. An error from a callback ends the audit, and is returned.
type Source struct {
	Dir string
	// Hold, if set, is called before the directory is read, and release after. A
	// node uses it to bring the committed mark up to date and to keep retention off.
	Hold func() (release func(), err error)
	// Progress, if set, is called a few times a second during long work, and with each warning.
	Progress func(Progress) error
	// CaughtUp, if set, is called whenever a listing that follows the log has given all there is.
	CaughtUp func() error
	// Live, if set, is a state that the directory's node has been in. Verify fails
	// unless its replay passes through it.
	Live LiveState
	// MayRead, if set, limits the messages whose bodies and properties are given or searched.
	MayRead MayRead
}

// LiveState is the digest of a running node's state machine just after an entry.
type LiveState struct {
	Index  uint64
	Digest [sha256.Size]byte
}

// Progress says that the audit is at entry Index, on its way to Last.
type Progress struct {
	Index, Last uint64
	Scrubbing   bool // instead, a node is still at the repair that comes first
	// Warning, instead, says what the answer lacks. It is to stay in view.
	Warning string `json:",omitempty"`
}

func (p Progress) String() string {
	if p.Scrubbing {
		return "scrubbing its disk"
	}
	return fmt.Sprintf("at entry %d of %d", p.Index, p.Last)
}

const progressInterval = 250 * time.Millisecond

// meter spaces the reports of progress out.
type meter struct {
	report   func(Progress) error
	last     uint64
	reported time.Time
}

func (m *meter) reached(index uint64) error {
	if m.report == nil || time.Since(m.reported) < progressInterval {
		return nil
	}
	m.reported = time.Now()
	return m.report(Progress{Index: index, Last: m.last})
}

func (m *meter) warn(warning string) error {
	if m.report == nil || warning == "" {
		return nil
	}
	return m.report(Progress{Warning: warning})
}

// history is the committed part of a data directory.
type history struct {
	dataDir string
	journal *journal.Journal
	release func()
	meter   meter
	mayRead MayRead // nil allows all
}

func (s Source) open() (h *history, err error) {
	switch info, err := os.Stat(s.Dir); {
	case err != nil:
		return nil, fmt.Errorf("cannot read the data directory: %w", err)
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a raftmq data directory: it is a file", s.Dir)
	}
	h = &history{dataDir: s.Dir, release: func() {}, mayRead: s.MayRead}
	if s.Hold != nil {
		if h.release, err = s.Hold(); err != nil {
			return nil, err
		}
	}
	h.journal, err = journal.OpenReadOnly(filepath.Join(s.Dir, replay.JournalDir))
	if errors.Is(err, journal.ErrNoJournal) {
		err = fmt.Errorf("%s is not a raftmq data directory: it has no journal; name a backup, or the folder that one node was given as --data", s.Dir)
	}
	if err != nil {
		h.release()
		return nil, err
	}
	h.meter = meter{report: s.Progress, last: h.journal.LastIndex(), reported: time.Now()}
	return h, nil
}

func (h *history) close() {
	h.journal.Close()
	h.release()
}

// base is the last entry that retention has dropped, or 0.
func (h *history) base() uint64 { return h.journal.Base().Index }

func (h *history) checkpointDir() string { return filepath.Join(h.dataDir, replay.CheckpointDir) }

// whole fails if the end of the history has been lost from this disk.
func (h *history) whole() error {
	if upTo, missing := h.journal.Missing(); missing {
		return fmt.Errorf("the journal in %s ends at entry %d, but it once held entries up to %d: this disk has lost them",
			h.dataDir, h.journal.LastIndex(), upTo)
	}
	return nil
}

// stateAt returns the state just after entry index.
func (h *history) stateAt(ctx context.Context, index uint64) (*replay.State, error) {
	// A bad checkpoint only slows the answer. It is for Verify to report.
	state, err := replay.Nearest(h.dataDir, h.journal, index, hclog.NewNullLogger())
	if err != nil {
		return nil, err
	}
	return state, h.advance(ctx, state, index, replay.Options{})
}

// advance is State.Advance with reports of progress.
func (h *history) advance(ctx context.Context, state *replay.State, to uint64, options replay.Options) error {
	visit := options.Visit
	options.Visit = func(step replay.Step) error {
		if err := h.meter.reached(step.Entry.Index); err != nil || visit == nil {
			return err
		}
		return visit(step)
	}
	return state.Advance(ctx, h.journal, to, options)
}

// checkpoints describes the checkpoints that lie within the history.
func (h *history) checkpoints() ([]snapshot.Meta, error) {
	metas, err := snapshot.List(h.checkpointDir())
	// A running node's newest checkpoint can be ahead of its committed mark.
	return slices.DeleteFunc(metas, func(meta snapshot.Meta) bool {
		return meta.Index < h.base() || meta.Index > h.journal.LastIndex()
	}), err
}

// body reads a message's body from the journal.
func (h *history) body(stored *commands.Stored) ([]byte, error) {
	body := append(make([]byte, 0, stored.Length), stored.Message.Body...)
	for _, e := range stored.Extents {
		part, err := h.journal.ReadExtent(e.Index, e.Offset, e.Length, e.Sum)
		if errors.Is(err, journal.ErrOutOfRange) {
			err = fmt.Errorf("it has left the history, which begins at entry %d; a backup may still have it", h.base()+1)
		}
		if err != nil {
			return nil, fmt.Errorf("the body of message %v, in entry %d: %w", stored.Message.MsgID, e.Index, err)
		}
		body = append(body, part...)
	}
	return body, nil
}

func (h *history) message(stored *commands.Stored) (m Message, err error) {
	m.Message = stored.Message
	m.Body, err = h.body(stored)
	return m, err
}

// identity tells messages apart although an application may give many one MsgId.
// A message keeps it when it is streamed or moved.
type identity struct {
	msgID mq.ID
	// index and offset are the place of the body's last part. A message with no
	// body in the log has its CorrelId and the time of its put instead.
	index    uint64
	offset   uint32
	correlID mq.ID
	putTime  int64
}

func identityOf(stored *commands.Stored) identity {
	m := &stored.Message
	if n := len(stored.Extents); n > 0 {
		return identity{msgID: m.MsgID, index: stored.Extents[n-1].Index, offset: stored.Extents[n-1].Offset}
	}
	return identity{msgID: m.MsgID, correlID: m.CorrelID, putTime: m.PutTime.UnixNano()}
}

// ofBody is the same for a publication and its subscribers' copies.
func (id identity) ofBody() identity {
	if id.index != 0 {
		id.msgID = mq.ID{}
	}
	return id
}
