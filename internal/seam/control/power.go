package control

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"

	"raftmq/internal/seam/undo"
)

// Loss is what a power cut does to the changes that were not synced.
type Loss int

const (
	// Drop undoes them all.
	Drop Loss = iota
	// Tear keeps some sectors of each file, in any order, and the first few of
	// each directory's changes.
	Tear
)

// RecordDir is where, in the control folder dir, a node records its unsynced
// changes. It must be on the same file system as the node's data.
func RecordDir(dir string) string { return filepath.Join(dir, "unsynced") }

// LosePower does to a dead node's files what a power cut might have done, and
// returns how many unsynced changes it dropped or tore.
func LosePower(dir string, loss Loss, random *rand.Rand) (undone int, err error) {
	switch loss {
	case Drop:
		return undo.Drop(RecordDir(dir))
	case Tear:
		return undo.Tear(RecordDir(dir), random)
	default:
		return 0, fmt.Errorf("there is no loss of kind %d", loss)
	}
}

// Forget makes all that a dead node has on disk count as durable. Call it before
// anything but the node changes the node's files.
func Forget(dir string) error { return undo.Forget(RecordDir(dir)) }
