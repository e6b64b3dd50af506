package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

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
