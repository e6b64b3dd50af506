package cluster

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"raftmq/commands"
	"raftmq/internal/journal"
)

const (
	day               = 24 * time.Hour
	defaultHistoryAge = 90 * day
	// Below these, a node would do little but write checkpoints.
	minHistoryAge   = time.Minute
	minHistoryBytes = 1 << 20
	// reportedCheckpoints lets nodes that are a few checkpoints apart find one in common.
	reportedCheckpoints = 8
)

// History says how much of the log a node keeps. At most one field is set. The
// zero value keeps 90 days, and less only while the disk is low. No limit ever
// drops a message that is still queued.
type History struct {
	// Age keeps at least the entries of that long.
	Age time.Duration
	// Bytes keeps about that much of the newest entries.
	Bytes int64
	// Forever drops nothing.
	Forever bool
}

var (
	historyPattern = regexp.MustCompile(`^([0-9]+)([A-Za-z]+)$`)
	ageUnits       = map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": day}
	sizeUnits      = map[string]int64{"MiB": 1 << 20, "GiB": 1 << 30, "TiB": 1 << 40}
)

// ParseHistory reads an age (30d, 12h, 90m), a size (256MiB, 50GiB, 2TiB) or
// "forever". The empty string gives the default.
func ParseHistory(text string) (History, error) {
	if text == "" || text == "forever" {
		return History{Forever: text != ""}, nil
	}
	parts := historyPattern.FindStringSubmatch(text)
	if parts == nil || ageUnits[parts[2]] == 0 && sizeUnits[parts[2]] == 0 {
		return History{}, fmt.Errorf("history %q is not valid: give a whole number with m, h or d for an age (30d), with MiB, GiB or TiB for a size (50GiB), or forever", text)
	}
	age, size := ageUnits[parts[2]], sizeUnits[parts[2]]
	count, err := strconv.ParseInt(parts[1], 10, 64)
	switch {
	case err != nil || count > math.MaxInt64/4/max(int64(age), size): // room to add and double
		return History{}, fmt.Errorf("history %q is too large: use forever", text)
	case count == 0:
		return History{}, fmt.Errorf("history %q would keep nothing: the least is 1m or 1MiB", text)
	}
	return History{Age: time.Duration(count) * age, Bytes: count * size}, nil
}

func (h History) check() error {
	switch {
	case h.Age != 0 && h.Bytes != 0, h.Forever && (h.Age != 0 || h.Bytes != 0):
		return errors.New("history is limited by age, by size or not at all, but not by two of them")
	case h.Age != 0 && h.Age < minHistoryAge, h.Bytes != 0 && h.Bytes < minHistoryBytes:
		return errors.New("the least history is 1m or 1MiB")
	}
	return nil
}

// yields reports whether the history gives way to a low disk.
func (h History) yields() bool { return h == History{} }

// age is the limit by age, or 0 if there is none.
func (h History) age() time.Duration {
	if h.yields() {
		return defaultHistoryAge
	}
	return h.Age
}

// HistoryStatus describes what one node has on disk.
type HistoryStatus struct {
	// FirstIndex is the oldest entry kept, and Since the time from which all are.
	FirstIndex uint64    `json:"first_index"`
	Since      time.Time `json:"since,omitzero"`
	// DiskBytes is the size of the journal and the checkpoints.
	DiskBytes int64 `json:"disk_bytes"`
	// Repairs counts those since the node started, and Damaged what awaits one.
	Repairs int `json:"repairs"`
	Damaged int `json:"damaged"`
	// Checkpoints are the newest few, oldest first.
	Checkpoints []CheckpointDigest `json:"checkpoints,omitempty"`
}

// CheckpointDigest is the SHA-256 of the state after an entry, in hexadecimal.
// It is the same on every sound node.
type CheckpointDigest struct {
	Index  uint64 `json:"index"`
	Digest string `json:"digest"`
}

func (n *Node) history() HistoryStatus {
	j, metas := n.dir.journal(), n.applier.checkpoints.list()
	status := HistoryStatus{
		FirstIndex: j.Base().Index + 1,
		DiskBytes:  j.DiskBytes(),
		Repairs:    int(n.mender.repairs.Load()),
		Damaged:    j.DamageCount(),
	}
	if since := n.keeper.since.Load(); since != 0 {
		status.Since = time.Unix(0, since).UTC()
	}
	if n.mender.baseDamaged.Load() {
		status.Damaged++
	}
	for i, meta := range metas {
		status.DiskBytes += meta.Size
		if i >= len(metas)-reportedCheckpoints {
			status.Checkpoints = append(status.Checkpoints, CheckpointDigest{meta.Index, hex.EncodeToString(meta.Digest[:])})
		}
	}
	return status
}

// PinHistory keeps retention from dropping any entry, body or checkpoint until
// release is called. It waits for a drop that is under way.
func (n *Node) PinHistory() (release func()) {
	k := &n.keeper
	k.changing.Lock()
	defer k.changing.Unlock()
	k.pins.Add(1)
	return sync.OnceFunc(func() { k.pins.Add(-1) })
}

// Flush returns once the journal's marker on disk covers all that this node has
// applied, so that a reader of the data directory sees it.
func (n *Node) Flush() error { return n.dir.journal().Flush() }

const (
	// loanTime is ample for a door to write out a page of a browse.
	loanTime = time.Minute
	// maxLoans bounds their memory, at 2 MiB.
	maxLoans = 1 << 16
)

// loans are the bodies that recent browses were answered with. Every other reply
// stays in the state, with its bodies, until the client has confirmed it.
type loans struct {
	mu     sync.Mutex
	recent []loan // oldest first
}

type loan struct {
	extent journal.Extent
	until  int64 // by the wall clock of the entries
}

func (l *loans) note(replies []commands.Reply, wall int64) {
	for i := range replies {
		if reply := &replies[i]; reply.Kind == commands.ReadAnswer && len(reply.Messages) > 0 {
			l.lend(reply.Messages, wall+int64(loanTime))
		}
	}
}

func (l *loans) lend(messages []commands.Stored, until int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range messages {
		for _, extent := range messages[i].Extents {
			l.recent = append(l.recent, loan{journal.Extent(extent), until})
		}
	}
	l.recent = l.recent[max(0, len(l.recent)-maxLoans):]
}

// upTo returns the bodies still on loan from the entries up to an index.
func (l *loans) upTo(index uint64, wall int64) (extents []journal.Extent) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent = slices.DeleteFunc(l.recent, func(lent loan) bool { return lent.until < wall })
	for _, lent := range l.recent {
		if lent.extent.Index <= index {
			extents = append(extents, lent.extent)
		}
	}
	return extents
}

func (l *loans) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent = nil
}
