package undo

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
)

// sectorBytes is what a disk writes whole or not at all.
const sectorBytes = 512

// Drop undoes every change in the record in dir, which no process may have open.
// It returns how many there were. What is left counts as durable.
func Drop(dir string) (undone int, err error) {
	return lose(dir, func(*Record) {}, dropEdits)
}

// Tear is Drop that spares some of the changes: each sector is left as it was at
// some moment since its file's sync, each file has a length between the least and
// the greatest that it had since then, and each directory keeps the first few of
// its changes. It returns how many changes did not survive whole.
func Tear(dir string, random *rand.Rand) (undone int, err error) {
	spare := func(r *Record) {
		r.settle(func([]string) bool { return random.IntN(len(r.moves)+1) == 0 })
	}
	return lose(dir, spare, func(f *os.File, edits []edit) (int, error) { return tearEdits(f, edits, random) })
}

// Forget makes every change in the record in dir count as durable.
func Forget(dir string) error { return os.RemoveAll(dir) }

func lose(dir string, spareMoves func(*Record), undoEdits func(*os.File, []edit) (int, error)) (undone int, err error) {
	r, err := Open(dir)
	if err != nil {
		return 0, err
	}
	for _, c := range r.files {
		edits, _, err := readLog(c.link + logSuffix)
		if err != nil {
			return undone, err
		}
		f, err := os.OpenFile(c.link, os.O_WRONLY, 0)
		if err != nil {
			return undone, err
		}
		n, err := undoEdits(f, edits)
		if err := errors.Join(err, f.Close()); err != nil {
			return undone, err
		}
		undone += n
	}
	spareMoves(r)
	undone += len(r.moves)
	if err := r.undoMoves(); err != nil {
		return undone, err
	}
	return undone, Forget(dir)
}

func dropEdits(f *os.File, edits []edit) (int, error) {
	for _, e := range slices.Backward(edits) {
		if err := f.Truncate(e.size); err != nil {
			return 0, err
		}
		if _, err := f.WriteAt(e.old, e.offset); err != nil {
			return 0, err
		}
	}
	return len(edits), nil
}

func tearEdits(f *os.File, edits []edit, random *rand.Rand) (torn int, err error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	sizes := make([]int64, 0, len(edits)+1) // before each edit, and after the last
	for _, e := range edits {
		sizes = append(sizes, e.size)
	}
	sizes = append(sizes, info.Size())
	length := tornLength(sizes, random)

	// The share varies, so that a lone hole and a lone survivor both occur.
	share, written := random.Float64(), map[int64]bool{}
	for i, e := range slices.Backward(edits) {
		before, after := sizes[i], sizes[i+1]
		harmed := length < min(e.end, after, info.Size()) || after < before && length > info.Size()
		for from := e.offset; from < e.end; {
			sector := from / sectorBytes
			to := min(e.end, (sector+1)*sectorBytes)
			// A sector that reached the disk took the earlier edits of it along.
			if written[sector] = written[sector] || random.Float64() < share; !written[sector] {
				if err := e.restore(f, from, to); err != nil {
					return 0, err
				}
				harmed = true
			}
			from = to
		}
		if harmed {
			torn++
		}
	}
	return torn, f.Truncate(length)
}

// tornLength picks one of the sizes that a file has had, or else any between them.
func tornLength(sizes []int64, random *rand.Rand) int64 {
	if random.IntN(2) == 0 {
		return sizes[random.IntN(len(sizes))]
	}
	least := slices.Min(sizes)
	return least + random.Int64N(slices.Max(sizes)-least+1)
}
