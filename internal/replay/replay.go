// Package replay runs a journal through a state machine, for start-up and audit.
// Every entry that it applies has had its checksum and its chain hash checked.
package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/journal"
	"raftmq/snapshot"
)

// The folders of a data directory.
const (
	JournalDir    = "journal"
	CheckpointDir = "checkpoints"
)

// State is a state machine with its place in the log.
type State struct {
	Machine fsm.Machine
	// Index, Term and Chain are those of the last entry, of whatever type.
	Index, Term uint64
	Chain       journal.Hash
	// Configuration is Raft's latest, encoded, from the entry at ConfigurationIndex.
	Configuration      []byte
	ConfigurationIndex uint64
	// LoggedBytes and LoggedCommands count from the checkpoint that the replay
	// began at, and CheckpointBytes is that checkpoint's size.
	LoggedBytes, LoggedCommands, CheckpointBytes int64
}

// DamagedCheckpoint means that a replay has nowhere to begin: the journal has
// dropped the entries up to Index, its base, and no usable checkpoint stands in for them.
type DamagedCheckpoint struct{ Index uint64 }

func (e *DamagedCheckpoint) Error() string {
	return fmt.Sprintf("the checkpoint at entry %d, where the journal begins, is damaged or missing", e.Index)
}

// ErrNotUnderstood marks a checkpoint that is exactly as it was written, and whose
// state this build cannot read. A peer's copy would be no better.
var ErrNotUnderstood = errors.New("a checkpoint is sound, but needs a newer raftmq")

// Recover rebuilds a node's state, up to the journal's committed mark or its
// newest usable checkpoint, whichever is later. After a *journal.CorruptError or a
// *DamagedCheckpoint it can be called again, once that has been repaired.
func Recover(dataDir string, j *journal.Journal, log hclog.Logger) (*State, error) {
	state, err := Nearest(dataDir, j, j.LastIndex(), log)
	if err != nil {
		return nil, err
	}
	// Only committed entries reach a checkpoint, and the marker may have lagged.
	j.SetCommitted(state.Index)
	if err := state.Advance(context.Background(), j, j.Committed(), Options{}); err != nil {
		return nil, err
	}
	return state, nil
}

// Start returns the state before the first entry.
func Start() *State { return &State{Machine: fsm.New()} }

// Nearest returns the state of the newest usable checkpoint at or before index. A
// bad one is logged and passed over. With none left it returns Start, unless the
// journal has a base: the error then matches ErrNotUnderstood if any was that, or
// else is a *DamagedCheckpoint. An index before the base gives an error that
// matches journal.ErrOutOfRange.
func Nearest(dataDir string, j *journal.Journal, index uint64, log hclog.Logger) (*State, error) {
	base := j.Base().Index
	if index < base {
		return nil, fmt.Errorf("%w: the history that is kept begins after entry %d", journal.ErrOutOfRange, base)
	}
	dir := filepath.Join(dataDir, CheckpointDir)
	metas, err := snapshot.List(dir)
	if err != nil {
		log.Warn("passing over checkpoints", "error", err)
	}
	var unusable error = &DamagedCheckpoint{Index: base}
	for _, meta := range slices.Backward(metas) {
		if meta.Index > index || meta.Index < base {
			continue
		}
		state, err := restore(dir, j, meta)
		// A replay from further back would only meet the same damaged entry.
		if _, corrupt := errors.AsType[*journal.CorruptError](err); err == nil || corrupt {
			return state, err
		}
		log.Warn("passing over a checkpoint", "index", meta.Index, "error", err)
		if errors.Is(err, ErrNotUnderstood) {
			unusable = err
		}
	}
	if base > 0 {
		return nil, unusable
	}
	return Start(), nil
}

// LiveExtents returns the stretches of the log that the checkpoint at index refers
// to, in order and without repeats.
func LiveExtents(dataDir string, index uint64) ([]journal.Extent, error) {
	var live []journal.Extent
	if err := decodeState(filepath.Join(dataDir, CheckpointDir), index, func(r io.Reader) error {
		return fsm.Extents(r, func(e commands.Extent) { live = append(live, journal.Extent(e)) })
	}); err != nil {
		return nil, err
	}
	return journal.SortExtents(live), nil
}

// decodeState checks the whole file even if decode fails, since only that tells
// damage from a state that this build does not know.
func decodeState(dir string, index uint64, decode func(io.Reader) error) error {
	var cause error
	if _, err := snapshot.Read(dir, index, func(r io.Reader) error {
		cause = decode(r)
		return nil
	}); err != nil || cause == nil {
		return err
	}
	return fmt.Errorf("%w: %s: %w", ErrNotUnderstood, snapshot.Path(dir, index), cause)
}

func restore(dir string, j *journal.Journal, meta snapshot.Meta) (*State, error) {
	chain, err := j.Chain(meta.Index)
	if err != nil {
		return nil, err
	}
	if chain != meta.Chain {
		return nil, errors.New("its chain hash is not the journal's")
	}
	var machine fsm.Machine
	if err := decodeState(dir, meta.Index, func(r io.Reader) (err error) {
		machine, err = fsm.Restore(r)
		return err
	}); err != nil {
		return nil, err
	}
	return &State{
		Machine:            machine,
		Index:              meta.Index,
		Term:               meta.Term,
		Chain:              chain,
		Configuration:      meta.Configuration,
		ConfigurationIndex: meta.ConfigurationIndex,
		CheckpointBytes:    meta.Size,
	}, nil
}

// Step is one entry of commands, just applied.
type Step struct {
	Entry   *commands.Entry
	Effects *fsm.Effects // valid until the visitor returns
	File    string
	Offset  int64 // of the entry's record
}

// Options adjusts Advance.
type Options struct {
	// Answer evaluates reads as the leader did, so that their outcomes are known.
	Answer bool
	// Visit, if set, sees each entry of commands. Its error ends the replay.
	Visit func(Step) error
}

// Advance applies the entries after s.Index, up to and including index to. After
// an error the state must not be used.
func (s *State) Advance(ctx context.Context, j *journal.Journal, to uint64, options Options) error {
	for record := range readAhead(j, s.Index+1, to) {
		if record.err != nil {
			return record.err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		s.Index, s.Term, s.Chain = record.Index, record.Term, record.Chain
		s.LoggedBytes += int64(len(record.Data))
		switch record.Type {
		case journal.TypeConfiguration:
			s.Configuration, s.ConfigurationIndex = bytes.Clone(record.Data), record.Index
		case journal.TypeCommand:
			s.LoggedCommands += int64(len(record.entry.Commands))
			if err := s.apply(record, options); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *State) apply(record decoded, options Options) (err error) {
	step := Step{Entry: record.entry, File: record.File, Offset: record.Offset}
	if step.Effects, err = s.Machine.Apply(step.Entry, options.Answer); err != nil {
		return unplayable(record.Scanned, err)
	}
	if options.Visit == nil {
		return nil
	}
	return options.Visit(step)
}
