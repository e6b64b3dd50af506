package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"raftmq/commands"
	"raftmq/internal/chans"
)

const (
	// rpcTimeout allows a full append, about 8 MiB, over a slow link and disk.
	rpcTimeout = 5 * time.Second
	// maxToppedUp fits in the queue to a follower's state machine, which Raft's main
	// loop would otherwise wait for.
	maxToppedUp = 512
	// pooledStreams is one for heartbeats and one for entries, to each peer.
	pooledStreams = 2
	// resendInterval is the longest that entries wait for a peer that is back.
	// Usually its first heartbeat ends the wait sooner.
	resendInterval = raftTimeout
	// idleBeat spaces heartbeats that have nothing to tell, and sends them to all
	// followers at once. Raft has itself waited a tenth of raftTimeout or more.
	idleBeat     = raftTimeout / 3
	maxIdlePause = idleBeat - raftTimeout/10
	// installPoll is how often a follower is asked whether it has the base yet.
	installPoll = 100 * time.Millisecond
	// followerGrace is how long history is kept for a follower that makes no
	// progress. It covers a restart, or the swap that ends an install.
	followerGrace = 10 * time.Second
)

var errDeposed = errors.New("this node no longer leads in that term")

// transport is Raft's network transport with its faults stepped around. Raft's
// addresses are ignored: a member is dialled by id, at its address in Config.
type transport struct {
	*raft.NetworkTransport
	ctx      context.Context // of its Raft
	node     *Node
	admitted <-chan raft.RPC
	raft     atomic.Pointer[raft.Raft]

	mu        sync.Mutex
	followers map[raft.ServerID]*follower
}

// Raft silently does without pre-votes if its transport lacks them.
var _ raft.WithPreVote = (*transport)(nil)

// follower is what the leader has learnt about a peer in one term.
type follower struct {
	term             uint64
	since            time.Time // when the leader first turned to it
	match, matchTerm uint64    // the last entry that it has confirmed
	told             uint64    // the commit index that it has been sent
	fetches          uint64    // the base that it is fetching
	moved            time.Time // when it last confirmed more, or was busy with the base
	down             bool
	back, busy       chan struct{} // nudged when it answers again, and when it confirms more
}

func newTransport(ctx context.Context, n *Node, admitted <-chan raft.RPC, log hclog.Logger) *transport {
	return &transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream:  &streamLayer{ctx: ctx, node: n, closed: make(chan struct{})},
			Logger:  log,
			MaxPool: pooledStreams,
			Timeout: rpcTimeout,
			// Pipelined replication can hang for good after a refused append.
			MaxRPCsInFlight:         1,
			MsgpackUseNewTimeFormat: true,
		}),
		ctx:       ctx,
		node:      n,
		admitted:  admitted,
		followers: make(map[raft.ServerID]*follower),
	}
}

func (t *transport) Consumer() <-chan raft.RPC { return t.admitted }

// SetHeartbeatHandler does nothing, which keeps heartbeats on Raft's main loop.
// Handled beside it, they let a deposed leader write under its successor's term.
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntries waits for an unreachable peer instead of failing, except for a
// heartbeat. Raft would count the failures and back off for up to 10 s.
func (t *transport) AppendEntries(id raft.ServerID, _ raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	r := t.raft.Load()
	if r == nil {
		return errDeposed
	}
	if slices.ContainsFunc(request.Entries, isPlaceholder) {
		// The base has moved up to this entry. A refusal sends Raft further back, to an install.
		*response = raft.AppendEntriesResponse{Term: request.Term, LastLog: request.PrevLogEntry - 1, NoRetryBackoff: true}
		return t.ctx.Err()
	}
	t.topUp(id, request, r)
	sent := *request
	heartbeat := sent.PrevLogEntry == 0 && len(sent.Entries) == 0
	if heartbeat {
		t.pauseIfIdle(id, sent.Term)
	}
	// Read before the term is checked, so it is this term's, as is the request.
	committed := r.CommitIndex()
	if heartbeat {
		t.addCommitIndex(id, &sent, committed)
	}
	// A follower commits up to its own last entry, not the last that matched,
	// so it must not be told of more than this request proves it to hold.
	sent.LeaderCommitIndex = min(committed, sent.PrevLogEntry+uint64(len(sent.Entries)))

	for r.CurrentTerm() == sent.Term && t.ctx.Err() == nil {
		err := pastStaleStreams(func() error {
			return t.NetworkTransport.AppendEntries(id, raft.ServerAddress(id), &sent, response)
		})
		back := t.record(id, &sent, response, err)
		// So it answers when it could not store them. Raft would send older ones, and back off.
		unstored := err == nil && !response.Success && !response.NoRetryBackoff && response.Term == sent.Term && len(sent.Entries) > 0
		if err == nil && response.Success && len(sent.Entries) > 0 {
			// Raft has counted the leader's own copy already, and may now commit.
			return t.node.seams.awaitSync(t.node.dir.journal(), sent.Entries[len(sent.Entries)-1].Index)
		}
		if err == nil && !unstored || heartbeat {
			return err
		}
		if r.State() != raft.Leader || !t.node.roster().has(memberID(id)) {
			break
		}
		select {
		case <-back:
		case <-time.After(resendInterval):
		case <-t.ctx.Done():
		}
	}
	return errDeposed
}

// topUp adds later entries to a full append, while it is small. Raft bounds an
// append only by its number of entries, which must be low since they may be large,
// and a follower that is catching up would spend a sync on every few hundred bytes.
// Raft takes its progress from the request as it is afterwards.
func (t *transport) topUp(id raft.ServerID, request *raft.AppendEntriesRequest, r *raft.Raft) {
	t.mu.Lock()
	f := t.follower(id, request.Term)
	catchingUp := f != nil && f.match == request.PrevLogEntry && len(request.Entries) == maxAppendEntries
	t.mu.Unlock()
	if !catchingUp {
		return
	}
	entries, size := request.Entries, 0
	for _, entry := range entries {
		size += len(entry.Data)
	}
	for last := r.LastIndex(); size < commands.TargetEntryBytes && len(entries) < maxToppedUp && entries[len(entries)-1].Index < last; {
		record, err := t.node.dir.journal().Get(entries[len(entries)-1].Index + 1)
		if err != nil {
			break // Raft will come to it, and have it repaired
		}
		entries, size = append(entries, new(logOf(record))), size+len(record.Data)
	}
	// Only a leader's log is never truncated.
	if r.State() == raft.Leader && r.CurrentTerm() == request.Term {
		request.Entries = entries
	}
}

// InstallSnapshot sends no state. It names the base to a follower, which fetches
// it on its own, and asks again until the follower has it.
func (t *transport) InstallSnapshot(id raft.ServerID, _ raft.ServerAddress, request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader) error {
	r := t.raft.Load()
	request.Leader = []byte(t.node.address(t.node.config.Name)) // the follower's log may be older than this member
	for announced := false; r != nil && r.CurrentTerm() == request.Term && r.State() == raft.Leader && t.node.roster().has(memberID(id)); {
		if err := t.NetworkTransport.InstallSnapshot(id, raft.ServerAddress(id), request, response, data); err == nil {
			t.mu.Lock()
			if f := t.follower(id, request.Term); f != nil {
				f.fetches, f.moved = request.LastLogIndex, time.Now()
			}
			t.mu.Unlock()
			if response.Success || response.Term > request.Term {
				return nil
			}
			if !announced {
				announced = true
				t.node.log.Info("a follower is behind the history that this node keeps, and fetches the base", "peer", memberID(id).name())
			}
		}
		if !chans.Sleep(t.ctx, installPoll) {
			break
		}
	}
	return errDeposed
}

// neededByFollowers returns the oldest entry from which a follower is catching up.
func (t *transport) neededByFollowers() (index uint64, ok bool) {
	r := t.raft.Load()
	if r.State() != raft.Leader {
		return 0, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.followers {
		if has := max(f.match, f.fetches); f.term == r.CurrentTerm() && time.Since(f.moved) < followerGrace && (!ok || has < index) {
			index, ok = has, true
		}
	}
	return index, ok
}

// follower needs t.mu. It returns nil for a term that is over.
func (t *transport) follower(id raft.ServerID, term uint64) *follower {
	f := t.followers[id]
	if f == nil || f.term < term {
		f = &follower{term: term, since: time.Now(), back: make(chan struct{}, 1), busy: make(chan struct{}, 1)}
		t.followers[id] = f
	}
	if f.term > term {
		return nil
	}
	return f
}

func (t *transport) pauseIfIdle(id raft.ServerID, term uint64) {
	t.mu.Lock()
	f := t.follower(id, term)
	idle := f != nil && f.told > 0 && f.told >= f.match
	t.mu.Unlock()
	if idle {
		select {
		case <-f.busy:
		case <-time.After(min(chans.UntilBeat(idleBeat), maxIdlePause)):
		}
	}
}

// addCommitIndex makes a heartbeat an empty append, if there is a commit to tell of.
func (t *transport) addCommitIndex(id raft.ServerID, heartbeat *raft.AppendEntriesRequest, committed uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.follower(id, heartbeat.Term); f != nil && min(committed, f.match) > f.told {
		heartbeat.PrevLogEntry, heartbeat.PrevLogTerm = f.match, f.matchTerm
	}
}

// record notes how an append went. The channel is nudged when the peer is back.
func (t *transport) record(id raft.ServerID, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse, err error) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.follower(id, request.Term)
	if f == nil || t.ctx.Err() != nil {
		return nil
	}
	if err != nil {
		if !f.down {
			t.node.log.Warn("cannot reach a follower", "peer", memberID(id).name(), "error", err)
		}
		f.down, f.told = true, 0
		return f.back
	}
	if f.down {
		t.node.log.Info("a follower is back", "peer", memberID(id).name())
		f.down = false
		chans.Nudge(f.back)
	}
	// Also when refused: heartbeats must stay plain for a peer that lost entries.
	f.told = max(f.told, request.LeaderCommitIndex)
	last, lastTerm := request.PrevLogEntry, request.PrevLogTerm
	if n := len(request.Entries); n > 0 {
		last, lastTerm = request.Entries[n-1].Index, request.Entries[n-1].Term
	}
	if response.Success && last > f.match {
		f.match, f.matchTerm, f.moved = last, lastTerm, time.Now()
		chans.Nudge(f.busy)
	}
	return f.back
}

// bestFollower is the reachable voter that has confirmed the most.
func (t *transport) bestFollower(term uint64, members []raft.Server) (best raft.Server, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var most uint64
	for _, member := range members {
		f := t.followers[member.ID]
		if f != nil && f.term == term && !f.down && f.match > most && member.Suffrage == raft.Voter {
			best, most = member, f.match
		}
	}
	return best, most > 0
}

// awaitsVoter reports whether it is too early in the term to judge one of those
// other voters, which has neither confirmed an entry nor been found down.
func (t *transport) awaitsVoter(term uint64, others []raft.Server) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.ContainsFunc(others, func(member raft.Server) bool {
		f := t.followers[member.ID]
		return member.Suffrage == raft.Voter && (f == nil || f.term != term || !f.down && f.match == 0 && time.Since(f.since) < rpcTimeout)
	})
}

func (t *transport) RequestPreVote(id raft.ServerID, _ raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) error {
	return t.canvass(func() error {
		return t.NetworkTransport.RequestPreVote(id, raft.ServerAddress(id), request, response)
	})
}

func (t *transport) RequestVote(id raft.ServerID, _ raft.ServerAddress, request *raft.RequestVoteRequest, response *raft.RequestVoteResponse) error {
	return t.canvass(func() error {
		return t.NetworkTransport.RequestVote(id, raft.ServerAddress(id), request, response)
	})
}

func (t *transport) TimeoutNow(id raft.ServerID, _ raft.ServerAddress, request *raft.TimeoutNowRequest, response *raft.TimeoutNowResponse) error {
	return t.NetworkTransport.TimeoutNow(id, raft.ServerAddress(id), request, response)
}

// canvass asks for a vote, unless this node may not stand.
func (t *transport) canvass(ask func() error) error {
	if reason := t.node.dir.abstains(); reason != "" {
		return errors.New(reason)
	}
	if t.node.fullDisk.justRefused() {
		return errDiskFull
	}
	return pastStaleStreams(ask)
}

// pastStaleStreams repeats a failed request until it has had a fresh stream.
// Pooled ones may date from before the peer's restart, and Raft asks for a vote
// only once in an election.
func pastStaleStreams(request func() error) (err error) {
	for range pooledStreams + 1 {
		if err = request(); err == nil || errors.As(err, new(dialError)) {
			break
		}
	}
	return err
}

type dialError struct{ error }

// streamLayer gives Raft its share of the peer port.
type streamLayer struct {
	ctx    context.Context
	node   *Node
	closed chan struct{}
}

func (s *streamLayer) Dial(id raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	conn, _, err := s.node.dial(ctx, hello{Kind: raftStream, To: memberID(id)})
	if err != nil {
		return nil, dialError{err}
	}
	return closeWith(s.ctx, conn, func() {}), nil
}

func (s *streamLayer) Accept() (net.Conn, error) {
	select {
	case conn := <-s.node.port.raftStreams:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

// Close is called once, by the NetworkTransport.
func (s *streamLayer) Close() error {
	close(s.closed)
	return nil
}

// Addr is what Raft records as this node's address in votes and appends.
func (s *streamLayer) Addr() net.Addr { return memberAddr(s.node.dir.stable.identity().ID) }

type memberAddr string

func (memberAddr) Network() string { return "raftmq" }

func (a memberAddr) String() string { return string(a) }
