// This program puts an order on a queue and gets it back, with raftmq's own client.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"raftmq/client"
	"raftmq/mq"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: go run ./examples/go HOST:PORT QUEUE")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, servers, queue string) error {
	conn, err := client.Connect(ctx, servers)
	if err != nil {
		return err
	}
	defer conn.Close()
	orders, err := conn.Open(ctx, queue, mq.Input|mq.Output)
	if err != nil {
		return err
	}

	order := mq.Text("tea")
	order.Persistence = mq.Persistent
	order.Properties = mq.Properties{"region": mq.ValueOf("EU")}
	// Put returns once the message is synced on a majority of the nodes.
	if _, err := orders.Put(ctx, order); err != nil {
		return err
	}

	// The message leaves the queue only if the function returns nil.
	return conn.Transact(ctx, func(tx *client.Tx) error {
		received, err := tx.Get(ctx, orders, client.WaitForever())
		if err != nil {
			return err
		}
		_, err = fmt.Printf("received an order for %s from %s\n", received.Body, received.Properties["region"])
		return err
	})
}
