package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// boltLockTimeout keeps Bolt from waiting for its file lock for ever.
const boltLockTimeout = time.Second

var errBoltDamaged = errors.New("the file is damaged, and this node's votes are lost with it")

// openBolt opens a file, and reads it. Bolt trusts all but its meta pages, so it
// meets damage with a panic, a memory fault, or an error of any kind.
func openBolt(path string, read func(*raftboltdb.BoltStore) error) (store *raftboltdb.BoltStore, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && !errors.As(err, new(syscall.Errno)) && !errors.Is(err, bolterrors.ErrTimeout) {
			err = fmt.Errorf("%w: %w", errBoltDamaged, err)
		}
	}()
	if err := checkPages(path); err != nil {
		return nil, err
	}
	if store, err = raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: boltLockTimeout}}); err != nil {
		return nil, err
	}
	if err := read(store); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}

// checkPages refuses a page that claims to run past the end. The first write would
// free it, with memory for each page claimed.
func checkPages(path string) error {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: boltLockTimeout, ReadOnly: true, PreLoadFreelist: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		const metaPages = 2
		pages := int(tx.Size()) / db.Info().PageSize
		for id := metaPages; id < pages; id++ {
			page, err := tx.Page(id)
			if err != nil {
				return err
			}
			if page.Type == "free" {
				continue
			}
			if id += page.OverflowCount; id >= pages {
				return fmt.Errorf("page %d runs past the end", page.ID)
			}
		}
		return nil
	})
}
