package metrics

import (
	"net/http"
	"time"

	"raftmq/cluster"
	"raftmq/internal/door/web"
	"raftmq/projections"
)

type overview struct {
	Node          string    `json:"node"`
	Time          time.Time `json:"time"`
	ClusterID     string    `json:"cluster_id"`
	Leader        string    `json:"leader"`
	Elections     uint64    `json:"elections"`
	Nodes         []nodeRow `json:"nodes"`
	QueueManagers []qmgrRow `json:"queue_managers"`
	load
	History        history   `json:"history"`
	Attention      []concern `json:"attention"`
	AttentionTotal int       `json:"attention_total"`
}

type load struct {
	Depth   int     `json:"depth"`
	PutRate float64 `json:"put_rate"`
	GetRate float64 `json:"get_rate"`
}

func (l *load) add(depth int, rates projections.Rates) {
	l.Depth, l.PutRate, l.GetRate = l.Depth+depth, rounded(l.PutRate+rates.Put), rounded(l.GetRate+rates.Get)
}

type nodeRow struct {
	Name          string `json:"name"`
	Role          string `json:"role"`
	ClientAddress string `json:"client_address"`
	Term          uint64 `json:"term"`
	Applied       uint64 `json:"applied"`
	InSync        bool   `json:"in_sync"`
	Voter         bool   `json:"voter"`
	LagEntries    uint64 `json:"lag_entries"`
	LagBytes      int64  `json:"lag_bytes"`
	HistoryBytes  int64  `json:"history_bytes"`
	FreeBytes     uint64 `json:"free_bytes"`
	HeapBytes     uint64 `json:"heap_bytes"`
	Problem       string `json:"problem,omitempty"`
	Pressure      string `json:"pressure,omitempty"`
}

type qmgrRow struct {
	Name          string `json:"name"`
	Queues        int    `json:"queues"`
	Subscriptions int    `json:"subscriptions"`
	Channels      int    `json:"channels"`
	Connections   int    `json:"connections"`
	load
}

func (m *Monitor) overview(w http.ResponseWriter, r *web.Request) error {
	status, own := m.members(r.Context()), m.node.Measures()
	sample, views := m.views(r.Caller)
	o := overview{
		Node: own.Name, Time: sample.Time.UTC(), ClusterID: status.ClusterID, Leader: status.Leader, Elections: own.Elections,
		Nodes: []nodeRow{}, QueueManagers: []qmgrRow{},
	}
	for _, member := range status.Members {
		o.Nodes = append(o.Nodes, nodeRow{
			Name: member.Name, Role: member.Role, ClientAddress: member.DialAddress(), Term: member.Term, Applied: member.Applied,
			InSync: member.InSync, Voter: member.Voter, LagEntries: lag(status, member), LagBytes: member.BacklogBytes,
			HistoryBytes: member.History.DiskBytes, FreeBytes: member.FreeBytes, HeapBytes: member.HeapBytes,
			Problem: member.Problem, Pressure: member.Pressure,
		})
	}
	var charted []*projections.QMgr
	for _, v := range views {
		row := v.qmgrRow()
		o.QueueManagers = append(o.QueueManagers, row)
		if o.add(row.Depth, projections.Rates{Put: row.PutRate, Get: row.GetRate}); v.sees.QMgr() {
			charted = append(charted, v.QMgr)
		}
	}
	o.History = historyOf(sample.QMgrHistory(charted...))
	o.Attention, o.AttentionTotal = attention(status, views)
	return web.WriteJSON(w, http.StatusOK, o)
}

func reachable(member cluster.MemberStatus) bool { return member.Role != "unreachable" }

// lag is how many entries the leader has applied and the member has not, if both answered.
func lag(status cluster.Status, member cluster.MemberStatus) uint64 {
	for _, leader := range status.Members {
		if leader.Name == status.Leader && reachable(member) {
			return leader.Applied - min(leader.Applied, member.Applied)
		}
	}
	return 0
}

// qmgrRow counts what the lists show at first. Who may not DISPLAY the queue manager
// gets the load of its own queues alone.
func (v view) qmgrRow() qmgrRow {
	row, usual := qmgrRow{Name: v.Name}, listing{}
	whole := v.sees.QMgr()
	if whole {
		row.Connections = v.Connections
		row.add(v.Depth, v.sample.QMgrRates(v.QMgr))
	}
	for q := range v.queues {
		if usual.wants(q.Name, queueInUse(q)) {
			row.Queues++
		}
		if !whole && v.Counts(q) {
			row.add(q.Depth, v.sample.QueueRates(q))
		}
	}
	for range v.subscriptions {
		row.Subscriptions++
	}
	for ch := range v.channels {
		if usual.wants(ch.Name, channelInUse(ch)) {
			row.Channels++
		}
	}
	return row
}
