package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/internal/chans"
	"raftmq/internal/journal"
)

const (
	// Peers that start together are found at once; absent ones are asked for
	// less and less often.
	firstFormingPause = 10 * time.Millisecond
	lastFormingPause  = 250 * time.Millisecond
	// quietWait is how long a wait is normal, and not worth a log line.
	quietWait = time.Second
)

// form returns once this node belongs to a cluster and, if it is a founder, has
// the first entry. One that joins later gets its whole log from the leader.
//
// It takes three synced steps, and a restart goes on from the last one done:
// the identity names the cluster and its founders; entry 1 follows from the
// identity; and term 1 says that the journal is no longer allowed to be empty.
func (n *Node) form(ctx context.Context) error {
	if !n.dir.stable.identity().formed() {
		self, err := n.findCluster(ctx)
		if err != nil {
			return err
		}
		if err := n.dir.stable.setIdentity(self); err != nil {
			return err
		}
		n.setWaiting("")
		n.log.Info("this node is in a cluster now", "cluster", self.Cluster, "founder", len(self.Founders) > 0)
	}
	if n.dir.stable.ballot().Term > 0 || len(n.dir.stable.identity().Founders) == 0 {
		return nil
	}
	if n.dir.journal().LastIndex() == 0 {
		configuration := raft.EncodeConfiguration(n.dir.stable.identity().firstConfiguration())
		first := journal.Record{Index: 1, Term: 1, Type: journal.TypeConfiguration, Data: configuration}
		if err := n.dir.journal().Append([]journal.Record{first}); err != nil {
			return err
		}
	}
	return n.dir.stable.update(func(b *ballot) { b.Term = 1 })
}

func (n *Node) findCluster(ctx context.Context) (identity, error) {
	if len(n.config.Peers) == 1 && !n.config.alone() {
		// It may be the wiped first node of a cluster that has grown, and has nobody to ask.
		return identity{}, errors.New("the data directory is new, and --peers lists only this node. " +
			"To join or rejoin a cluster, list one of its members too; to form a cluster of one, start once without --peers")
	}
	began, logged := time.Now(), ""
	for pause := firstFormingPause; ; pause = min(2*pause, lastFormingPause) {
		var findings []finding
		for f := range n.survey(ctx, surveyTimeout) {
			findings = append(findings, f)
		}
		self, waiting := decideForming(n.dir.stable.identity().ID, n.config, findings)
		if self.formed() {
			return self, nil
		}
		if ctx.Err() == nil {
			n.setWaiting(waiting)
			if waiting != logged && time.Since(began) > quietWait {
				n.log.Warn(waiting)
				logged = waiting
			}
		}
		if !chans.Sleep(ctx, pause) {
			return identity{}, ctx.Err()
		}
	}
}

// decideForming gives an empty node its cluster, or says what it waits for. It
// joins only a cluster that has its present id, and founds one only if it has the
// lowest name and all the others are empty and list the same peers.
func decideForming(id memberID, config Config, findings []finding) (self identity, waiting string) {
	slices.SortFunc(findings, func(a, b finding) int { return strings.Compare(a.peer.Name, b.peer.Name) })
	for _, f := range findings {
		if theirs := f.report.Identity; theirs.includes(id) && slices.Equal(theirs.names(), config.names()) {
			return identity{ID: id, Cluster: theirs.Cluster, Founders: theirs.Founders}, ""
		}
	}
	for _, f := range findings {
		// Not as a voter: that is a founder, who has the first entry. And not before the
		// change is committed: a leader without it would take this node for a removed one.
		if m, added := f.report.Committed.find(id); added && !m.Voter {
			return identity{ID: id, Cluster: f.report.Identity.Cluster, Introduced: f.report.Members.peers()}, ""
		}
	}
	founders := []founder{{ID: id, Address: config.address(config.Name)}}
	var obstacles []string
	for _, f := range findings {
		switch theirs := f.report.Identity; {
		case f.err != nil:
			obstacles = append(obstacles, f.obstacle(identity{}))
		case theirs.formed() && len(f.report.Members.named(config.Name)) > 0:
			return identity{}, fmt.Sprintf("this node's data directory is new, but %s belongs to cluster %q, which has a member of this name. "+
				"A node that has lost its data must not vote as its former self, so it waits for a leader to take it in as a new member",
				f.peer.Name, theirs.Cluster)
		case theirs.formed():
			return identity{}, fmt.Sprintf("waiting to be added to cluster %q: run `raftmq members add %s=%s`",
				theirs.Cluster, config.Name, config.address(config.Name))
		case !slices.Equal(f.report.Peers, config.Peers):
			obstacles = append(obstacles, fmt.Sprintf("%s lists other peers, %q", f.peer.Name, f.report.Peers))
		default:
			founders = append(founders, founder{ID: theirs.ID, Address: f.peer.Address})
		}
	}
	if size := len(config.Peers); size != 1 && size != 3 && size != 5 {
		return identity{}, fmt.Sprintf("waiting to be added to a cluster, since a new one has 1, 3 or 5 nodes, and %d peers are listed", size)
	}
	if len(obstacles) > 0 {
		return identity{}, "waiting for all peers, to form the cluster: " + strings.Join(obstacles, "; ")
	}
	if lowest := config.Peers[0].Name; lowest != config.Name {
		return identity{}, "waiting for " + lowest + " to form the cluster"
	}
	return identity{ID: id, Cluster: randomID(), Founders: founders}, ""
}
