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
