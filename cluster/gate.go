package cluster

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"raftmq/internal/journal"
)

// gate stands between the network and Raft's main loop, and keeps from Raft
// the requests that it would obey when it should not.
type gate struct {
	consensus *consensus
	dir       *dataDir
	log       hclog.Logger
	fail      func(error)
	awaitSync func(*journal.Journal, uint64) error
	admitted  chan raft.RPC
	behind    chan Peer // gives the leader whose base this node lacks, to whoever is free to fetch it
	// fetchFails keeps installs unanswered, so that the leader holds no history for a fetch that is getting nowhere.
	fetchFails atomic.Bool
}

func (g *gate) run(ctx context.Context, arriving <-chan raft.RPC) {
	// A node only ever begins to abstain before its Raft starts.
	abstains := g.dir.abstains()
	if abstains != "" {
		g.log.Warn("this node has lost data: " + abstains)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case rpc := <-arriving:
			g.markCommitted()
			if request, ok := rpc.Command.(*raft.InstallSnapshotRequest); ok {
				rpc.Respond(g.answerInstall(request))
			} else if err := g.check(rpc, abstains); err != nil {
				rpc.Respond(nil, err)
			} else if abstains == "" {
				g.admit(ctx, rpc)
			} else {
				g.admitWhileBehind(ctx, rpc)
				if abstains = g.dir.abstains(); abstains == "" {
					g.log.Info("caught up with the leader; voting again")
				}
			}
		}
	}
}

func (g *gate) check(rpc raft.RPC, abstains string) error {
	switch request := rpc.Command.(type) {
	case *raft.AppendEntriesRequest:
		return nil
	case *raft.TimeoutNowRequest:
		if memberID(request.ID) != g.consensus.view().leader || !g.consensus.votes() {
			return errors.New("only a voter takes over, and only from its own leader")
		}
	}
	if abstains != "" {
		return errors.New(abstains)
	}
	return nil
}

// answerInstall succeeds once the journal has the leader's base, and until then
// has it fetched. Raft sees nothing of it.
func (g *gate) answerInstall(request *raft.InstallSnapshotRequest) (*raft.InstallSnapshotResponse, error) {
	response := &raft.InstallSnapshotResponse{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}, Term: g.consensus.CurrentTerm()}
	if request.Term < response.Term {
		return response, nil
	}
	if response.Success = holds(g.dir.journal(), request.LastLogIndex, request.LastLogTerm); !response.Success {
		select {
		case g.behind <- Peer{memberID(request.ID).name(), string(request.Leader)}:
		default:
		}
		if g.fetchFails.Load() {
			return nil, errors.New("it cannot fetch the base")
		}
	}
	return response, nil
}

// fromBase cuts from an append what lies before the base, where Raft would find
// nothing to compare it with. Those entries are committed, so they match.
func fromBase(request *raft.AppendEntriesRequest, base journal.Link) *raft.AppendEntriesRequest {
	if request.PrevLogEntry >= base.Index {
		return request
	}
	cut := *request
	if skip := base.Index - request.PrevLogEntry; skip <= uint64(len(request.Entries)) {
		cut.PrevLogEntry, cut.PrevLogTerm, cut.Entries = base.Index, base.Term, request.Entries[skip:]
	} else {
		cut.PrevLogEntry, cut.PrevLogTerm, cut.Entries, cut.LeaderCommitIndex = 0, 0, nil, 0
	}
	return &cut
}

func (g *gate) admit(ctx context.Context, rpc raft.RPC) {
	if request, ok := rpc.Command.(*raft.AppendEntriesRequest); ok {
		// Raft vouches for the entries that it finds it has, which this node may just
		// have written as leader. After a failed sync the node is stopping.
		if err := g.awaitSync(g.dir.journal(), math.MaxUint64); err != nil {
			rpc.Respond(nil, err)
			return
		}
		rpc.Command = fromBase(request, g.dir.journal().Base())
	}
	switch request := rpc.Command.(type) {
	case *raft.RequestPreVoteRequest:
		g.vouchFor(&request.RPCHeader, request.LastLogTerm, request.LastLogIndex)
	case *raft.RequestVoteRequest:
		g.vouchFor(&request.RPCHeader, request.LastLogTerm, request.LastLogIndex)
	}
	select {
	case g.admitted <- rpc:
	case <-ctx.Done():
	}
}

// vouchFor gets a hearing for a candidate whose log is ahead of this node's, and so
// may hold its promotion. Raft refuses any id that it does not know as a voter's,
// though no other node may be able to win. It uses the id for nothing else: the
// vote goes to the header's address.
func (g *gate) vouchFor(candidate *raft.RPCHeader, lastTerm, lastIndex uint64) {
	j, voters := g.dir.journal(), g.consensus.roster().voters()
	ahead := cmp.Or(cmp.Compare(lastTerm, j.LastTerm()), cmp.Compare(lastIndex, j.LastIndex())) > 0
	if ahead && len(voters) > 0 && !voters.has(memberID(candidate.ID)) {
		candidate.ID = []byte(voters[0].ID)
	}
}

// admitWhileBehind passes an append on, and notices when this node has caught
// up. An empty append names the leader's last entry, or the last that this node
// ever confirmed to it. If that is of the leader's own term and we hold it, we
// hold everything that any leader has counted on us for.
func (g *gate) admitWhileBehind(ctx context.Context, rpc raft.RPC) {
	response := make(chan raft.RPCResponse, 1)
	g.admit(ctx, raft.RPC{Command: rpc.Command, RespChan: response})
	select {
	case <-ctx.Done():
	case result := <-response:
		request, _ := rpc.Command.(*raft.AppendEntriesRequest)
		answer, ok := result.Response.(*raft.AppendEntriesResponse)
		if ok && answer.Success && len(request.Entries) == 0 && request.PrevLogTerm == request.Term {
			if err := g.dir.caughtUp(); err != nil {
				g.fail(err)
			}
		}
		rpc.RespChan <- result
	}
}

// stand makes this node's Raft start an election now, without a pre-vote.
func (g *gate) stand(ctx context.Context) {
	request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
	g.admit(ctx, raft.RPC{Command: request, RespChan: make(chan raft.RPCResponse, 1)})
}

// markCommitted moves the journal's mark over the no-ops and barriers that the
// applier never sees.
func (g *gate) markCommitted() {
	g.dir.journal().SetCommitted(g.consensus.CommitIndex())
}
