package bench

import (
	"cmp"
	"context"
	"fmt"

	"raftmq/client"
)

// fanoutWorkload compares what is written for a publication to many subscriptions and to one.
const fanoutWorkload = "fanout"

const (
	publicationBytes    = 64 << 10
	fanoutSubscriptions = 100
	// A turn's publications are enough for checkpoints, which list every copy, to count too.
	fanoutPublications = 1024
)

// fanoutResult has the bytes for each publication, on the node that wrote most.
type fanoutResult struct {
	Workload      string `json:"workload"`
	Size          int    `json:"size"`
	Subscriptions int    `json:"subscriptions"`
	Publications  int    `json:"publications_per_turn"`
	Turns         int    `json:"turns"`
	One           spread `json:"bytes_for_one"`
	Many          spread `json:"bytes_for_many"`
	Ratio         spread `json:"ratio"`
}

func (r fanoutResult) String() string {
	return fmt.Sprintf("%s  a node writes %s bytes for a publication of %d to %d subscriptions, and %s to one: %s ×  (%d turns of %d)",
		r.Workload, r.Many.text(0), r.Size, r.Subscriptions, r.One.text(0), r.Ratio.text(2), r.Turns, r.Publications)
}

// audience is a topic, and the queues of its durable subscriptions.
type audience struct {
	topic  string
	queues []string
}

func (r *rig) fanout(ctx context.Context) error {
	conns, err := r.dial(ctx, 1)
	if err != nil {
		return err
	}
	var audiences []audience
	for _, subscriptions := range []int{1, fanoutSubscriptions} {
		a := audience{topic: fmt.Sprint("fanout/", subscriptions)}
		var commands []string
		for i := range subscriptions {
			name := fmt.Sprintf("FANOUT.%d.%d", subscriptions, i)
			a.queues = append(a.queues, name)
			commands = append(commands, fmt.Sprintf(defineQueue, name), fmt.Sprintf("DEFINE SUB(%s) TOPICSTR('%s') DEST(%[1]s)", name, a.topic))
		}
		if err := r.script(ctx, r.Servers, commands...); err != nil {
			return err
		}
		audiences = append(audiences, a)
	}
	publications := r.shrunk(fanoutPublications)
	written, err := byTurns(r.Turns, audiences, func(a audience) (int64, error) { return r.publish(ctx, conns[0], a, publications) })
	if err != nil {
		return err
	}
	each := func(bytes int64) float64 { return float64(bytes) / float64(publications) }
	return r.report(fanoutResult{
		Workload: fanoutWorkload, Size: publicationBytes, Subscriptions: fanoutSubscriptions, Publications: publications, Turns: r.Turns,
		One: spreadOf(written[0], each), Many: spreadOf(written[1], each), Ratio: ratioOf(written[1], written[0], each),
	})
}

// publish returns the most that a node wrote, and then checks and clears the copies.
func (r *rig) publish(ctx context.Context, conn *client.Conn, to audience, count int) (most int64, err error) {
	before, err := r.written(ctx)
	if err != nil {
		return 0, err
	}
	message := randomMessages(publicationBytes)
	if err := share(ctx, waitingCallers, count, func(ctx context.Context, _, _ int) error {
		_, err := conn.Publish(ctx, to.topic, message())
		return err
	}); err != nil {
		return 0, err
	}
	after, err := r.written(ctx)
	if err != nil {
		return 0, err
	}
	for i := range after {
		most = max(most, after[i]-before[i])
	}
	return most, share(ctx, waitingCallers, len(to.queues), func(ctx context.Context, _, i int) error {
		return clearOf(ctx, conn, to.queues[i], count)
	})
}

// written is the system's count of each node's writes or, where it keeps none,
// the size of the node's files.
func (r *rig) written(ctx context.Context) ([]int64, error) {
	used, err := r.settledUsage(ctx)
	if err != nil {
		return nil, err
	}
	totals := make([]int64, len(used))
	for i := range used {
		files, err := listFiles(r.nodes.DataDir(i))
		if err != nil {
			return nil, err
		}
		totals[i] = cmp.Or(used[i].WrittenBytes, files.bytes())
	}
	return totals, nil
}
