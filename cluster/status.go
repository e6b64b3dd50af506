package cluster

import (
	"context"
	"net"

	"raftmq/fsm"
	"raftmq/internal/chans"
)

const (
	roleLeader      = "leader"
	roleFollower    = "follower"
	roleCandidate   = "candidate"
	roleForming     = "forming"
	roleUnreachable = "unreachable"

	// A follower learns of a commit by the next heartbeat at the latest, so
	// one that seems behind is asked again for a little longer than that.
	syncChecks        = 4
	syncCheckInterval = raftTimeout / 10
)

// Status describes the cluster as one node finds it.
type Status struct {
	// ClusterID is empty until this node has joined a cluster.
	ClusterID string `json:"cluster_id"`
	// Leader is the name of the member that leads and is ready, if any.
	Leader        string   `json:"leader"`
	QueueManagers []string `json:"queue_managers"`
	// Rules is the version in force.
	Rules uint32 `json:"rules"`
	// Members is sorted by name.
	Members []MemberStatus `json:"members"`
}

// MemberStatus describes one node.
type MemberStatus struct {
	Name string `json:"name"`
	// Role is leader, follower, candidate, forming or unreachable.
	Role          string `json:"role"`
	PeerAddress   string `json:"peer_address"`
	ClientAddress string `json:"client_address"`
	Term          uint64 `json:"term"`
	Applied       uint64 `json:"applied"`
	LastIndex     uint64 `json:"last_index"`
	// InSync says that the member votes, and has applied all that the leader
	// had when it was asked.
	InSync bool `json:"in_sync"`
	// BacklogBytes is how much of the leader's journal the member lacks.
	BacklogBytes int64 `json:"backlog_bytes"`
	PID          int   `json:"pid"`
	// HeapBytes is the live heap at the last garbage collection.
	HeapBytes uint64 `json:"heap_bytes"`
	// FreeBytes is what its disk has left. Below MinFreeBytes puts are refused.
	FreeBytes    uint64 `json:"free_bytes"`
	MinFreeBytes uint64 `json:"min_free_bytes"`
	// Voter is false while a new member catches up.
	Voter bool `json:"voter"`
	// Rules is the newest version that its build supports.
	Rules uint32 `json:"rules"`
	// Pressure says what it is short of, for which puts are refused.
	Pressure string `json:"pressure,omitempty"`
	// History is what it has on disk.
	History HistoryStatus `json:"history"`
	// Problem says why the member cannot take part.
	Problem string `json:"problem,omitempty"`
}

// DialAddress is ClientAddress, with the host of the peer address if the member listens on
// all its interfaces, since [::] would lead to this host, and is in no certificate.
func (member MemberStatus) DialAddress() string {
	host, port, _ := net.SplitHostPort(member.ClientAddress) // blank for one that is unreachable
	if peer, _, err := net.SplitHostPort(member.PeerAddress); err == nil && net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort(peer, port)
	}
	return member.ClientAddress
}

// Status asks every member about itself, and waits half a second at most for
// one that is silent. It needs no leader, and works before the cluster has formed.
func (n *Node) Status(ctx context.Context) Status {
	own := n.report()
	self := own.Identity
	findings := map[string]finding{n.config.Name: {report: own}}
	for f := range n.survey(ctx, surveyTimeout) {
		findings[f.peer.Name] = f
	}
	status := Status{ClusterID: self.Cluster, QueueManagers: own.QueueManagers}
	n.applier.inspect(func(m fsm.Machine) { status.Rules = m.Rules() })
	var leader report
	for _, f := range findings {
		if s := f.report.Status; f.inCluster(self) && s.Role == roleLeader && s.Term > leader.Status.Term {
			leader = f.report
			status.Leader, status.QueueManagers = s.Name, leader.QueueManagers
		}
	}

	patience := syncChecks
	for _, peer := range n.peers() {
		f, asked := findings[peer.Name]
		if !asked {
			continue // it was added a moment ago
		}
		for status.Leader != "" && f.inCluster(self) && !f.follows(leader) && patience > 0 && chans.Sleep(ctx, syncCheckInterval) {
			patience--
			if peer.Name == n.config.Name {
				f.report = n.report()
			} else {
				f = n.ask(ctx, peer, surveyTimeout)
			}
		}
		member := f.report.Status
		switch {
		case f.err != nil:
			member = MemberStatus{Name: peer.Name, Role: roleUnreachable, PeerAddress: peer.Address, Problem: f.err.Error()}
		case self.formed() && f.report.Identity.formed() && !f.inCluster(self):
			member.Role, member.Problem = roleUnreachable, f.obstacle(self)
		case status.Leader != "":
			member.InSync = f.inCluster(self) && f.follows(leader)
			if member.LastIndex < leader.Status.LastIndex {
				member.BacklogBytes = n.backlog(ctx, leader.Identity.ID, member.LastIndex)
			}
		}
		if status.Leader != "" && f.err != nil {
			member.Voter = len(leader.Members.named(peer.Name).voters()) > 0
		}
		status.Members = append(status.Members, member)
	}
	return status
}

func (f finding) follows(leader report) bool {
	return f.report.Leader == leader.Status.Name && !f.report.Abstains && !f.report.NonVoter && f.report.Status.Applied >= leader.Status.Applied
}

// backlog asks the leader for the size of its entries after an index.
func (n *Node) backlog(ctx context.Context, leader memberID, after uint64) int64 {
	if leader.name() == n.config.Name {
		return n.dir.journal().BytesAfter(after)
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	conn, r, err := n.dial(ctx, hello{Kind: controlStream, To: leader, After: after})
	if err != nil || conn.Close() != nil || r == nil {
		return 0
	}
	return r.JournalBytes
}
