package interop

import (
	"net"
	"strconv"
	"testing"

	"github.com/Azure/go-amqp"
)

// killLeader kills the node that leads, runs meanwhile, and brings the node back.
func killLeader(t *testing.T, leader int, meanwhile func()) {
	nodes.Kill(leader)
	defer func() {
		ok(t, nodes.Restart(leader))
		settle(t)
	}()
	meanwhile()
}

// settle waits until the cluster can lose a node, and returns the leader and another.
func settle(t *testing.T) (leader, follower int) {
	leader, err := nodes.Settle(patient(t))
	ok(t, err)
	return leader, (leader + 1) % nodes.Len()
}

func TestAMQPClientOnASurvivorDoesNotNoticeAFailover(t *testing.T) {
	const count = 200
	leader, follower := settle(t)
	work, stream, topic := newQueue(t, ""), newQueue(t, ""), "topic://"+newName()
	put(t, work, "held")
	p := dial(t, follower, nil)
	input, news := p.receiver(work, nil), p.receiver(topic, nil)
	temporary := p.receiver("", &amqp.ReceiverOptions{DynamicAddress: true})
	held := receive(t, input)

	output := p.sender(stream)
	var sent []string
	var receipts []amqp.SendReceipt
	sendSome := func() {
		for range count / 2 {
			sent = append(sent, strconv.Itoa(len(sent)))
			receipt, err := output.SendWithReceipt(patient(t), text(sent[len(sent)-1]), nil)
			ok(t, err)
			receipts = append(receipts, receipt)
		}
	}
	sendSome()
	killLeader(t, leader, func() {
		sendSome()
		for _, receipt := range receipts {
			state, err := receipt.Wait(patient(t))
			ok(t, err)
			equal[amqp.DeliveryState](t, "the outcome", state, &amqp.StateAccepted{})
		}
		ok(t, input.AcceptMessage(patient(t), held))
		p.send(topic, text("published"))
		equal(t, "the publication", take(t, news).Value, "published")
		p.send(temporary.Address(), text("reply"))
		equal(t, "the reply", take(t, temporary).Value, "reply")
		p.close()
	})
	holds(t, work)
	holds(t, stream, sent...)
}

func TestAMQPTransactionSurvivesAFailover(t *testing.T) {
	python := need(t, proton)
	leader, follower := settle(t)
	finish := runUntilReady(t, command(t, python, "testdata/amqp/proton_cases.py", "transaction_across_a_failover", strconv.Itoa(follower)))
	killLeader(t, leader, finish)
}

func TestAMQPClientWhoseNodeDiesGetsItsDeliveriesAgain(t *testing.T) {
	leader, follower := settle(t)
	queue, name := newQueue(t, ""), newName()
	put(t, queue, "settled", "unsettled")
	topic, same := "topic://"+name, &amqp.ConnOptions{ContainerID: name}
	durable := &amqp.ReceiverOptions{Name: "audit", SourceDurability: amqp.DurabilityUnsettledState}
	p := dial(t, leader, same)
	// In this mode an accept waits until the broker has settled too.
	input := p.receiver(queue, &amqp.ReceiverOptions{Credit: 2, SettlementMode: amqp.ReceiverSettleModeSecond.Ptr()})
	equal(t, "the first body", take(t, input).Value, "settled")
	equal(t, "the second body", receive(t, input).Value, "unsettled")
	news := p.receiver(topic, durable)
	p.send(topic, text("published"))
	receive(t, news)

	killLeader(t, leader, func() { <-p.conn.Done() })
	t.Parallel() // the old connection's lease has to run out

	p = dial(t, follower, same)
	again := func(from *amqp.Receiver, body string) {
		msg := take(t, from)
		equal(t, "the body and delivery-count", []any{msg.Value, msg.Header.DeliveryCount}, []any{body, uint32(1)})
	}
	again(p.receiver(queue, nil), "unsettled")
	again(p.receiver(topic, durable), "published")
	p.close()
	holds(t, queue)
}

func TestAMQPClientThatLosesItsSocketGetsItsDeliveriesAgain(t *testing.T) {
	t.Parallel()
	queue := newQueue(t, "")
	put(t, queue, "unsettled")
	socket, err := net.Dial("tcp", address(0))
	ok(t, err)
	conn, err := amqp.NewConn(patient(t), socket, nil)
	ok(t, err)
	receive(t, newPeer(t, conn).receiver(queue, nil))

	ok(t, socket.Close())

	msg := take(t, dial(t, 1, nil).receiver(queue, nil))
	equal(t, "the body and delivery-count", []any{msg.Value, msg.Header.DeliveryCount}, []any{"unsettled", uint32(1)})
}

func TestRheaReconnectsWhenItsNodeDies(t *testing.T) {
	node := need(t, rhea)
	leader, _ := settle(t)
	finish := runUntilReady(t, command(t, node, "testdata/amqp/rhea_reconnect.js", strconv.Itoa(leader)))
	// Not in parallel: rhea has reconnected, and would be hit by the next test's kill.
	killLeader(t, leader, finish)
}
