package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"raftmq/internal/chans"
	"raftmq/snapshot"
)

const (
	// firstScrubDelay leaves the disk to a node that is starting and catching up.
	firstScrubDelay = 10 * time.Second
	scrubInterval   = 6 * time.Hour
	// scrubBytesPerSecond covers 300 GiB between two scrubs, at a few percent of a disk.
	scrubBytesPerSecond = 16 << 20
	// scrubStrideBytes is how much is read between two pauses.
	scrubStrideBytes = 1 << 20
	// mendInterval is how often known damage is tried again, as peers come back.
	mendInterval = 2 * time.Second
	// scrubMendStride is how much damage a scrub finds between repairs. The journal's
	// list of it has room for four times as much.
	scrubMendStride = 1 << 14
	// maxScrubProblems keeps the report of a ruined disk readable.
	maxScrubProblems = 100
)

// ScrubReport is the result of checking everything that one node has on disk.
type ScrubReport struct {
	// Bytes is how much was read.
	Bytes int64 `json:"bytes"`
	// Found counts the damaged entries, bodies and checkpoints, and Repaired
	// those of them that are damaged no more.
	Found    int `json:"found"`
	Repaired int `json:"repaired"`
	// Problems describes the first hundred of the rest.
	Problems []string `json:"problems,omitempty"`
}

// Scrub reads this node's whole journal and its checkpoints at full speed, and
// repairs the damage from peers. Damage that remains is in the report; an error
// means that the pass did not finish.
func (n *Node) Scrub(ctx context.Context) (ScrubReport, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(n.running, cancel)()
	return n.scrub(ctx, func(int) {})
}

func (n *Node) scrub(ctx context.Context, pace func(bytes int)) (report ScrubReport, err error) {
	count := func(bytes int) {
		report.Bytes += int64(bytes)
		pace(bytes)
	}
	j := n.dir.journal()
	var left []error
	for damage := range j.Scrub(ctx, count) {
		if report.Found++; report.Found <= maxScrubProblems {
			n.log.Warn("the scrub has found damage", "error", damage)
		}
		if damage.Mended {
			n.mender.repairs.Add(1)
		} else if damage.Index == 0 {
			left = append(left, damage)
		}
		if report.Found%scrubMendStride == 0 {
			n.mendKnown(ctx) // what is left is tried again at the end
		}
	}
	left = append(left, n.mendKnown(ctx)...)

	base, checkpoints := j.Base().Index, n.applier.checkpoints
	indexes := checkpoints.files()
	if base > 0 && !slices.Contains(indexes, base) {
		indexes = slices.Insert(indexes, 0, base)
	}
	for _, index := range indexes {
		_, damage := snapshot.Read(checkpoints.dir, index, func(r io.Reader) error {
			_, err := io.Copy(interruptible{ctx, pacedSink(count)}, r)
			return err
		})
		base = j.Base().Index
		if damage == nil || ctx.Err() != nil || index < base || index > base && errors.Is(damage, os.ErrNotExist) {
			continue
		}
		report.Found++
		n.log.Warn("the scrub has found damage", "error", damage)
		if index == base {
			err = n.mendBase(ctx)
		} else {
			n.keeper.changing.Lock()
			err = n.mendCheckpoint(ctx, index)
			n.keeper.changing.Unlock()
		}
		if err != nil {
			left = append(left, fmt.Errorf("%w, and %w", damage, err))
		}
	}

	report.Found = max(report.Found, len(left))
	report.Repaired = report.Found - len(left)
	for _, problem := range left[:min(len(left), maxScrubProblems)] {
		report.Problems = append(report.Problems, problem.Error())
	}
	if n.dir.journal() != j {
		return report, errors.New("the journal was replaced by a peer's base during the scrub")
	}
	return report, ctx.Err()
}

// pacedSink discards what is written to it, and tells its function how much.
type pacedSink func(bytes int)

func (s pacedSink) Write(p []byte) (int, error) {
	s(len(p))
	return len(p), nil
}

// scrubInBackground finds the damage that no read meets.
func (n *Node) scrubInBackground(ctx context.Context) {
	var unpaid int
	pace := func(bytes int) {
		if unpaid += bytes; unpaid >= scrubStrideBytes {
			chans.Sleep(ctx, time.Duration(unpaid)*time.Second/scrubBytesPerSecond)
			unpaid = 0
		}
	}
	for pause := n.seams.scrubDelay; chans.Sleep(ctx, pause); pause = scrubInterval {
		if report, err := n.scrub(ctx, pace); err == nil && len(report.Problems) > 0 {
			n.log.Error("damage remains after the scrub", "count", report.Found-report.Repaired, "first", report.Problems[0])
		} else if err == nil {
			n.log.Debug("scrubbed", "bytes", report.Bytes, "repaired", report.Repaired)
		}
	}
}

// mendInBackground goes on trying to repair the damage that is known. It has
// been logged when it was found, and status counts it.
func (n *Node) mendInBackground(ctx context.Context) {
	for chans.Sleep(ctx, mendInterval) {
		n.mendKnown(ctx)
		if n.mender.baseDamaged.Load() {
			if err := n.mendBase(ctx); err != nil {
				n.log.Debug("the base's checkpoint is still damaged", "error", err)
			}
		}
	}
}
