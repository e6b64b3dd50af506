package backup

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/snapshot"
)

// batchBytes is how much of the history goes in one value of the stream. The
// archive syncs once for each batch of entries.
const batchBytes = 4 << 20

// Request tells a source what an archive has already.
type Request struct {
	// End is the archive's last entry, and Checkpoint its newest checkpoint.
	End        journal.Link
	Checkpoint uint64
	// An empty archive may have been interrupted while it fetched the base
	// Staged. It then has that checkpoint and the first Bodies of its bodies.
	Staged journal.Link
	Bodies int
}

// streamFormat is the version of a source's answer. Gob passes over new fields, so they do not raise it.
const streamFormat = 1

// offer opens a source's answer, which is a stream of gob values. If the
// source continues the archive, there follow:
//
//   - for an empty archive and a source with a base, the base's checkpoint,
//     unless it is staged, and batches of its bodies, the last one empty;
//   - batches of entries, up to Head;
//   - the Checkpoints.
type offer struct {
	Format     int
	Cluster    string // blank if the source cannot tell
	Base, Head journal.Link
	// Common is the source's entry at the archive's end, or Head if that is
	// earlier. It is zero when retention has passed it.
	Common      journal.Link
	BaseMeta    snapshot.Meta
	Checkpoints []snapshot.Meta
}

func (o *offer) continues(r Request) bool { return r.End.Index == 0 || o.Common == r.End }

func (o *offer) bringsBase(r Request) bool { return r.End.Index == 0 && o.Base.Index > 0 }

type body struct {
	Extent journal.Extent
	Data   []byte
}

type entries struct {
	Records []journal.Record
	Chain   journal.Hash // of the last
}

// piece is part of a checkpoint's state. The last has no Data.
type piece struct {
	Data    []byte
	Failure string // why the source could not read all of it
}

// Source writes its answer to a Request, as Send does.
type Source func(ctx context.Context, request Request, w io.Writer) error

// Directory is the Source for a data directory or an archive.
func Directory(dataDir string) Source {
	return func(ctx context.Context, request Request, w io.Writer) error {
		return Send(ctx, dataDir, "", request, w)
	}
}

// Send writes what an archive lacks of the committed history in dataDir. On a
// running node, the caller keeps retention waiting meanwhile.
func Send(ctx context.Context, dataDir, clusterID string, request Request, w io.Writer) error {
	j, err := openHistory(dataDir)
	if err != nil {
		return err
	}
	defer j.Close()
	s := sender{dataDir: dataDir, clusterID: clusterID, journal: j, head: j.LastIndex()}
	return s.send(ctx, request, w)
}

func openHistory(dataDir string) (*journal.Journal, error) {
	j, err := journal.OpenReadOnly(filepath.Join(dataDir, replay.JournalDir))
	if errors.Is(err, journal.ErrNoJournal) {
		return nil, fmt.Errorf("%s has no journal: it is not a node's data directory, nor an archive whose first backup got that far", dataDir)
	}
	return j, err
}

type sender struct {
	dataDir   string
	clusterID string
	journal   *journal.Journal
	head      uint64
	out       *gob.Encoder
}

func (s *sender) send(ctx context.Context, request Request, w io.Writer) error {
	o, err := s.offer(request)
	if err != nil {
		return err
	}
	s.out, o.Format = gob.NewEncoder(w), streamFormat
	if err := s.out.Encode(o); err != nil || !o.continues(request) {
		return err
	}
	if o.bringsBase(request) {
		if err := s.base(ctx, o.Base, request); err != nil {
			return err
		}
	}
	if err := s.entries(ctx, max(request.End.Index, o.Base.Index)+1); err != nil {
		return err
	}
	for _, meta := range o.Checkpoints {
		if err := s.checkpoint(meta.Index); err != nil {
			return err
		}
	}
	return nil
}

func (s *sender) offer(request Request) (o *offer, err error) {
	if s.head == 0 {
		return nil, errors.New("the node has no history yet")
	}
	o = &offer{Cluster: s.clusterID, Base: s.journal.Base()}
	if o.Head, err = linkAt(s.journal, s.head); err != nil {
		return nil, err
	}
	if common := min(request.End.Index, s.head); common >= o.Base.Index {
		if o.Common, err = linkAt(s.journal, common); err != nil {
			return nil, err
		}
	}
	metas, unreadable := snapshot.List(checkpointDir(s.dataDir)) // only the base's is needed
	for _, meta := range metas {
		switch {
		case meta.Index == o.Base.Index && o.bringsBase(request):
			o.BaseMeta = meta
		case meta.Index >= o.Base.Index && meta.Index > request.Checkpoint && meta.Index <= s.head:
			// One of another history would fail the check that ends a restore.
			if chain, err := s.journal.Chain(meta.Index); err == nil && chain == meta.Chain {
				o.Checkpoints = append(o.Checkpoints, meta)
			}
		}
	}
	if o.bringsBase(request) && o.BaseMeta.Index == 0 {
		return nil, errors.Join(fmt.Errorf("the history begins at checkpoint %d, which is missing or damaged", o.Base.Index), unreadable)
	}
	return o, nil
}

func (s *sender) base(ctx context.Context, base journal.Link, request Request) error {
	held := max(request.Bodies, 0)
	if request.Staged != base {
		held = 0
		if err := s.checkpoint(base.Index); err != nil {
			return err
		}
	}
	live, err := replay.LiveExtents(s.dataDir, base.Index)
	if err != nil {
		return err
	}
	for live = live[min(held, len(live)):]; ctx.Err() == nil; {
		var batch []body
		for size := 0; len(live) > 0 && size < batchBytes; live = live[1:] {
			e := live[0]
			data, err := s.journal.ReadExtent(e.Index, e.Offset, e.Length, e.Sum)
			if err != nil {
				return err
			}
			batch, size = append(batch, body{e, data}), size+len(data)+itemBytes
		}
		if err := s.out.Encode(batch); err != nil || len(batch) == 0 {
			return err
		}
	}
	return ctx.Err()
}

// itemBytes is about what a body or an entry costs beside its data, so that a
// batch of tiny ones is bounded too.
const itemBytes = 64

func (s *sender) entries(ctx context.Context, from uint64) error {
	if from > s.head {
		return nil
	}
	var batch entries
	size := 0
	for scanned, err := range s.journal.Scan(from, s.head) {
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		batch = entries{append(batch.Records, scanned.Record), scanned.Chain}
		if size += len(scanned.Data) + itemBytes; size < batchBytes && scanned.Index < s.head {
			continue
		}
		if err := s.out.Encode(batch); err != nil {
			return err
		}
		batch, size = entries{}, 0
	}
	return nil
}

// checkpoint leaves it to the archive whether it can do without one that is
// damaged, or has been thinned out since the offer.
func (s *sender) checkpoint(index uint64) error {
	var last piece
	if _, err := snapshot.Read(checkpointDir(s.dataDir), index, func(state io.Reader) error {
		_, err := io.Copy(pieceWriter{s.out}, state)
		return err
	}); err != nil {
		last.Failure = err.Error()
	}
	return s.out.Encode(last)
}

type pieceWriter struct{ out *gob.Encoder }

func (w pieceWriter) Write(p []byte) (int, error) { return len(p), w.out.Encode(piece{Data: p}) }

func checkpointDir(dataDir string) string { return filepath.Join(dataDir, replay.CheckpointDir) }

func linkAt(j *journal.Journal, index uint64) (link journal.Link, err error) {
	if index == 0 {
		return link, nil
	}
	link.Index = index
	if link.Term, err = j.Term(index); err == nil {
		link.Chain, err = j.Chain(index)
	}
	return link, err
}
