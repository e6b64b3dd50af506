package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/internal/seam"
)

// Reform makes a data directory the only voter of a new cluster, with all that its
// journal holds. It is the way back from a lost quorum, and the last step of a
// restore. The node must not be running.
//
// The other peers join when they are started empty. The new cluster has a new id,
// so no node of the old one can mix with it. Reform may be run again if it was
// interrupted.
func Reform(dir, name string, peers []Peer) (clusterID string, err error) {
	config, err := Config{Name: name, DataDir: dir, Peers: peers}.normalised()
	if err != nil {
		return "", err
	}
	d := new(dataDir)
	clusterID, err = d.reform(config)
	if err = errors.Join(err, d.close()); err != nil {
		return "", fmt.Errorf("data directory %s: %w", dir, err)
	}
	return clusterID, nil
}

func (d *dataDir) reform(config Config) (clusterID string, err error) {
	if _, err := os.Stat(filepath.Join(config.DataDir, replay.JournalDir)); err != nil {
		return "", fmt.Errorf("it has no journal: %w", err)
	}
	if err := d.lockAndOpen(config); err != nil {
		return "", err
	}
	if d.journal().LastIndex() == 0 {
		return "", errors.New("its journal is empty")
	}
	// The new history will pass those indexes with other entries.
	if err := dropCheckpointsAfter(config.DataDir, d.journal().LastIndex()); err != nil {
		return "", err
	}

	// The identity goes first. Until the new configuration follows it, the node is
	// a member of nothing, and cannot act for the old cluster.
	self := identity{ID: newMemberID(config.Name), Cluster: randomID()}
	term := max(d.journal().LastTerm(), d.stable.ballot().Term) + 1
	if err := d.stable.setIdentity(self); err != nil {
		return "", err
	}
	if err := d.stable.update(func(b *ballot) { *b = ballot{Term: term} }); err != nil {
		return "", err
	}
	// Each other peer gets an id that no node has, so it is taken for a wiped one.
	var configuration raft.Configuration
	for _, peer := range config.Peers {
		m := member{ID: newMemberID(peer.Name), Address: peer.Address}
		if peer.Name == config.Name {
			m.ID, m.Voter = self.ID, true
		}
		configuration.Servers = append(configuration.Servers, m.server())
	}
	index := d.journal().LastIndex() + 1
	entry := journal.Record{Index: index, Term: term, Type: journal.TypeConfiguration, Data: raft.EncodeConfiguration(configuration)}
	if err := d.journal().Append([]journal.Record{entry}); err != nil {
		return "", err
	}
	d.journal().ClearMissing()
	d.journal().SetCommitted(index)
	return self.Cluster, seam.SyncDir(config.DataDir)
}

func dropCheckpointsAfter(dataDir string, last uint64) error {
	c := &checkpointer{dir: filepath.Join(dataDir, replay.CheckpointDir)}
	for _, index := range c.files() {
		if index > last {
			if err := errors.Join(c.remove(index), seam.SyncDir(c.dir)); err != nil {
				return err
			}
		}
	}
	return nil
}
