package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hashicorp/raft"

	"raftmq/fsm"
	"raftmq/internal/journal"
)

// surveyTimeout is how long a peer has to give its report.
const surveyTimeout = 500 * time.Millisecond

// report is what a node says of itself on a control stream. Forming, failover,
// the check of clocks, upgrades and Status all work from it.
type report struct {
	Identity      identity     `json:"identity"`
	Peers         []Peer       `json:"peers"`
	Status        MemberStatus `json:"status"`
	QueueManagers []string     `json:"queue_managers"`
	Leader        string       `json:"leader"`
	LastTerm      uint64       `json:"last_term"`
	LostTerm      uint64       `json:"lost_term"`  // the newest term whose leader it found gone
	FirstTerm     uint64       `json:"first_term"` // of the first leader that it has seen since it started
	Abstains      bool         `json:"abstains"`
	NonVoter      bool         `json:"non_voter"`
	Members       roster       `json:"members"`
	Committed     roster       `json:"committed"`     // the members, without a change that may yet be undone
	JournalBytes  int64        `json:"journal_bytes"` // after the entry that the hello names
	Rules         uint32       `json:"rules"`         // the newest that its build supports
	Wall          int64        `json:"wall"`

	// What its own history needs of the leader, who alone proposes checkpoints.
	WantsCheckpoint   bool  `json:"wants_checkpoint"`
	CheckpointSpacing int64 `json:"checkpoint_spacing"`
}

func (n *Node) report() report {
	// Read first: once it is set, the last entry read below is final.
	lostTerm := n.lostTerm.Load()
	leadership, _ := n.Leadership()
	abstains := n.dir.abstains()
	members := n.roster()
	status := MemberStatus{
		Name:          n.config.Name,
		Role:          roleForming,
		PeerAddress:   n.config.address(n.config.Name),
		ClientAddress: n.config.ClientAddress,
		LastIndex:     n.dir.journal().LastIndex(),
		Applied:       n.appliedIndex(),
		PID:           os.Getpid(),
		HeapBytes:     liveHeap(),
		Voter:         members.voters().has(n.dir.stable.identity().ID),
		Rules:         fsm.Rules,
		History:       n.history(),
		Problem:       abstains,
	}
	if waiting := n.waiting.Load(); waiting != nil && abstains == "" && leadership.Leader == "" {
		status.Problem = *waiting
	}
	if r := n.room.Load(); r != nil {
		status.FreeBytes, status.MinFreeBytes = r.diskFree, r.minFree
	}
	if cause := n.ownPressure.Load(); cause != nil {
		status.Pressure = *cause
	}
	if task := n.task.Load(); task != nil && *task != "" {
		status.Problem = *task
	} else if n.fullDisk.full() {
		status.Problem = errDiskFull.Error()
	}
	if c := n.consensus.Load(); c != nil {
		status.Term = c.CurrentTerm()
		switch {
		case leadership.Self:
			status.Role = roleLeader
		case leadership.Leader != "" || c.State() == raft.Follower || abstains != "":
			status.Role = roleFollower
		default:
			status.Role = roleCandidate
		}
	}
	return report{
		Identity:      n.dir.stable.identity(),
		Peers:         n.config.Peers,
		Status:        status,
		QueueManagers: *n.applier.queueManagers.Load(),
		Leader:        leadership.Leader,
		LastTerm:      n.dir.journal().LastTerm(),
		LostTerm:      lostTerm,
		FirstTerm:     n.firstTerm.Load(),
		Abstains:      abstains != "",
		NonVoter:      !status.Voter,
		Members:       members,
		Committed:     *n.applier.members.Load(),
		Rules:         fsm.Rules,
		Wall:          n.wall().UnixNano(),

		WantsCheckpoint:   n.wantsCheckpoint(),
		CheckpointSpacing: n.config.History.checkpointSpacing(),
	}
}

// appliedIndex counts the committed entries that need no applying too, so that
// nodes in the same state give the same number.
func (n *Node) appliedIndex() uint64 {
	index := n.applier.index.Load()
	for committed := n.dir.journal().Committed(); index < committed; index++ {
		if next, err := n.dir.journal().Get(index + 1); err != nil || next.Type == journal.TypeCommand {
			break
		}
	}
	return index
}

// finding is a peer's report, or why there is none.
type finding struct {
	peer     Peer
	report   report
	err      error
	asked    time.Time
	received time.Time
}

// survey asks all the other nodes at once. The channel yields a finding for
// each as it comes, and is then closed; the caller may leave it early.
func (n *Node) survey(ctx context.Context, timeout time.Duration) <-chan finding {
	peers := n.peers()
	others := len(peers) - 1
	arrivals, findings := make(chan finding), make(chan finding, others)
	for _, peer := range peers {
		if peer.Name != n.config.Name {
			go func() { arrivals <- n.ask(ctx, peer, timeout) }()
		}
	}
	go func() {
		defer close(findings)
		for range others {
			findings <- <-arrivals
		}
	}()
	return findings
}

func (n *Node) ask(ctx context.Context, peer Peer, timeout time.Duration) finding {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	asked := time.Now()
	conn, r, err := n.dialAt(ctx, peer.Address, hello{Kind: controlStream, To: memberID(peer.Name)})
	if err != nil {
		if errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("it does not answer")
		}
		return finding{peer: peer, err: err}
	}
	conn.Close()
	if r == nil || r.Identity.ID.name() != peer.Name {
		return finding{peer: peer, err: errNotPeerProtocol}
	}
	return finding{peer: peer, report: *r, asked: asked, received: time.Now()}
}

// inCluster reports whether the peer answered as a member of that cluster.
func (f finding) inCluster(self identity) bool {
	return f.err == nil && self.formed() && f.report.Identity.Cluster == self.Cluster
}

// obstacle says why the peer is of no help to this node's cluster, or "".
func (f finding) obstacle(self identity) string {
	theirs := f.report.Identity
	switch {
	case f.err != nil:
		return fmt.Sprintf("%s at %s is unreachable (%v)", f.peer.Name, f.peer.Address, f.err)
	case !theirs.formed():
		return f.peer.Name + " has an empty data directory"
	case theirs.Cluster != self.Cluster:
		return fmt.Sprintf("%s belongs to another cluster, %q", f.peer.Name, theirs.Cluster)
	case f.report.Abstains:
		return f.peer.Name + " has lost data and does not vote"
	}
	return ""
}
