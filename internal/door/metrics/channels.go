package metrics

import (
	"slices"
	"time"

	"raftmq/fsm"
	"raftmq/internal/door/web"
	"raftmq/mq"
)

// statusOrder sorts the channels that need a look first.
var statusOrder = []string{"RETRYING", "STOPPED", "PAUSED", "STARTING", "RUNNING", "INACTIVE"}

type channelRow struct {
	Name              string    `json:"name"`
	Type              string    `json:"type"`
	Description       string    `json:"description,omitempty"`
	Status            string    `json:"status"`
	ConnectionName    string    `json:"connection_name,omitempty"`
	RemoteQMgr        string    `json:"remote_qmgr,omitempty"`
	TransmissionQueue string    `json:"transmission_queue,omitempty"`
	Waiting           int       `json:"waiting"`
	Messages          uint64    `json:"messages"`
	Batches           uint64    `json:"batches"`
	Instances         int       `json:"instances"`
	InDoubt           bool      `json:"in_doubt,omitempty"`
	LastMessage       time.Time `json:"last_message,omitzero"`
	LastError         string    `json:"last_error,omitempty"`
	LastReason        mq.Reason `json:"last_reason,omitempty"`
}

func channelRowOf(ch *fsm.ChannelStat) channelRow {
	row := channelRow{
		Name: ch.Name, Type: ch.Type.View(), Description: ch.Description, Status: ch.Status, ConnectionName: ch.ConnectionName,
		RemoteQMgr: ch.RemoteQMgr, TransmissionQueue: ch.TransmissionQueue, Waiting: ch.Waiting, Messages: ch.Messages,
		Batches: ch.Batches, Instances: ch.Instances, InDoubt: ch.InDoubt, LastMessage: timeOf(ch.LastMessage),
	}
	if ch.Problem != nil {
		row.LastError, row.LastReason = ch.Problem.Sentence(), ch.Problem.Reason
	}
	return row
}

func channelInUse(ch *fsm.ChannelStat) bool { return ch.Status != "INACTIVE" }

func listChannels(v view, r *web.Request) (page[channelRow], error) {
	by := orders[*fsm.ChannelStat]{
		"status":  func(ch *fsm.ChannelStat) float64 { return float64(slices.Index(statusOrder, ch.Status)) },
		"waiting": func(ch *fsm.ChannelStat) float64 { return float64(ch.Waiting) },
	}
	l, err := readListing(r.Query(), by)
	if err != nil {
		return page[channelRow]{}, err
	}
	var channels []*fsm.ChannelStat
	for ch := range v.channels {
		if l.wants(ch.Name, channelInUse(ch)) {
			channels = append(channels, ch)
		}
	}
	return pageOf(l, channels, by, channelRowOf), nil
}
