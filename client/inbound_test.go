package client

import (
	"errors"
	"testing"

	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// The cluster cannot see this loss itself, if the commands had no answers.
func TestWelcomeThatHasGoneBackEndsTheConnection(t *testing.T) {
	c := &Conn{end: func() {}, welcomed: make(chan struct{})}
	var read wire.Incoming
	read.Kind, read.Applied = commands.ReadAnswer, 5
	if err := errors.Join(c.receive(&read), c.welcome(&commands.Reply{Kind: commands.Welcome, Applied: 5})); err != nil {
		t.Fatal(err)
	}
	if err := c.welcome(&commands.Reply{Kind: commands.Welcome, Applied: 4}); !errors.Is(err, mq.ConnectionBroken) {
		t.Errorf("got %v, want 2009", err)
	}
}

func TestAUnitOfWorkForgetsTheRefusalsThatItHasReported(t *testing.T) {
	tx := new(Conn).Begin()
	for range 3 {
		if _, err := tx.PutAsync(t.Context(), QueueName("Q"), nil).Wait(t.Context()); !errors.Is(err, mq.DescriptorError) {
			t.Fatal(err)
		}
	}
	tx.PutAsync(t.Context(), QueueName("Q"), nil)
	if len(tx.refused) != 1 {
		t.Fatalf("it keeps %d refusals, want only the one that nobody has waited for", len(tx.refused))
	}
}
