// Package workload holds the clients of a round. They use the public API or AMQP
// alone, and only record: package check judges.
package workload

import "context"

// Workload is a set of objects and of clients that use them. Its objects' names
// begin with its own, so that all workloads can share a cluster.
type Workload struct {
	Name string
	// NeedsFar asks for a second cluster, whose queue manager is FarQMgr.
	NeedsFar bool
	// Setup defines the objects, before any fault.
	Setup func(context.Context, *Env) error
	// Run starts the clients with Env.Play, and returns at once.
	Run func(context.Context, *Env)
	// Finish runs once the faults are over, all clients have returned and the
	// cluster has ended their connections. It takes what is left, for the record.
	Finish func(context.Context, *Env) error
}

// The queue managers of the two clusters.
const (
	NearQMgr = "QM1"
	FarQMgr  = "QM2"
)

// All lists the workloads.
func All() []Workload {
	return []Workload{
		queue(),
		durable(),
		expiry(),
		request(),
		channel(),
		admin(),
		linearizable(),
		mustdup(),
		transfer(),
		overAMQP(),
	}
}
