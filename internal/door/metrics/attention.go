package metrics

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"raftmq/cluster"
	"raftmq/fsm"
)

// The thresholds are those of the alert rules.
const (
	nearlyFull    = 0.8
	targetFilling = 0.7
	oldAge        = 10 * time.Minute
	// lowDiskFactor times --min-free leaves time to act before puts are refused.
	lowDiskFactor = 4

	maxConcerns = 50
)

type severity string

const (
	critical severity = "critical"
	warning  severity = "warning"
)

// concern is something that an operator should look at.
type concern struct {
	Severity severity `json:"severity"`
	Kind     string   `json:"kind"`
	QMgr     string   `json:"qmgr,omitempty"`
	Name     string   `json:"name,omitempty"`
	Text     string   `json:"text"`
}

// concerns keeps the first few of each severity, and counts all.
type concerns struct {
	bySeverity map[severity][]concern
	total      int
}

type reporter func(s severity, format string, args ...any)

func (c *concerns) about(kind, qmgr, name string) reporter {
	return func(s severity, format string, args ...any) {
		if c.total++; len(c.bySeverity[s]) < maxConcerns {
			c.bySeverity[s] = append(c.bySeverity[s], concern{s, kind, qmgr, name, fmt.Sprintf(format, args...)})
		}
	}
}

// attention returns the worst concerns, and how many there are.
func attention(status cluster.Status, views []view) ([]concern, int) {
	c := concerns{bySeverity: map[severity][]concern{}}
	if status.Leader == "" {
		c.about("cluster", "", "")(critical, "The cluster has no leader, so no message can be put or got. These figures may be out of date.")
	}
	for _, member := range status.Members {
		judgeNode(c.about("node", "", member.Name), status, member)
	}
	var targets map[uint64]bool
	for _, v := range views {
		if targets == nil {
			targets = streamTargets(v.sample.Census)
		}
		v.judge(&c, targets)
	}
	worst := slices.Concat(c.bySeverity[critical], c.bySeverity[warning])
	return append([]concern{}, worst[:min(len(worst), maxConcerns)]...), c.total
}

func judgeNode(report reporter, status cluster.Status, member cluster.MemberStatus) {
	switch {
	case !reachable(member):
		report(critical, "Node %s is unreachable: %s.", member.Name, member.Problem)
	case member.Problem != "":
		report(warning, "Node %s cannot take part: %s.", member.Name, member.Problem)
	case status.Leader != "" && !member.InSync:
		report(warning, "Node %s is catching up, and is %s entries behind.", member.Name, humanize.Comma(int64(lag(status, member))))
	}
	switch {
	case member.Pressure != "":
		report(critical, "Puts are refused: %s.", member.Pressure)
	case member.FreeBytes < lowDiskFactor*member.MinFreeBytes:
		report(warning, "Node %s has %s of disk left. Puts are refused below %s.", member.Name, humanize.IBytes(member.FreeBytes), humanize.IBytes(member.MinFreeBytes))
	}
	if member.History.Damaged > 0 {
		report(warning, "Node %s has damaged data that awaits repair from a peer.", member.Name)
	}
}

func (v view) judge(c *concerns, targets map[uint64]bool) {
	// A managed queue's name says nothing, so its subscription speaks for it.
	spokenFor := map[uint64]bool{}
	for sub := range v.subscriptions {
		if q := v.backlog(sub); q != nil && sub.Managed {
			spokenFor[q.ID] = true
			v.judgeDepth(c.about("subscription", v.Name, sub.Name), "The backlog of subscription "+sub.Name, q, targets)
		}
	}
	for q := range v.queues {
		if !v.Counts(q) || spokenFor[q.ID] || q.Depth == 0 && q.Skipped == 0 {
			continue
		}
		report := c.about("queue", v.Name, q.Name)
		if v.judgeDepth(report, "Queue "+q.Name, q, targets); v.sample.QueueRates(q).Skip > 0 {
			report(warning, "Queue %s is skipping its copies to %s.", q.Name, q.StreamQueue)
		}
	}
	for ch := range v.channels {
		judgeChannel(c.about("channel", v.Name, ch.Name), ch)
	}
}

func (v view) judgeDepth(report reporter, subject string, q *fsm.QueueStat, targets map[uint64]bool) {
	mustDuplicate, holdsCopies := targets[q.ID]
	depth, limit := humanize.Comma(int64(q.Depth)), humanize.Comma(int64(q.MaxDepth))
	age := time.Duration(v.secondsSince(q.OldestPut)) * time.Second
	switch {
	case fill(q) >= 1 && mustDuplicate:
		report(critical, "%s is full (%s of %s), so puts to the queues that stream to it with MUSTDUP are refused.", subject, depth, limit)
	case fill(q) >= 1:
		report(critical, "%s is full (%s of %s).", subject, depth, limit)
	case fill(q) >= targetFilling && mustDuplicate:
		report(critical, "%s is filling (%s of %s). Once it is full, puts to the queues that stream to it with MUSTDUP are refused.", subject, depth, limit)
	case fill(q) >= nearlyFull:
		report(warning, "%s is nearly full (%s of %s).", subject, depth, limit)
	case q.Depth > 0 && q.Name == v.DeadLetterQueue:
		report(warning, "%s holds dead letters: %s.", subject, depth)
	case age > oldAge && !holdsCopies && !isEventQueue(q.Name):
		report(warning, "%s has a message that has waited %s.", subject, humanize.RelTime(v.sample.Time.Add(-age), v.sample.Time, "so far", ""))
	}
}

func judgeChannel(report reporter, ch *fsm.ChannelStat) {
	switch {
	case ch.Problem != nil && ch.Status != "RUNNING" && ch.Status != "INACTIVE":
		report(warning, "Channel %s is %s: %s.", ch.Name, ch.Status, ch.Problem.Sentence())
	case ch.Waiting > 0 && (ch.Status == "STOPPED" || ch.Status == "INACTIVE"):
		report(warning, "Channel %s is %s, and messages wait for it: %s.", ch.Name, ch.Status, humanize.Comma(int64(ch.Waiting)))
	}
}

// isEventQueue reports whether messages may well lie on the queue unread.
func isEventQueue(name string) bool { return strings.HasPrefix(name, "SYSTEM.ADMIN.") }
