package backup

import (
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"raftmq/internal/journal"
	"raftmq/snapshot"
)

// errUnreadable marks a checkpoint that the source could not give.
var errUnreadable = errors.New("the source cannot read a checkpoint")

// receiver adds one answer of a source to an archive.
type receiver struct {
	*archive
	in       *gob.Decoder
	request  Request
	offer    offer
	copied   Progress
	progress func(Progress)
}

// fetch brings the archive up to the source's head, and says how much that took.
func (a *archive) fetch(ctx context.Context, source Source, progress func(Progress)) (Progress, error) {
	request, err := a.open()
	if err != nil {
		return Progress{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	in, out := io.Pipe()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		out.CloseWithError(source(ctx, request, out))
	}()
	r := &receiver{archive: a, in: gob.NewDecoder(in), request: request, progress: progress}
	err = r.receive()
	cancel()
	in.Close()
	<-sent
	return r.copied, err
}

func (r *receiver) receive() (err error) {
	if err := r.in.Decode(&r.offer); err != nil {
		return err
	}
	o := &r.offer
	if o.Format != streamFormat {
		return fmt.Errorf("the source sends backups in format %d, and this version of raftmq knows only %d", o.Format, streamFormat)
	}
	if !o.continues(r.request) {
		return r.refusal()
	}
	if o.Cluster != "" && o.Cluster != r.label.Cluster {
		if err := r.relabel(o.Cluster); err != nil {
			return err
		}
	}
	switch {
	case o.bringsBase(r.request):
		err = r.base()
	case r.request.End.Index == 0:
		if err = r.clear(); err == nil {
			err = r.openJournal()
		}
	}
	if err != nil {
		return err
	}
	if err := r.entries(); err != nil {
		return err
	}
	for _, meta := range o.Checkpoints {
		// Beyond the base, a checkpoint only saves time.
		if err := r.checkpoint(meta); err != nil && !errors.Is(err, errUnreadable) {
			return err
		}
	}
	return snapshot.Thin(checkpointDir(r.dir))
}

// refusal says why the source does not continue the archive. It is nil for a
// source that merely lags behind it.
func (r *receiver) refusal() error {
	o, end := &r.offer, r.request.End.Index
	if own, err := linkAt(r.journal, o.Head.Index); err == nil && own == o.Head {
		return nil
	}
	const advice = "keep the archive as it is, and begin a new one in another folder"
	switch {
	case o.Cluster != "" && r.label.Cluster != "" && o.Cluster != r.label.Cluster:
		return fmt.Errorf("%s is the archive of cluster %s, and the source is cluster %s, whose history does not continue it; %s",
			r.dir, r.label.Cluster, o.Cluster, advice)
	case o.Base.Index > end:
		return fmt.Errorf("there would be a gap: %s ends at entry %d, and the source has dropped all up to entry %d; "+
			"try a node whose history reaches further back, or %s, and back up more often than --history drops entries", r.dir, end, o.Base.Index, advice)
	case o.Head.Index < r.journal.Base().Index:
		return fmt.Errorf("the source ends at entry %d, before %s begins: it is another cluster, or a node that is far behind", o.Head.Index, r.dir)
	}
	return fmt.Errorf("%s and the source differ at entry %d: they are of different clusters, or the history forked at a restore or a recovery; %s",
		r.dir, o.Common.Index, advice)
}

func (r *receiver) base() error {
	if r.request.Staged != r.offer.Base {
		if err := r.clear(); err != nil {
			return err
		}
		if err := r.checkpoint(r.offer.BaseMeta); err != nil {
			return err
		}
		if _, err := r.stage(r.offer.Base); err != nil {
			return err
		}
	}
	for {
		var batch []body
		if err := r.in.Decode(&batch); err != nil {
			return err
		}
		if len(batch) == 0 {
			return r.adopt()
		}
		for _, b := range batch {
			if err := r.install.Put(b.Extent, b.Data); err != nil {
				return err
			}
			r.copied.Bytes += int64(len(b.Data))
		}
		r.report()
	}
}

func (r *receiver) entries() error {
	// The source has vouched for the archive's end, whose mark may have lagged.
	r.journal.SetCommitted(r.journal.LastIndex())
	for r.journal.LastIndex() < r.offer.Head.Index {
		var batch entries
		if err := r.in.Decode(&batch); err != nil {
			return err
		}
		first := r.journal.LastIndex() + 1
		if err := r.journal.Append(batch.Records); err != nil {
			return err
		}
		last := r.journal.LastIndex()
		if chain, err := r.journal.Chain(last); err != nil || chain != batch.Chain {
			return errors.Join(fmt.Errorf("entries %d to %d do not have the source's chain hash: they were damaged on the way; try again", first, last),
				err, r.journal.TruncateFrom(first))
		}
		r.journal.SetCommitted(last)
		for _, record := range batch.Records {
			r.copied.Entries++
			r.copied.Bytes += int64(len(record.Data))
		}
		r.report()
	}
	return nil
}

func (r *receiver) checkpoint(meta snapshot.Meta) error {
	_, err := snapshot.Write(checkpointDir(r.dir), meta, func(w io.Writer) error {
		digest := sha256.New()
		for {
			var p piece
			switch err := r.in.Decode(&p); {
			case err != nil:
				return err
			case p.Failure != "":
				return fmt.Errorf("%w: %s", errUnreadable, p.Failure)
			case len(p.Data) == 0 && journal.Hash(digest.Sum(nil)) != meta.Digest:
				return errors.New("it was damaged on the way; try again")
			case len(p.Data) == 0:
				return nil
			}
			if _, err := io.MultiWriter(w, digest).Write(p.Data); err != nil {
				return err
			}
			r.copied.Bytes += int64(len(p.Data))
			r.report()
		}
	})
	return err
}

func (r *receiver) report() {
	r.copied.Total = r.offer.Head.Index - max(r.request.End.Index, r.offer.Base.Index)
	r.progress(r.copied)
}
