package control

import (
	"errors"
	"math/rand/v2"
)

// Loss is what a power cut does to the changes that were not synced.
type Loss int

const (
	// Drop undoes them all.
	Drop Loss = iota
	// Tear keeps some of them.
	Tear
)

// LosePower does to a dead node's files what a power cut might have done.
func LosePower(dir string, loss Loss, random *rand.Rand) (undone int, err error) {
	return 0, errors.ErrUnsupported
}

// Forget makes all that a dead node has on disk count as durable.
func Forget(dir string) error { return nil }
