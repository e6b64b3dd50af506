// Package backup copies a cluster's committed history into an archive, and makes
// a new cluster from one.
//
// An archive is a journal and checkpoints, as in a data directory, so audit reads
// it. It only grows, and only by entries that continue its hash chain. A backup
// that is interrupted at any point leaves what the next one can go on from.
package backup

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/internal/replay"
)

// Progress says how much has been copied.
type Progress struct {
	Entries, Total uint64
	Bytes          int64
}

// Summary describes the history at the end of a backup or a restore. At one
// Index, ChainHead and Digest are those of every node.
type Summary struct {
	FirstIndex uint64    `json:"first_index"`
	Index      uint64    `json:"index"`
	Time       time.Time `json:"time"`
	ChainHead  string    `json:"chain_head"`
	Digest     string    `json:"digest"`
	Entries    uint64    `json:"copied_entries"`
	Bytes      int64     `json:"copied_bytes"`
}

// Run adds what is new at the source to the archive in dir, which it creates if
// need be. It then replays the archive from its newest checkpoint.
func Run(ctx context.Context, dir string, source Source, progress func(Progress)) (_ Summary, err error) {
	a, err := lockArchive(dir)
	if err != nil {
		return Summary{}, err
	}
	defer func() { err = errors.Join(err, a.close()) }()
	copied, err := a.fetch(ctx, source, progress)
	if err != nil {
		return Summary{}, err
	}
	return a.summarise(ctx, copied)
}

func (a *archive) summarise(ctx context.Context, copied Progress) (Summary, error) {
	last := a.journal.Committed()
	state, err := replay.Nearest(a.dir, a.journal, last, hclog.NewNullLogger())
	if err != nil {
		return Summary{}, err
	}
	if err := state.Advance(ctx, a.journal, last, replay.Options{}); err != nil {
		return Summary{}, err
	}
	digest := sha256.New()
	err = state.Machine.Freeze().Encode(digest)
	return Summary{
		FirstIndex: a.journal.Base().Index + 1, Index: last, Time: time.Unix(0, state.Machine.Wall()),
		ChainHead: state.Chain.String(), Digest: hex.EncodeToString(digest.Sum(nil)),
		Entries: copied.Entries, Bytes: copied.Bytes,
	}, err
}
