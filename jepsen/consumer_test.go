package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/mq"
)

const (
	// consumerVariable holds the servers, and makes the test binary run holdWork.
	consumerVariable = "JEPSEN_CONSUMER_OF"
	consumerLease    = 3 * time.Second
	// leaseSlack allows for an election and a busy machine.
	leaseSlack   = 10 * time.Second
	heldMessages = 3
)

// holdWork gets and puts in a unit of work, says so, and never ends it.
func holdWork(servers string) error {
	ctx := context.Background()
	conn, err := client.Connect(ctx, servers, client.WithLease(consumerLease))
	if err != nil {
		return err
	}
	queue, err := conn.Open(ctx, "Q", mq.InputExclusive)
	if err != nil {
		return err
	}
	tx := conn.Begin()
	for range heldMessages {
		message, err := tx.Get(ctx, queue)
		if err != nil {
			return err
		}
		if err := tx.PutTo(ctx, "DONE", message); err != nil {
			return err
		}
	}
	fmt.Println("holding")
	_, err = io.Copy(io.Discard, os.Stdin) // ends with the test, at the latest
	return err
}

func (l *lab) startConsumer() *exec.Cmd {
	self, err := os.Executable()
	l.must(err)
	cmd := exec.CommandContext(l.ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), consumerVariable+"="+l.nodes.Servers()), new(bytes.Buffer)
	_, err = cmd.StdinPipe()
	l.must(err)
	stdout, err := cmd.StdoutPipe()
	l.must(err)
	l.must(cmd.Start())
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		l.Fatalf("the consumer ended early: %v\n%v", cmd.Wait(), cmd.Stderr)
	}
	return cmd
}

func TestMessagesOfAKilledConsumerReturn(t *testing.T) {
	t.Parallel()
	for name, withLeader := range map[string]bool{"alone": false, "with the leader": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.mqsc("DEFINE QLOCAL(DONE)")
			l.run(numbers(1, heldMessages+1), "put", "Q")
			leader, consumer := l.settledLeader(), l.startConsumer()
			conn := l.connect()
			queue, err := conn.Open(l.ctx, "Q", mq.Browse)
			l.must(err)
			if left := l.labels(queue); left != "4/0" {
				t.Fatalf("while the consumer lives, Q shows %q", left)
			}

			l.must(consumer.Process.Kill())
			if withLeader {
				l.nodes.Kill(leader)
			}
			killed := time.Now()
			_ = consumer.Wait() // it says that it was killed
			l.await("the messages to return", func() bool { return l.labels(queue) != "4/0" })
			if took := time.Since(killed); took > consumerLease+leaseSlack {
				t.Errorf("the messages returned after %v, with a lease of %v", took, consumerLease)
			}
			if got, want := l.labels(queue), "1/1 2/1 3/1 4/0"; got != want {
				t.Errorf("Q shows %q, want %q", got, want)
			}
			l.contains(l.run("DISPLAY QLOCAL(DONE) CURDEPTH", "mqsc"), "CURDEPTH(0)")
			l.counted("Q", l.run("", "get", "Q", "--count", strconv.Itoa(heldMessages+1)))
		})
	}
}

// labels lists a queue's messages as body/BackoutCount.
func (l *lab) labels(queue *client.Queue) string {
	var labels []string
	for message, err := range queue.Browse(l.ctx) {
		l.must(err)
		labels = append(labels, fmt.Sprintf("%s/%d", message.Body, message.BackoutCount))
	}
	return strings.Join(labels, " ")
}
