package audit

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/snapshot"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Head is a point of the hash chain. Its text is INDEX:HASH.
type Head struct {
	Index uint64
	Chain journal.Hash
}

// ParseHead reads what Report.Head holds.
func ParseHead(text string) (head Head, err error) {
	indexText, hashText, _ := strings.Cut(strings.TrimSpace(text), ":")
	head.Index, err = strconv.ParseUint(indexText, 10, 64)
	hash, hashErr := hex.DecodeString(hashText)
	if err != nil || hashErr != nil || len(hash) != len(head.Chain) {
		return Head{}, fmt.Errorf("%.100q is not a chain head: give INDEX:HASH, with 64 hex digits, as audit verify prints it", text)
	}
	head.Chain = journal.Hash(hash)
	return head, nil
}

func (h Head) String() string { return fmt.Sprintf("%d:%v", h.Index, h.Chain) }

// VerifyOptions adds to what Verify checks.
type VerifyOptions struct {
	Head   string // one that was written down earlier, which the chain must pass through
	At     uint64 // an index at which to note the chain and the state, to compare nodes
	Repair bool   // asks a node to scrub and repair first; Verify itself changes nothing
}

// Point is the chain hash and the state's digest after one entry, in hexadecimal.
// Both are the same on every node of a cluster.
type Point struct {
	Index     uint64 `json:"index"`
	ChainHead string `json:"chain_head"`
	Digest    string `json:"digest"`
}

// Report says what Verify checked.
type Report struct {
	Base        uint64 `json:"base"`        // the last entry that retention has dropped
	KeptBodies  int    `json:"kept_bodies"` // parts of bodies from before the base
	Entries     uint64 `json:"entries"`
	Commands    uint64 `json:"commands"`
	Checkpoints int    `json:"checkpoints"`
	Point              // of the last entry
	Head        string `json:"head"`
	Compared    Point  `json:"compared,omitzero"` // at VerifyOptions.At, if that is in the history
	Live        Point  `json:"live,omitzero"`     // Source.Live, if that is in the history
	Repaired    int    `json:"repaired,omitempty"`
}

// Verify is Source.Verify with no options.
func Verify(ctx context.Context, dataDir string) (report Report, err error) {
	err = Source{Dir: dataDir}.Verify(ctx, VerifyOptions{}, func(r Report) error {
		report = r
		return nil
	})
	return report, err
}

// Verify checks the base and the bodies that it keeps, every later record's
// checksums, the hash chain and every message body, and replays the history
// against each checkpoint. Damage to an entry gives a *journal.CorruptError, which
// names the index, file and offset.
func (s Source) Verify(ctx context.Context, opts VerifyOptions, emit func(Report) error) error {
	h, err := s.open()
	if err != nil {
		return err
	}
	defer h.close()
	// The replay will show that the hashes which are stored are the true ones.
	if err := h.checkHead(opts.Head); err != nil {
		return err
	}
	v := &verifier{history: h, report: Report{Base: h.base()}}
	v.stopAt(opts.At, func(replayed Point) error {
		v.report.Compared = replayed
		return nil
	})
	v.stopAt(s.Live.Index, func(replayed Point) error { return v.checkLive(s.Live, replayed) })
	if v.state, err = h.stateAt(ctx, h.base()); err != nil {
		return err
	}
	if err := v.checkKeptBodies(ctx); err != nil {
		return err
	}
	if err := v.replay(ctx); err != nil {
		return err
	}
	if v.report.Point, err = pointOf(v.state); err != nil {
		return err
	}
	v.report.Entries, v.report.Head = v.state.Index-h.base(), Head{v.state.Index, v.state.Chain}.String()
	return emit(v.report)
}

func (h *history) checkHead(text string) error {
	if text == "" {
		return nil
	}
	head, err := ParseHead(text)
	switch {
	case err != nil:
		return err
	case head.Index < h.base():
		return fmt.Errorf("the head at entry %d cannot be checked: that has left the history, which begins after entry %d; check it against a backup", head.Index, h.base())
	case head.Index > h.journal.LastIndex():
		return fmt.Errorf("the history ends at entry %d, before the head at entry %d: it has been cut short, or this copy of it is older", h.journal.LastIndex(), head.Index)
	}
	chain, err := h.journal.Chain(head.Index)
	if err == nil && chain != head.Chain {
		err = fmt.Errorf("the chain does not pass through the head %v, but through %v: the history up to there has been rewritten, or is another cluster's", head, Head{head.Index, chain})
	}
	return err
}

type verifier struct {
	*history
	stops  []stop // those still to come, in order
	state  *replay.State
	report Report
}

// stop is an entry after which the replay's state is wanted.
type stop struct {
	index uint64
	visit func(Point) error
}

func (v *verifier) stopAt(index uint64, visit func(Point) error) {
	if index != 0 && index >= v.base() {
		v.stops = append(v.stops, stop{index, visit})
		slices.SortFunc(v.stops, func(a, b stop) int { return cmp.Compare(a.index, b.index) })
	}
}

func (v *verifier) checkLive(live LiveState, replayed Point) error {
	v.report.Live = Point{live.Index, replayed.ChainHead, hex.EncodeToString(live.Digest[:])}
	if v.report.Live != replayed {
		return fmt.Errorf("the running node's state disagrees with its journal: at entry %d it has digest %x, but a replay gives %s", live.Index, live.Digest, replayed.Digest)
	}
	return nil
}

func (v *verifier) checkKeptBodies(ctx context.Context) error {
	if v.base() == 0 {
		return nil
	}
	extents, err := replay.LiveExtents(v.dataDir, v.base())
	if err != nil {
		return err
	}
	for _, e := range extents {
		if _, err := v.journal.ReadExtent(e.Index, e.Offset, e.Length, e.Sum); err != nil {
			return fmt.Errorf("a body that the base keeps, from entry %d: %w", e.Index, err)
		}
		if err := cmp.Or(ctx.Err(), v.meter.reached(v.base())); err != nil {
			return err
		}
	}
	v.report.KeptBodies = len(extents)
	return nil
}

func (v *verifier) replay(ctx context.Context) error {
	metas, err := v.checkpoints()
	if err != nil {
		return err
	}
	for _, meta := range metas {
		if err := v.replayTo(ctx, meta.Index); err != nil {
			return err
		}
		switch err := v.checkCheckpoint(v.state); {
		case err == nil:
			v.report.Checkpoints++
		case !errors.Is(err, fs.ErrNotExist): // else a running node has thinned it out
			return err
		}
	}
	if err := v.replayTo(ctx, v.journal.LastIndex()); err != nil {
		return err
	}
	return v.whole()
}

// replayTo makes the stops that are on its way.
func (v *verifier) replayTo(ctx context.Context, index uint64) error {
	options := replay.Options{Visit: func(step replay.Step) error {
		v.report.Commands += uint64(len(step.Entry.Commands))
		return checkBodies(step)
	}}
	for ; len(v.stops) > 0 && v.stops[0].index <= index; v.stops = v.stops[1:] {
		if err := v.advance(ctx, v.state, v.stops[0].index, options); err != nil {
			return err
		}
		replayed, err := pointOf(v.state)
		if err != nil {
			return err
		}
		if err := v.stops[0].visit(replayed); err != nil {
			return err
		}
	}
	return v.advance(ctx, v.state, index, options)
}

func pointOf(state *replay.State) (Point, error) {
	digest, err := digestOf(state)
	return Point{state.Index, state.Chain.String(), hex.EncodeToString(digest[:])}, err
}

func checkBodies(step replay.Step) error {
	for i := range step.Entry.Commands {
		if e := &step.Entry.Commands[i]; crc32.Checksum(e.Body, castagnoli) != e.Extent.Sum {
			cause := fmt.Errorf("the message body of command %d does not match its checksum", i+1)
			return &journal.CorruptError{File: step.File, Offset: step.Offset, Index: step.Entry.Index, Cause: cause}
		}
	}
	return nil
}

// checkCheckpoint compares the checkpoint at the state's index with the state.
func (h *history) checkCheckpoint(state *replay.State) error {
	meta, err := snapshot.Read(h.checkpointDir(), state.Index, func(io.Reader) error { return nil })
	if err != nil {
		return err
	}
	digest, err := digestOf(state)
	if err != nil {
		return err
	}
	var problem string
	switch {
	case meta.Chain != state.Chain || meta.Term != state.Term:
		problem = fmt.Sprintf("it has term %d and chain hash %x, but the journal has %d and %v", meta.Term, meta.Chain, state.Term, state.Chain)
	case meta.Digest != digest:
		problem = fmt.Sprintf("its state has digest %x, but a replay gives %x", meta.Digest, digest)
	case meta.ConfigurationIndex != state.ConfigurationIndex || !bytes.Equal(meta.Configuration, state.Configuration):
		problem = fmt.Sprintf("its list of members is not that of entry %d", state.ConfigurationIndex)
	default:
		return nil
	}
	return fmt.Errorf("checkpoint %d in %s disagrees with the journal: %s", meta.Index, h.checkpointDir(), problem)
}

func digestOf(state *replay.State) ([sha256.Size]byte, error) {
	hash := sha256.New()
	err := state.Machine.Freeze().Encode(hash)
	return [sha256.Size]byte(hash.Sum(nil)), err
}
