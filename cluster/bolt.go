package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"raftmq/internal/seam"
)

// Bolt checks only its meta pages. Damage elsewhere can lie in wait for a later
// write, so a start takes the values out of the file and puts them in a new one.

const (
	// boltLockTimeout keeps Bolt from waiting for its file lock for ever.
	boltLockTimeout = time.Second
	renewedSuffix   = ".new"
)

var errBoltDamaged = errors.New("the file is damaged, and this node's votes are lost with it")

func openBolt(path string, readOnly bool) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: boltLockTimeout, ReadOnly: readOnly}})
}

// readBolt reads a file, if there is one. Bolt meets damage with a panic, a memory
// fault, or an error of any kind.
func readBolt(path string, read func(*raftboltdb.BoltStore) error) (err error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && !errors.As(err, new(syscall.Errno)) && !errors.Is(err, bolterrors.ErrTimeout) {
			err = fmt.Errorf("%w: %w", errBoltDamaged, err)
		}
	}()
	store, err := openBolt(path, true)
	if err != nil {
		return err
	}
	defer store.Close()
	return read(store)
}

// renewBolt durably replaces a file with one that fill has written.
func renewBolt(path string, fill func(*raftboltdb.BoltStore) error) error {
	renewed := path + renewedSuffix
	if err := os.RemoveAll(renewed); err != nil {
		return err
	}
	store, err := openBolt(renewed, false)
	if err == nil {
		err = errors.Join(fill(store), store.Close())
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(renewed))
	}
	if err := seam.Rename(renewed, path); err != nil {
		return err
	}
	return seam.SyncDir(filepath.Dir(path))
}
