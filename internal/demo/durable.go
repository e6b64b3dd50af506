package demo

import (
	"fmt"
	"strconv"

	"raftmq/client"
	"raftmq/mq"
)

const (
	subscriptionName = "bookkeeper"
	// roundPublications is how many are published between one fault and the next.
	roundPublications = 500
)

var financeTopics = []string{"finance/payments/eur", "finance/payments/usd", "finance/rates"}

func (t *tour) durable() {
	t.heading("7. A durable subscription", "It collects what is published while its consumer is away, whatever becomes\nof the nodes meanwhile.")
	t.check(t.nodes.Restart(t.killed))
	t.asSubscriber("finance/#", func(*client.Subscription) {
		t.say("    %s subscribes to finance/#, and goes away", subscriptionName)
	})

	leader, err := t.nodes.Settle(t.ctx)
	if !t.check(err) {
		return
	}
	t.publish(func() {
		t.nodes.Kill(leader)
		t.say("    kill -9 %d    (%s, the leader, half-way through those)", t.nodes.PID(leader), t.nodes.Name(leader))
	})
	t.publish(func() {
		for i := range t.nodes.Len() {
			t.nodes.Kill(i)
		}
		for i := range t.nodes.Len() {
			t.check(t.nodes.Restart(i))
		}
		t.say("    kill -9 all the nodes, half-way through those, and start them again")
	})
	t.asSubscriber("", t.collect)
}

// asSubscriber opens the subscription on a connection of its own, which it then closes.
func (t *tour) asSubscriber(pattern string, use func(*client.Subscription)) {
	if !t.ok() {
		return
	}
	conn, err := client.Connect(t.ctx, t.nodes.Servers(), client.WithApplication(subscriptionName))
	if err != nil {
		t.check(err)
		return
	}
	defer func() { t.check(conn.Close()) }()
	if subscription, err := conn.Subscribe(t.ctx, pattern, client.Durable(subscriptionName)); t.check(err) {
		use(subscription)
	}
}

// publish sends a round of numbered publications, with a fault in the middle.
func (t *tour) publish(fault func()) {
	var topics []*client.Topic
	for _, name := range financeTopics {
		topic, err := t.conn.OpenTopic(t.ctx, name, mq.Output)
		if !t.check(err) {
			return
		}
		topics = append(topics, topic)
	}
	t.say("    publish numbers %d to %d on %d topics under finance/", t.published+1, t.published+roundPublications, len(topics))
	var pending []*client.PendingPut
	for i := range roundPublications {
		if i == roundPublications/2 {
			fault()
		}
		t.published++
		message := mq.Text(strconv.Itoa(t.published))
		message.Persistence = mq.Persistent
		pending = append(pending, topics[i%len(topics)].PublishAsync(t.ctx, message))
	}
	for _, publication := range pending {
		_, err := publication.Wait(t.ctx)
		t.check(err)
	}
}

func (t *tour) collect(subscription *client.Subscription) {
	received := 0
	for delivery, err := range subscription.Consume(t.ctx, client.Wait(0)) {
		if !t.check(err) {
			return
		}
		if received++; string(delivery.Body) != strconv.Itoa(received) {
			t.check(fmt.Errorf("publication %s came in place of %d", delivery.Body, received))
		}
		delivery.Ack()
	}
	if received != t.published {
		t.check(fmt.Errorf("the subscription had %d of the %d publications", received, t.published))
	}
	t.say("    => %s resumes, and receives %d of %d: each once, in order", subscriptionName, received, t.published)
}
