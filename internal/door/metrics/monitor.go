// Package metrics shows a node over HTTP: Prometheus metrics, health, and the
// read-only routes that a console polls. All of it comes from this node's own state,
// so it needs no leader and writes nothing to the log. A caller sees what it may DISPLAY.
package metrics

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/internal/chans"
	"raftmq/internal/door/web"
	"raftmq/mq"
	"raftmq/projections"
)

// statusLife is how long one survey of the members serves all callers.
const statusLife = time.Second

// Monitor watches one node.
type Monitor struct {
	node       *cluster.Node
	statistics *projections.Statistics
	scrapes    chan struct{} // a token for each that is under way

	mu       sync.Mutex
	status   cluster.Status
	surveyed time.Time
	under    cluster.Leadership // when it was surveyed
}

// New returns a Monitor, which has no rates until it Runs.
func New(node *cluster.Node) *Monitor {
	return &Monitor{node: node, statistics: projections.NewStatistics(node.Inspect), scrapes: make(chan struct{}, maxScrapes)}
}

// Run records the history until the context ends.
func (m *Monitor) Run(ctx context.Context) {
	// What a starting node has yet to apply is no traffic of now.
	for leadership, changed := m.node.Leadership(); leadership.Leader == ""; leadership, changed = m.node.Leadership() {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
	for pause := time.Duration(0); chans.Sleep(ctx, pause); pause = chans.UntilBeat(projections.Step) {
		m.statistics.Record(time.Now())
	}
}

// Routes lists what it serves.
func (m *Monitor) Routes() []web.Route {
	const qmgr = "/raftmq/v1/qmgr/{qmgr}"
	get := func(pattern string, access web.Access, serve func(http.ResponseWriter, *web.Request) error) web.Route {
		return web.Route{Method: http.MethodGet, Pattern: pattern, Access: access, Serve: serve}
	}
	return []web.Route{
		get("/healthz", web.Anyone, probe(m.node.Alive, "the node has stopped")),
		get("/readyz", web.Anyone, probe(m.node.Ready, "the node has no leader, or is stopping")),
		get("/metrics", web.LoggedIn, m.scrape),
		get("/raftmq/v1/overview", web.LoggedIn, m.overview),
		get(qmgr+"/queues", web.LoggedIn, about(m, listQueues)),
		get(qmgr+"/queues/{queue}", web.LoggedIn, about(m, m.showQueue)),
		get(qmgr+"/subscriptions", web.LoggedIn, about(m, listSubscriptions)),
		get(qmgr+"/channels", web.LoggedIn, about(m, listChannels)),
		get(qmgr+"/flow", web.LoggedIn, about(m, showFlow)),
	}
}

func probe(holds func() bool, otherwise string) func(http.ResponseWriter, *web.Request) error {
	return func(w http.ResponseWriter, _ *web.Request) error {
		status, text := http.StatusOK, "ok"
		if !holds() {
			status, text = http.StatusServiceUnavailable, otherwise
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(status)
		_, err := fmt.Fprintln(w, text)
		return err
	}
}

// members asks the other nodes, unless that has just been done under the same leader.
func (m *Monitor) members(ctx context.Context) cluster.Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	if leadership, _ := m.node.Leadership(); leadership != m.under || time.Since(m.surveyed) > statusLife {
		// A caller that hangs up must not make the members look unreachable to the next.
		m.status = m.node.Status(context.WithoutCancel(ctx))
		m.surveyed, m.under = time.Now(), leadership
	}
	return m.status
}

// view is one queue manager as one caller sees it.
type view struct {
	*projections.QMgr
	sample *projections.Sample
	sees   fsm.Sight
}

// views has one for each queue manager that the caller may connect to.
func (m *Monitor) views(caller *fsm.Caller) (*projections.Sample, []view) {
	sample := m.statistics.Sample(time.Now())
	var sights map[string]fsm.Sight
	m.node.Inspect(func(machine fsm.Machine) { sights = machine.Sights(caller) })
	var views []view
	for i, qm := range sample.QMgrs {
		if sight, admitted := sights[qm.Name]; admitted {
			views = append(views, view{&sample.QMgrs[i], sample, sight})
		}
	}
	return sample, views
}

// about serves a question about the queue manager that the path names.
func about[Answer any](m *Monitor, answer func(view, *web.Request) (Answer, error)) func(http.ResponseWriter, *web.Request) error {
	return func(w http.ResponseWriter, r *web.Request) error {
		_, views := m.views(r.Caller)
		for _, v := range views {
			if v.Name == r.PathValue("qmgr") {
				body, err := answer(v, r)
				if err != nil {
					return err
				}
				return web.WriteJSON(w, http.StatusOK, body)
			}
		}
		return commands.Refusef(mq.QueueManagerNameError, "there is no queue manager %.64q that you may connect to", r.PathValue("qmgr")).Err()
	}
}

// queues yields those that the caller may see.
func (v view) queues(yield func(*fsm.QueueStat) bool) {
	for i := range v.Queues {
		if q := &v.Queues[i]; v.sees.Queue(q) && !yield(q) {
			return
		}
	}
}

func (v view) subscriptions(yield func(*fsm.SubscriptionStat) bool) {
	for i := range v.Subscriptions {
		if sub := &v.Subscriptions[i]; v.sees.Subscription(sub) && !yield(sub) {
			return
		}
	}
}

func (v view) channels(yield func(*fsm.ChannelStat) bool) {
	for i := range v.Channels {
		if ch := &v.Channels[i]; v.sees.Channel(ch) && !yield(ch) {
			return
		}
	}
}

// backlog returns a subscription's queue, or nil if that is elsewhere or not to be seen.
func (v view) backlog(sub *fsm.SubscriptionStat) *fsm.QueueStat {
	if q := v.sample.Destination(sub.DeliversTo); q != nil && v.sees.Queue(q) {
		return q
	}
	return nil
}

// secondsSince is zero for a wall time of never, or one that another node's clock put ahead.
func (v view) secondsSince(wall int64) float64 {
	if wall == 0 {
		return 0
	}
	return max(v.sample.Time.Sub(time.Unix(0, wall)), 0).Truncate(time.Millisecond).Seconds()
}

// streamTargets returns the ids of the queues that copies go to, and for each whether
// any of those is MUSTDUP.
func streamTargets(census *projections.Census) map[uint64]bool {
	targets := map[uint64]bool{}
	for _, qm := range census.QMgrs {
		for i := range qm.Queues {
			if q := &qm.Queues[i]; q.StreamsTo != 0 {
				targets[q.StreamsTo] = targets[q.StreamsTo] || q.MustDuplicate
			}
		}
	}
	return targets
}
