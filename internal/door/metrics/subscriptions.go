package metrics

import (
	"time"

	"raftmq/fsm"
	"raftmq/internal/door/web"
)

type subscriptionRow struct {
	Name            string    `json:"name"`
	ID              string    `json:"id"`
	Topic           string    `json:"topic"`
	Durable         bool      `json:"durable"`
	Managed         bool      `json:"managed"`
	Destination     string    `json:"destination"`
	DestinationQMgr string    `json:"destination_qmgr,omitempty"`
	Selector        string    `json:"selector,omitempty"`
	Backlog         int       `json:"backlog"`
	MaxDepth        int       `json:"max_depth"`
	OldestSeconds   float64   `json:"oldest_seconds"`
	Messages        uint64    `json:"messages"`
	Skipped         uint64    `json:"skipped"`
	LastMessage     time.Time `json:"last_message,omitzero"`
	Consumers       int       `json:"consumers"`
}

func (v view) subscriptionRow(sub *fsm.SubscriptionStat) subscriptionRow {
	row := subscriptionRow{
		Name: sub.Name, ID: sub.SubID, Topic: sub.Topic, Durable: sub.Durable, Managed: sub.Managed,
		Destination: sub.Destination, DestinationQMgr: sub.DestinationQMgr, Selector: sub.Selector,
		Messages: sub.Messages, Skipped: sub.Skipped, LastMessage: timeOf(sub.LastMessage),
	}
	if q := v.backlog(sub); q != nil {
		row.Backlog, row.MaxDepth, row.OldestSeconds, row.Consumers = q.Depth, q.MaxDepth, v.secondsSince(q.OldestPut), q.Readers
	}
	return row
}

func listSubscriptions(v view, r *web.Request) (page[subscriptionRow], error) {
	ofBacklog := func(key func(*fsm.QueueStat) float64) func(*fsm.SubscriptionStat) float64 {
		return func(sub *fsm.SubscriptionStat) float64 {
			if q := v.backlog(sub); q != nil {
				return key(q)
			}
			return 0
		}
	}
	by := orders[*fsm.SubscriptionStat]{
		"backlog": ofBacklog(func(q *fsm.QueueStat) float64 { return float64(q.Depth) }),
		"fill":    ofBacklog(fill),
		"age":     ofBacklog(func(q *fsm.QueueStat) float64 { return v.secondsSince(q.OldestPut) }),
	}
	l, err := readListing(r.Query(), by)
	if err != nil {
		return page[subscriptionRow]{}, err
	}
	var subs []*fsm.SubscriptionStat
	for sub := range v.subscriptions {
		if matches(l.search, sub.Name) || matches(l.search, sub.Topic) {
			subs = append(subs, sub)
		}
	}
	return pageOf(l, subs, by, v.subscriptionRow), nil
}
