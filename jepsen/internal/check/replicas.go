package check

import "raftmq/jepsen/internal/history"

// replicas holds that a cluster ends with one state and one history: every node
// runs with the same, and a replay of its directory reaches the same again.
func replicas(r *Result, round *history.Round, _ []history.Op) {
	if len(round.Clusters) == 0 {
		r.violated("not inspected", round.End, "no cluster was inspected")
	}
	for _, cluster := range round.Clusters {
		name := clusterName(cluster.Far)
		if cluster.Complaint != "" {
			r.violated("verify failed", round.End, "%s: %s", name, cluster.Complaint)
		} else if len(cluster.Replicas) == 0 {
			r.violated("not inspected", round.End, "no node of %s was inspected", name)
		}
		var first history.Replica
		for _, node := range cluster.Replicas {
			r.examined("nodes", 1)
			r.examined("places repaired at the end", node.Repaired)
			if node.ReplayError != "" {
				r.violated("replay failed", round.End, "%s of %s: %s", node.Name, name, node.ReplayError)
			}
			if node.LiveError != "" || node.Live.Index == 0 {
				r.violated("no live state", round.End, "%s of %s gave no state: %s", node.Name, name, node.LiveError)
				continue
			}
			if first.Name == "" {
				first = node
			} else if node.Live != first.Live {
				r.violated("nodes differ", round.End, "in %s, %s ends at %v, but %s at %v", name, node.Name, node.Live, first.Name, first.Live)
			}
			// Retention can pass the entry in the moment before the node stops.
			if node.ReplayError != "" || node.Base > node.Live.Index {
				continue
			}
			r.examined("replays", 1)
			if node.Replayed != node.Live {
				r.violated("replay differs", round.End, "%s of %s ran with %v, but a replay reaches %v", node.Name, name, node.Live, node.Replayed)
			}
		}
	}
}

func clusterName(far bool) string {
	if far {
		return "the second cluster"
	}
	return "the cluster"
}
