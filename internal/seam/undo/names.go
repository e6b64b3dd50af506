package undo

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// move is a change of names. A creation is a move out of limbo, and a removal a
// move into it, so each is one atomic step. The paths are absolute, and follow
// the directories above them when those move.
type move struct {
	From, To string
	Replaced string // where in limbo the file is that To named before, if any
}

// names is the contents of namesFile.
type names struct {
	Moves []move
	// Next is about to be made, and has been if its From is gone.
	Next *move
}

func (r *Record) newPath(folder string) string { return filepath.Join(r.dir, folder, rand.Text()) }

func (r *Record) loadMoves() error {
	text, err := os.ReadFile(filepath.Join(r.dir, namesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var saved names
	if err := json.Unmarshal(text, &saved); err != nil {
		return err
	}
	if r.moves = saved.Moves; saved.Next == nil {
		return nil
	}
	return r.conclude(*saved.Next, absent(saved.Next.From))
}

func (r *Record) saveMoves(next *move) error {
	text, err := json.Marshal(names{r.moves, next})
	if err != nil {
		return err
	}
	path := filepath.Join(r.dir, namesFile)
	if err := os.WriteFile(path+".tmp", text, fileMode); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

func (r *Record) move(m move) (err error) {
	if m.From, err = filepath.Abs(m.From); err != nil {
		return err
	}
	if m.To, err = filepath.Abs(m.To); err != nil {
		return err
	}
	if _, err := os.Lstat(m.From); err != nil {
		return err // or its absence would pass for the move having been made
	}
	if err := r.saveMoves(&m); err != nil {
		return err
	}
	if m.Replaced != "" {
		err = os.Link(m.To, m.Replaced)
	}
	if err == nil {
		err = os.Rename(m.From, m.To)
	}
	return errors.Join(err, r.conclude(m, err == nil))
}

// conclude records whether the move that was announced has been made.
func (r *Record) conclude(m move, made bool) error {
	if made {
		r.follow(m.From, m.To)
		r.moves = append(r.moves, m)
	} else if m.Replaced != "" {
		// The file still has its name, so a sweep must not take it for dead.
		if err := os.RemoveAll(m.Replaced); err != nil {
			return err
		}
	}
	return r.saveMoves(nil)
}

// follow corrects the paths that lie below a directory that has moved.
func (r *Record) follow(from, to string) {
	for i := range r.moves {
		for _, path := range []*string{&r.moves[i].From, &r.moves[i].To} {
			if rest, below := strings.CutPrefix(*path, from+string(filepath.Separator)); below {
				*path = filepath.Join(to, rest)
			}
		}
	}
}

// directories lists those that a move changes. Removing a directory changes the
// directory itself too, since it had to be emptied first.
func (r *Record) directories(m move) []string {
	limbo := filepath.Join(r.dir, limboDir)
	switch from, to := filepath.Dir(m.From), filepath.Dir(m.To); limbo {
	case from:
		return []string{to}
	case to:
		return []string{from, m.To}
	default:
		return []string{from, to}
	}
}

// settle makes the chosen moves durable. A directory's changes reach the disk in
// order, and a rename reaches both of its directories or neither, so each takes
// with it the earlier moves in the directories that it changes.
func (r *Record) settle(chosen func(dirs []string) bool) {
	settled := map[string]bool{}
	for i := len(r.moves) - 1; i >= 0; i-- {
		dirs := r.directories(r.moves[i])
		if chosen(dirs) || slices.ContainsFunc(dirs, func(dir string) bool { return settled[dir] }) {
			for _, dir := range dirs {
				settled[dir] = true
			}
			r.moves = slices.Delete(r.moves, i, i+1)
		}
	}
}

// SyncedDir notes that the names in a directory are durable.
func (r *Record) SyncedDir(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.settle(func(dirs []string) bool { return slices.Contains(dirs, dir) })
	if err := r.saveMoves(nil); err != nil {
		return err
	}
	return r.sweepLimbo()
}

// sweepLimbo deletes what can no longer get a name back.
func (r *Record) sweepLimbo() error {
	limbo := filepath.Join(r.dir, limboDir)
	entries, err := os.ReadDir(limbo)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(limbo, entry.Name())
		if slices.ContainsFunc(r.moves, func(m move) bool { return m.To == path || m.Replaced == path }) {
			continue
		}
		if err := r.abandon(path); err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// undoMoves takes back every move that is not settled, newest first.
func (r *Record) undoMoves() error {
	for len(r.moves) > 0 {
		m := r.moves[len(r.moves)-1]
		r.moves = r.moves[:len(r.moves)-1]
		if err := os.Rename(m.To, m.From); err != nil {
			return err
		}
		r.follow(m.To, m.From)
		if m.Replaced != "" {
			if err := os.Rename(m.Replaced, m.To); err != nil {
				return err
			}
		}
	}
	return nil
}
