package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"raftmq/cluster"
)

type measures = cluster.Measures

var nodeTable = newTable([]string{"node"},
	flag("raftmq_is_leader", "Whether this node leads.", func(m measures) bool { return m.Leader == m.Name }),
	flag("raftmq_has_leader", "Whether this node knows a leader.", func(m measures) bool { return m.Leader != "" }),
	counter("raftmq_elections_total", "Terms in which this node has known a leader.", func(m measures) uint64 { return m.Elections }),
	gauge("raftmq_term", "The Raft term.", func(m measures) uint64 { return m.Term }),
	gauge("raftmq_applied_index", "The last log entry that this node has applied.", func(m measures) uint64 { return m.Applied }),
	gauge("raftmq_history_bytes", "The size of the journal and checkpoints.", func(m measures) int64 { return m.History.DiskBytes }),
	gauge("raftmq_history_start_timestamp_seconds", "The time from which all entries are kept.", func(m measures) int64 { return m.History.Since.Unix() }).
		where(func(m measures) bool { return !m.History.Since.IsZero() }),
	gauge("raftmq_disk_free_bytes", "Free space on the data directory's disk.", func(m measures) uint64 { return m.FreeBytes }).where(diskMeasured),
	gauge("raftmq_disk_min_free_bytes", "The free space below which puts are refused.", func(m measures) uint64 { return m.MinFreeBytes }).where(diskMeasured),
	flag("raftmq_refusing_puts", "Whether this node is so short of disk or memory that puts are refused.", func(m measures) bool { return m.Pressure != "" }),
	counter("raftmq_repairs_total", "Damaged entries, bodies and checkpoints that were repaired.", func(m measures) int { return m.History.Repairs }),
	gauge("raftmq_damaged_records", "Damage that awaits repair.", func(m measures) int { return m.History.Damaged }),
)

func diskMeasured(m measures) bool { return m.MinFreeBytes > 0 }

var (
	commitLatency = prometheus.NewDesc("raftmq_commit_duration_seconds", "From proposing a log entry to having applied it, while this node leads.", []string{"node"}, nil)
	syncLatency   = prometheus.NewDesc("raftmq_sync_duration_seconds", "The sync of an append to the journal.", []string{"node"}, nil)
)

func (out exporter) node(m measures) {
	nodeTable.export(out, m, m.Name)
	for desc, l := range map[*prometheus.Desc]cluster.Latencies{commitLatency: m.Commit, syncLatency: m.Sync} {
		buckets := map[float64]uint64{}
		for i, bound := range l.Bounds {
			buckets[bound] = l.Counts[i]
		}
		out <- prometheus.MustNewConstHistogram(desc, l.Total, l.Seconds, buckets, m.Name)
	}
}

// replica is a member as the leader finds it.
type replica struct {
	cluster.MemberStatus
	lag uint64
}

func (r replica) up() bool { return reachable(r.MemberStatus) }

var replicaTable = newTable([]string{"member"},
	flag("raftmq_replica_up", "Whether the member answers the leader.", replica.up),
	flag("raftmq_replica_in_sync", "Whether the member votes, and has applied all that the leader had.", func(r replica) bool { return r.InSync }),
	gauge("raftmq_replica_lag_entries", "Log entries that the leader has applied and the member has not.", func(r replica) uint64 { return r.lag }).where(replica.up),
	gauge("raftmq_replica_lag_bytes", "How much of the leader's journal the member lacks.", func(r replica) int64 { return r.BacklogBytes }).where(replica.up),
)

func (out exporter) members(status cluster.Status) {
	for _, member := range status.Members {
		replicaTable.export(out, replica{member, lag(status, member)}, member.Name)
	}
}
