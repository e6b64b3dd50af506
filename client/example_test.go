package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"sync"

	"raftmq/client"
	"raftmq/internal/server"
	"raftmq/mq"
)

// startNode stands in for "raftmq dev".
func startNode() (servers string, stop func()) {
	dir, err := os.MkdirTemp("", "raftmq-example")
	check(err)
	node, err := server.Start(server.Config{Name: "n1", DataDir: dir, Listen: "127.0.0.1:0"})
	check(err)
	return node.Address(), func() { check(errors.Join(node.Stop(), os.RemoveAll(dir))) }
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	servers, stop := startNode()
	defer stop()
	ctx := context.Background()

	conn, err := client.Connect(ctx, servers)
	check(err)
	defer conn.Close()
	_, err = conn.MQSC(ctx, "DEFINE QLOCAL(ORDERS) MAXDEPTH(2)")
	check(err)
	orders, err := conn.Open(ctx, "ORDERS", mq.Input|mq.Output)
	check(err)

	for _, order := range []string{"tea", "cake", "jam"} {
		if _, err := orders.Put(ctx, mq.Text(order)); errors.Is(err, mq.QueueFull) {
			fmt.Println("no room for", order)
		} else {
			check(err)
		}
	}
	for delivery, err := range orders.Consume(ctx, client.Wait(0)) {
		check(err)
		fmt.Println(string(delivery.Body))
		delivery.Ack()
	}
	// Output:
	// no room for jam
	// tea
	// cake
}

func ExampleConn_Transact() {
	servers, stop := startNode()
	defer stop()
	ctx := context.Background()

	conn, err := client.Connect(ctx, servers)
	check(err)
	defer conn.Close()
	for _, command := range []string{"DEFINE QLOCAL(ORDERS)", "DEFINE QLOCAL(INVOICES)"} {
		_, err = conn.MQSC(ctx, command)
		check(err)
	}
	orders, err := conn.Open(ctx, "ORDERS", mq.Input|mq.Output)
	check(err)
	invoices, err := conn.Open(ctx, "INVOICES", mq.Input|mq.Output)
	check(err)
	_, err = orders.Put(ctx, mq.Text("tea"))
	check(err)

	// The order becomes an invoice exactly once, whichever node fails meanwhile.
	check(conn.Transact(ctx, func(tx *client.Tx) error {
		order, err := tx.Get(ctx, orders)
		if err != nil {
			return err
		}
		return tx.Put(ctx, invoices, mq.Text("please pay for "+string(order.Body)))
	}))

	invoice, err := invoices.Get(ctx)
	check(err)
	fmt.Println(string(invoice.Body))
	// Output: please pay for tea
}

// connect starts a node, and runs MQSC commands on a new connection to it.
func connect(ctx context.Context, script ...string) (conn *client.Conn, stop func()) {
	servers, stopNode := startNode()
	conn, err := client.Connect(ctx, servers)
	check(err)
	for _, command := range script {
		_, err = conn.MQSC(ctx, command)
		check(err)
	}
	return conn, func() {
		check(conn.Close())
		stopNode()
	}
}

func ExampleConn_Subscribe() {
	ctx := context.Background()
	conn, stop := connect(ctx)
	defer stop()

	rates, err := conn.Subscribe(ctx, "rates/#", client.Durable("books"))
	check(err)
	check(rates.Close(ctx)) // a durable subscription goes on collecting

	_, err = conn.Publish(ctx, "rates/eur", mq.Text("1.08"))
	check(err)

	rates, err = conn.Subscribe(ctx, "", client.Durable("books"))
	check(err)
	rate, err := rates.Get(ctx)
	check(err)
	fmt.Println(rate.Topic, string(rate.Body))
	// Output: rates/eur 1.08
}

func ExampleConn_Request() {
	ctx := context.Background()
	conn, stop := connect(ctx, "DEFINE QLOCAL(QUOTES)")
	defer stop()

	quotes, err := conn.Open(ctx, "QUOTES", mq.Input)
	check(err)
	var service sync.WaitGroup
	defer service.Wait()
	service.Go(func() {
		request, err := quotes.Get(ctx, client.WaitForever())
		check(err)
		check(conn.Reply(ctx, request, mq.Text(string(request.Body)+" is 1.08")))
	})

	reply, err := conn.Request(ctx, "QUOTES", mq.Text("EURUSD"))
	check(err)
	fmt.Println(string(reply.Body))
	// Output: EURUSD is 1.08
}

func ExampleConn_ApplyMQSC() {
	ctx := context.Background()
	conn, stop := connect(ctx)
	defer stop()

	_, err := conn.ApplyMQSC(ctx, []string{"DEFINE QLOCAL(ORDERS)", "ALTER QLOCAL(MISSING) MAXDEPTH(9)"})
	if failed, ok := errors.AsType[*client.ScriptError](err); ok {
		fmt.Println("command", failed.Index+1, "was refused:", failed.Err.Err.Reason)
	}
	_, err = conn.Open(ctx, "ORDERS", mq.Output)
	fmt.Println("nothing was defined:", errors.Is(err, mq.UnknownObjectName))
	// Output:
	// command 2 was refused: 2085 MQRC_UNKNOWN_OBJECT_NAME
	// nothing was defined: true
}

func ExampleIdempotencyKey() {
	ctx := context.Background()
	conn, stop := connect(ctx, "DEFINE QLOCAL(PAYMENTS)")
	defer stop()

	for range 2 { // as if the program had crashed, and been run again
		var duplicate bool
		_, err := conn.Put(ctx, "PAYMENTS", mq.Text("pay 100"), client.IdempotencyKey("invoice-17"), client.ReportDuplicate(&duplicate))
		check(err)
		fmt.Println("duplicate:", duplicate)
	}
	result, err := conn.MQSC(ctx, "DISPLAY QLOCAL(PAYMENTS) CURDEPTH")
	check(err)
	fmt.Println("depth:", result.Objects[0].Get("CURDEPTH"))
	// Output:
	// duplicate: false
	// duplicate: true
	// depth: 1
}

func ExampleSelector() {
	ctx := context.Background()
	conn, stop := connect(ctx, "DEFINE QLOCAL(PAYMENTS)")
	defer stop()

	payments, err := conn.Open(ctx, "PAYMENTS", mq.Input|mq.Output)
	check(err)
	for _, amount := range []int{20, 500, 80} {
		_, err = payments.Put(ctx, &mq.Message{Properties: mq.Properties{"amount": mq.ValueOf(amount)}})
		check(err)
	}
	large, err := payments.Get(ctx, client.Selector("amount > 100"))
	check(err)
	fmt.Println(large.Properties["amount"])
	// Output: 500
}
