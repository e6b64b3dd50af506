package snapshot

import (
	"errors"
	"slices"

	"raftmq/internal/seam"
)

const (
	// A start replays either of these in a second or two. Small commands reach
	// the second long before the first.
	minLoggedBytes    = 64 << 20
	minLoggedCommands = 150_000
	// commandWeight is how many bytes cost about as much to handle as one command.
	commandWeight = 1 << 10
	// workPerCheckpointByte holds checkpoints to a small share of a node's work, so
	// that a deep queue does not make each message dearer. A start then replays for
	// two or three times as long as it loads.
	workPerCheckpointByte = 28
)

// Due reports whether it is time for a checkpoint, given the bytes and commands
// logged since the last one, and that one's size, which is 0 if there is none.
func Due(bytes, commands, lastSize int64) bool {
	slowToReplay := bytes >= minLoggedBytes || commands >= minLoggedCommands
	return slowToReplay && bytes+commandWeight*commands >= workPerCheckpointByte*lastSize
}

// Thin removes checkpoints so that they lie further apart the older they are,
// which keeps their number logarithmic in the length of the log. The oldest and
// the newest two always stay. It also removes what interrupted writes have left
// before the newest.
func Thin(dir string) error {
	indexes, err := listIndexes(dir, suffix)
	if err != nil || len(indexes) == 0 {
		return err
	}
	for _, index := range surplus(indexes) {
		err = errors.Join(err, seam.Remove(fileName(dir, index, suffix)))
	}
	unfinished, listErr := listIndexes(dir, tempSuffix)
	for _, index := range unfinished {
		if index < slices.Max(indexes) {
			err = errors.Join(err, seam.Remove(fileName(dir, index, tempSuffix)))
		}
	}
	return errors.Join(err, listErr)
}

// DropBefore removes the checkpoints before index, oldest first.
func DropBefore(dir string, index uint64) error {
	indexes, err := listIndexes(dir, suffix)
	if err != nil || len(indexes) == 0 || indexes[0] >= index {
		return err
	}
	for _, old := range indexes {
		if old < index {
			err = errors.Join(err, seam.Remove(Path(dir, old)))
		}
	}
	return errors.Join(err, seam.SyncDir(dir))
}

// surplus picks each checkpoint whose removal leaves a gap no longer than the
// distance from that gap to the newest.
func surplus(indexes []uint64) []uint64 {
	var picked []uint64
	kept, newest := indexes[0], indexes[len(indexes)-1]
	for i := 1; i < len(indexes)-1; i++ {
		if next := indexes[i+1]; next-kept <= newest-next {
			picked = append(picked, indexes[i])
		} else {
			kept = indexes[i]
		}
	}
	return picked
}
