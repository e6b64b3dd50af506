package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"raftmq/internal/replay"
)

// CheckPeers returns the error that Start and Reform would give for this name and
// these peers, so that long work which ends in one of them can fail at its start.
func CheckPeers(name string, peers []Peer) error {
	_, err := Config{Name: name, DataDir: ".", Peers: peers}.normalised()
	return err
}

// LastEntry says where a stopped node's log ends, committed or not. Of several
// survivors, the one to Reform has the highest term, and then the highest index.
func LastEntry(dir, name string) (index, term uint64, err error) {
	config, err := Config{Name: name, DataDir: dir}.normalised()
	if err != nil {
		return 0, 0, err
	}
	if _, err := os.Stat(filepath.Join(dir, replay.JournalDir)); err != nil {
		return 0, 0, fmt.Errorf("data directory %s: it has no journal: %w", dir, err)
	}
	d := new(dataDir)
	if err = d.lockAndOpen(config); err == nil {
		index, term = d.journal().LastIndex(), d.journal().LastTerm()
	}
	if err = errors.Join(err, d.close()); err != nil {
		return 0, 0, fmt.Errorf("data directory %s: %w", dir, err)
	}
	return index, term, nil
}
