package metrics

import (
	"cmp"
	"slices"

	"raftmq/cluster"
	"raftmq/fsm"
	"raftmq/internal/attr"
)

// The names and labels that begin ibmmq_ are those of IBM's exporter, misspelling and all.

const (
	platform = "UNIX"
	// maxExported bounds each queue manager's queues, subscriptions and topics in a scrape.
	maxExported = 10_000
	qmgrRunning = 2
)

// summary is a queue manager, with the objects that have no series of their own added up.
type summary struct {
	view
	dynamicQueues, dynamicDepth, nonDurable int
	dynamicFill                             float64
	omitted                                 int
}

var (
	qmgrTable = newTable([]string{"qmgr", "platform", "description"},
		gauge("ibmmq_qmgr_status", "2 while it runs.", func(view) int { return qmgrRunning }),
		gauge("ibmmq_qmgr_connection_count", "Connections.", func(v view) int { return v.Connections }),
		counter("ibmmq_qmgr_interval_mqput_mqput1_total_count", "Messages that arrived on queues.", func(v view) uint64 { return v.Puts }),
		counter("ibmmq_qmgr_interval_destructive_get_total_count", "Messages that were taken from queues for good.", func(v view) uint64 { return v.Gets }),
		counter("ibmmq_qmgr_commit_count", "Units of work that were committed.", func(v view) uint64 { return v.Commits }),
		counter("ibmmq_qmgr_rollback_count", "Units of work that were backed out.", func(v view) uint64 { return v.Backouts }),
	)
	nhaTable = newTable([]string{"qmgr", "platform", "nha"},
		gauge("ibmmq_nha_backlog_bytes", "How much of the leader's journal the member lacks.", func(m cluster.MemberStatus) int64 { return m.BacklogBytes }).where(reachable),
	)
	summaryTable = newTable([]string{"qmgr"},
		counter("raftmq_skipped_copies_total", "BESTEF copies that were skipped, of all queues.", func(s summary) uint64 { return s.Skipped }).
			where(func(s summary) bool { return s.sees.QMgr() }),
		gauge("raftmq_dynamic_queues", "Dynamic and managed queues.", func(s summary) int { return s.dynamicQueues }),
		gauge("raftmq_dynamic_queue_messages", "Messages on them all.", func(s summary) int { return s.dynamicDepth }),
		gauge("raftmq_dynamic_queue_max_fill_ratio", "The depth of the fullest of them, as a share of its MAXDEPTH.", func(s summary) float64 { return s.dynamicFill }),
		gauge("raftmq_nondurable_subscriptions", "Subscriptions that are not durable.", func(s summary) int { return s.nonDurable }),
		gauge("raftmq_omitted_objects", "Queues, subscriptions and topics that are past the limit of a scrape.", func(s summary) int { return s.omitted }),
	)
)

type queueIn struct {
	*fsm.QueueStat
	view                            view
	holdsCopies, holdsMustDupCopies bool
}

var queueTable = newTable([]string{"qmgr", "platform", "queue", "usage", "description", "cluster"},
	gauge("ibmmq_queue_depth", "CURDEPTH.", func(q queueIn) int { return q.Depth }),
	gauge("ibmmq_queue_attribute_max_depth", "MAXDEPTH.", func(q queueIn) int { return q.MaxDepth }),
	gauge("ibmmq_queue_oldest_message_age", "Seconds since the oldest message was put.", func(q queueIn) float64 { return q.view.secondsSince(q.OldestPut) }),
	gauge("ibmmq_queue_input_handles", "IPPROCS.", func(q queueIn) int { return q.Readers }),
	gauge("ibmmq_queue_output_handles", "OPPROCS.", func(q queueIn) int { return q.Writers }),
	gauge("ibmmq_queue_uncommitted_messages", "Messages put or delivered, and not yet settled.", func(q queueIn) int { return q.Uncommitted }),
	gauge("ibmmq_queue_time_since_put", "Seconds since the last put.", func(q queueIn) float64 { return q.view.secondsSince(q.LastPut) }).
		where(func(q queueIn) bool { return q.LastPut != 0 }),
	gauge("ibmmq_queue_time_since_get", "Seconds since the last get.", func(q queueIn) float64 { return q.view.secondsSince(q.LastGet) }).
		where(func(q queueIn) bool { return q.LastGet != 0 }),
	counter("ibmmq_queue_mqput_mqput1_count", "Messages that arrived.", func(q queueIn) uint64 { return q.Puts }),
	counter("ibmmq_queue_mqput_bytes", "The bytes of their bodies.", func(q queueIn) uint64 { return q.PutBytes }),
	counter("ibmmq_queue_mqget_count", "Messages that were taken for good.", func(q queueIn) uint64 { return q.Gets }),
	counter("ibmmq_queue_mqget_bytes", "The bytes of their bodies.", func(q queueIn) uint64 { return q.GetBytes }),
	counter("ibmmq_queue_expired_messages", "Messages that expired.", func(q queueIn) uint64 { return q.Expired }),
	counter("ibmmq_queue_purged_count", "Messages dropped by CLEAR or NPMCLASS(NORMAL).", func(q queueIn) uint64 { return q.Purged }),
	counter("ibmmq_queue_rolled_back_mqput_count", "Puts that were backed out.", func(q queueIn) uint64 { return q.Discarded }),
	counter("ibmmq_queue_rolled_back_mqget_count", "Gets that were backed out.", func(q queueIn) uint64 { return q.BackedOut }),
)

var streamTable = newTable([]string{"qmgr", "queue"},
	counter("raftmq_queue_skipped_copies_total", "BESTEF copies of this queue's messages that were skipped.", func(q queueIn) uint64 { return q.Skipped }).
		where(func(q queueIn) bool { return q.StreamQueue != "" || q.Skipped > 0 }),
	flag("raftmq_queue_stream_target", "For a queue that a STREAMQ leads to: 1 if any such stream is MUSTDUP, and otherwise 0.", func(q queueIn) bool { return q.holdsMustDupCopies }).
		where(func(q queueIn) bool { return q.holdsCopies }),
)

type subscriptionIn struct {
	*fsm.SubscriptionStat
	view    view
	backlog *fsm.QueueStat
}

func (s subscriptionIn) hasBacklog() bool { return s.backlog != nil }

// kind is SUBTYPE, with IBM's number for it.
func (s subscriptionIn) kind() (string, int) {
	if s.ByApplication {
		return "API", 1
	}
	return "ADMIN", 2
}

var (
	subscriptionTable = newTable([]string{"qmgr", "platform", "subscription", "subid", "topic", "type"},
		counter("ibmmq_subscription_messsages_received", "Publications that it was given.", func(s subscriptionIn) uint64 { return s.Messages }), //nolint:misspell // IBM's
		gauge("ibmmq_subscription_type", "1 for API, 2 for ADMIN.", func(s subscriptionIn) int { _, number := s.kind(); return number }),
		gauge("ibmmq_subscription_time_since_message_published", "Seconds since the last.", func(s subscriptionIn) float64 { return s.view.secondsSince(s.LastMessage) }).
			where(func(s subscriptionIn) bool { return s.LastMessage != 0 }),
	)
	backlogTable = newTable([]string{"qmgr", "subscription", "subid"},
		counter("raftmq_subscription_skipped_total", "Publications that it could not be given.", func(s subscriptionIn) uint64 { return s.Skipped }),
		gauge("raftmq_subscription_backlog_messages", "The depth of its queue.", func(s subscriptionIn) int { return s.backlog.Depth }).where(subscriptionIn.hasBacklog),
		gauge("raftmq_subscription_backlog_max_messages", "The MAXDEPTH of its queue.", func(s subscriptionIn) int { return s.backlog.MaxDepth }).where(subscriptionIn.hasBacklog),
		gauge("raftmq_subscription_oldest_message_age_seconds", "The age of the oldest message on its queue.", func(s subscriptionIn) float64 { return s.view.secondsSince(s.backlog.OldestPut) }).
			where(subscriptionIn.hasBacklog),
	)
	topicTable = newTable([]string{"qmgr", "platform", "topic", "type"},
		gauge("ibmmq_topic_publisher_count", "Handles that are open to publish on the topic.", func(t *fsm.TopicStat) int { return t.Publishers }),
		gauge("ibmmq_topic_subscriber_count", "Subscriptions that match it.", func(t *fsm.TopicStat) int { return t.Subscribers }),
	)
)

type channelIn struct {
	*fsm.ChannelStat
	view view
}

// moves is false for a channel that only admits clients, whose messages are not counted.
func (ch channelIn) moves() bool { return ch.Type != attr.ServerConn }

var channelStatuses = map[string]struct{ number, squashed int }{
	"INACTIVE": {0, 0}, "STARTING": {2, 1}, "RUNNING": {3, 2}, "RETRYING": {5, 1}, "STOPPED": {6, 0}, "PAUSED": {8, 0},
}

var channelTable = newTable([]string{"qmgr", "platform", "channel", "description", "type", "rqmname", "connname", "jobname", "sslciph"},
	gauge("ibmmq_channel_status", "0 inactive, 2 starting, 3 running, 5 retrying, 6 stopped, 8 paused.", func(ch channelIn) int { return channelStatuses[ch.Status].number }),
	gauge("ibmmq_channel_status_squash", "0 stopped, 1 in between, 2 running.", func(ch channelIn) int { return channelStatuses[ch.Status].squashed }),
	gauge("ibmmq_channel_cur_inst", "Instances that run.", func(ch channelIn) int { return ch.Instances }),
	gauge("ibmmq_channel_attribute_max_inst", "MAXINST.", func(ch channelIn) int { return ch.MaxInstances }).where(func(ch channelIn) bool { return !ch.moves() }),
	counter("ibmmq_channel_messages", "Messages that have crossed.", func(ch channelIn) uint64 { return ch.Messages }).where(channelIn.moves),
	counter("ibmmq_channel_batches", "Batches that have crossed.", func(ch channelIn) uint64 { return ch.Batches }).where(channelIn.moves),
	gauge("ibmmq_channel_time_since_msg", "Seconds since the last message.", func(ch channelIn) float64 { return ch.view.secondsSince(ch.LastMessage) }).
		where(func(ch channelIn) bool { return ch.LastMessage != 0 }),
)

func (out exporter) qmgr(v view, status cluster.Status, targets map[uint64]bool) {
	if v.sees.QMgr() {
		qmgrTable.export(out, v, v.Name, platform, v.Description)
		for _, member := range status.Members {
			nhaTable.export(out, member, v.Name, platform, member.Name)
		}
	}
	s := summary{view: v}
	out.queues(&s, targets)
	out.subscriptions(&s)
	out.topics(&s)
	for ch := range v.channels {
		if !ch.Type.NoEffect() && (!isSystem(ch.Name) || channelInUse(ch)) {
			channelTable.export(out, channelIn{ch, v}, v.Name, platform, ch.Name, ch.Description, ch.Type.View(), ch.RemoteQMgr, ch.ConnectionName, "", ch.Cipher)
		}
	}
	summaryTable.export(out, s, v.Name)
}

// mostUrgent cuts a list to the limit of a scrape, keeping what an alert would be about.
func mostUrgent[Object any](s *summary, objects []Object, urgency func(Object) float64) []Object {
	if len(objects) <= maxExported {
		return objects
	}
	s.omitted += len(objects) - maxExported
	slices.SortStableFunc(objects, func(a, b Object) int { return cmp.Compare(urgency(b), urgency(a)) })
	return objects[:maxExported]
}

func (out exporter) queues(s *summary, targets map[uint64]bool) {
	var queues []*fsm.QueueStat
	for q := range s.queues {
		switch {
		case q.Type != attr.QLocal || !s.Counts(q):
		case q.Dynamic:
			s.dynamicQueues, s.dynamicDepth, s.dynamicFill = s.dynamicQueues+1, s.dynamicDepth+q.Depth, max(s.dynamicFill, fill(q))
		case !isSystem(q.Name) || q.Puts > 0 || q.Name == s.DeadLetterQueue:
			queues = append(queues, q)
		}
	}
	for _, q := range mostUrgent(s, queues, fill) {
		subject, usage := queueIn{QueueStat: q, view: s.view}, "NORMAL"
		if subject.holdsMustDupCopies, subject.holdsCopies = targets[q.ID]; q.Transmits {
			usage = "XMITQ"
		}
		queueTable.export(out, subject, s.Name, platform, q.Name, usage, q.Description, q.Cluster)
		streamTable.export(out, subject, s.Name, q.Name)
	}
}

func (out exporter) subscriptions(s *summary) {
	var subs []subscriptionIn
	for sub := range s.subscriptions {
		if sub.Durable {
			subs = append(subs, subscriptionIn{sub, s.view, s.backlog(sub)})
		} else {
			s.nonDurable++
		}
	}
	subs = mostUrgent(s, subs, func(sub subscriptionIn) float64 {
		if !sub.hasBacklog() {
			return 0
		}
		return fill(sub.backlog)
	})
	for _, sub := range subs {
		kind, _ := sub.kind()
		subscriptionTable.export(out, sub, s.Name, platform, sub.Name, sub.SubID, sub.Topic, kind)
		backlogTable.export(out, sub, s.Name, sub.Name, sub.SubID)
	}
}

// topics gives only those that have an object, since applications make up strings freely.
func (out exporter) topics(s *summary) {
	var topics []*fsm.TopicStat
	for i := range s.Topics {
		if t := &s.Topics[i]; s.sees.Topic(t) {
			topics = append(topics, t)
		}
	}
	for _, t := range mostUrgent(s, topics, func(t *fsm.TopicStat) float64 { return float64(t.Subscribers) }) {
		topicTable.export(out, t, s.Name, platform, t.Topic, "status")
	}
}
