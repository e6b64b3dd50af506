package client_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/mq"
)

func (r *rig) subscribe(conn *client.Conn, pattern string, opts ...client.SubscribeOption) *client.Subscription {
	r.Helper()
	s, err := conn.Subscribe(r.ctx, pattern, opts...)
	r.ok(err)
	return s
}

func (r *rig) publish(topic, body string, opts ...client.PutOption) {
	r.Helper()
	_, err := r.admin.Publish(r.ctx, topic, mq.Text(body), opts...)
	r.ok(err)
}

// collected checks what a subscription holds, each as topic=body.
func (r *rig) collected(s *client.Subscription, want ...string) {
	r.Helper()
	var got []string
	for msg, err := range s.Browse(r.ctx) {
		r.ok(err)
		got = append(got, msg.Topic+"="+label(msg))
	}
	r.same(got, want)
}

func errorOf[T any](_ T, err error) error { return err }

func TestTopicsAreNamedByStringObjectOrBoth(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("DEFINE TOPIC(FIN) TOPICSTR('finance')")
	finance := client.TopicObject("FIN")
	s := r.subscribe(r.admin, "#", finance)
	r.publish("finance/a", "1")
	r.publish("", "2", finance)
	r.publish("sport", "unseen")
	topic, err := r.admin.OpenTopic(r.ctx, "b", mq.Output, finance)
	r.ok(err)
	r.ok(errorOf(topic.Publish(r.ctx, mq.Text("3"))))
	r.ok(errorOf(topic.PublishAsync(r.ctx, mq.Text(topic.Name())).Wait(r.ctx)))
	r.collected(s, "finance/a=1", "finance=2", "finance/b=3", "finance/b=finance/b")

	r.fails(errorOf(r.admin.Publish(r.ctx, "", mq.Text("x"))), mq.UnknownObjectName)
	r.fails(errorOf(r.admin.OpenTopic(r.ctx, "", mq.Output)), mq.UnknownObjectName)
	r.fails(errorOf(r.admin.Put(r.ctx, "Q", mq.Text("x"), finance)), mq.OptionsError)
	r.fails(errorOf(r.admin.Open(r.ctx, "Q", mq.Output, finance)), mq.OptionsError)
	r.ok(topic.Close(r.ctx))
	r.fails(errorOf(topic.Publish(r.ctx, mq.Text("x"))), mq.HandleError)
}

func TestSubscriptionOptions(t *testing.T) {
	r := newRig(t, 1)
	r.publish("rates/eur", "kept", client.Retain())
	all := r.subscribe(r.admin, "rates/+")
	fresh := r.subscribe(r.admin, "rates/+", client.NewPublicationsOnly())
	chars := r.subscribe(r.admin, "rates/u*", client.CharWildcards())
	large := r.subscribe(r.admin, "rates/#", client.Selector("amount > 10"), client.Destination("Q"))
	r.publish("rates/usd", "plain")
	r.ok(errorOf(r.admin.Publish(r.ctx, "rates/gbp", &mq.Message{Body: []byte("large"), Properties: mq.Properties{"amount": mq.ValueOf(11)}})))

	r.collected(all, "rates/eur=kept", "rates/usd=plain", "rates/gbp=large")
	r.collected(fresh, "rates/usd=plain", "rates/gbp=large")
	r.collected(chars, "rates/usd=plain")
	r.holds(large.Destination(), "large")
	for _, retained := range []bool{true, false} {
		msg, err := all.Get(r.ctx)
		if r.ok(err); msg.Retained != retained {
			t.Errorf("%s: Retained is %v", msg.Body, msg.Retained)
		}
	}
	r.fails(errorOf(r.admin.Subscribe(r.ctx, "a", client.Selector("amount >"))), mq.SelectorSyntaxError)

	r.ok(r.subscribe(r.admin, "a", client.Durable("brief"), client.ExpireAfter(100*time.Millisecond)).Close(r.ctx))
	r.eventually("the subscription expires", func() bool { return errorOf(r.admin.MQSC(r.ctx, "DISPLAY SUB('brief')")) != nil })
}

func TestDurableSubscriptionsLife(t *testing.T) {
	r := newRig(t, 1)
	name, id := client.Durable("books"), client.Namespace("acme")
	r.fails(errorOf(r.admin.Subscribe(r.ctx, "a/#", name, id, client.ResumeOnly())), mq.NoSubscription)
	s := r.subscribe(r.admin, "a/#", name, id, client.CreateOnly())
	r.fails(errorOf(r.connect(r.addresses()).Subscribe(r.ctx, "a/#", name, id)), mq.SubscriptionInUse)
	r.fails(r.admin.Unsubscribe(r.ctx, "books", id), mq.SubscriptionInUse)
	r.ok(s.Close(r.ctx))
	r.fails(errorOf(r.admin.Subscribe(r.ctx, "a/#", name, id, client.CreateOnly())), mq.SubscriptionAlreadyExists)

	r.publish("a/b", "while away")
	s = r.subscribe(r.admin, "", name, id)
	r.collected(s, "a/b=while away")
	r.ok(s.Remove(r.ctx))
	s = r.subscribe(r.admin, "a/#", name, id, client.CreateOnly())
	r.collected(s)
	r.ok(s.Close(r.ctx))
	r.fails(r.admin.Unsubscribe(r.ctx, "books"), mq.NoSubscription)
	r.ok(r.admin.Unsubscribe(r.ctx, "books", id))
	r.fails(r.admin.Unsubscribe(r.ctx, "books", id), mq.NoSubscription)
}

func TestSharedSubscriptionInUnitsOfWork(t *testing.T) {
	r := newRig(t, 1)
	conn := r.connect(r.addresses())
	mine := r.subscribe(conn, "work", client.NonDurable("pool"), client.Shared())
	theirs := r.subscribe(r.admin, "work", client.NonDurable("pool"), client.Shared())
	topic, err := conn.OpenTopic(r.ctx, "work", mq.Output)
	r.ok(err)
	r.ok(conn.Transact(r.ctx, func(tx *client.Tx) error {
		defer r.collected(theirs)
		return errors.Join(tx.Publish(r.ctx, "work", mq.Text("1")), tx.Put(r.ctx, topic, mq.Text("2")))
	}))

	tx := conn.Begin()
	r.ok(errorOf(tx.Get(r.ctx, mine)))
	r.collected(theirs, "work=2")
	r.ok(tx.Backout(r.ctx))
	var got []string
	for d, err := range theirs.Consume(r.ctx, client.Wait(0)) {
		r.ok(err)
		got = append(got, label(d.Message))
		d.Ack()
	}
	r.same(got, []string{"1*", "2"})
}

func TestInterruptedOpenAndSubscribeLeaveNoHandle(t *testing.T) {
	r := newRig(t, 1)
	p := r.newProxy(0, nil)
	conn := r.connect(p.address)
	interrupt := func(call func(context.Context) error, applied func() bool) {
		p.muted.Store(true)
		ctx, cancel := context.WithCancel(r.ctx)
		defer cancel()
		result := make(chan error, 1)
		go func() { result <- call(ctx) }()
		r.eventually("the call takes effect", applied)
		cancel()
		r.fails(<-result, mq.CallInterrupted)
		p.heal()
		r.ok(conn.Flush(r.ctx))
		if applied() {
			t.Error("the handle is still open")
		}
	}
	interrupt(func(ctx context.Context) error { return errorOf(conn.Open(ctx, "Q", mq.Input)) },
		func() bool { return r.attribute("Q", "IPPROCS") == "1" })
	interrupt(func(ctx context.Context) error { return errorOf(conn.Subscribe(ctx, "a", client.NonDurable("s"))) },
		func() bool { return errorOf(r.admin.MQSC(r.ctx, "DISPLAY SUB('s')")) == nil })
}
