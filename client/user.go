package client

import (
	"context"

	"raftmq/commands"
	"raftmq/mq"
)

// AdminGroup is the group whose members may do everything.
const AdminGroup = commands.AdminGroup

// UserOption is something that AddUser or AlterUser sets.
type UserOption func(*userConfig)

type userConfig struct {
	commands.ChangeUser
	setsPassword bool
}

// Password sets the user's password, of 1 to 1,024 bytes. The cluster keeps only
// a salted hash of it.
func Password(password string) UserOption {
	return func(c *userConfig) { c.Password, c.setsPassword = password, true }
}

// NoPassword takes the user's password away, so that only a certificate logs in.
func NoPassword() UserOption { return func(c *userConfig) { c.NoPassword = true } }

// Groups replaces the user's groups. With no names, the user is in none.
func Groups(names ...string) UserOption {
	return func(c *userConfig) { c.Groups, c.SetGroups = names, true }
}

// AddUser adds a user to the cluster. One with no Password logs in by a certificate.
// The first user ends every connection that has not proved who it is. If that is this
// one, a failover during the call leaves nothing to resume, and gives mq.CallInterrupted.
func (c *Conn) AddUser(ctx context.Context, name string, opts ...UserOption) error {
	return c.changeUser(ctx, commands.UserChange{Action: commands.AddUser, Name: name, SetGroups: true}, opts)
}

// AlterUser changes what its options name, and leaves the rest. A user who is no
// administrator may change only their own password.
func (c *Conn) AlterUser(ctx context.Context, name string, opts ...UserOption) error {
	return c.changeUser(ctx, commands.UserChange{Action: commands.AlterUser, Name: name}, opts)
}

// RemoveUser removes a user, and ends that user's connections.
func (c *Conn) RemoveUser(ctx context.Context, name string) error {
	return c.changeUser(ctx, commands.UserChange{Action: commands.RemoveUser, Name: name}, nil)
}

func (c *Conn) changeUser(ctx context.Context, change commands.UserChange, opts []UserOption) error {
	config := userConfig{ChangeUser: commands.ChangeUser{UserChange: change}}
	for _, opt := range opts {
		opt(&config)
	}
	if config.setsPassword {
		if config.Password == "" {
			return &mq.Error{Reason: mq.OptionsError, Detail: "the password is empty: give one, or use NoPassword"}
		}
		if err := c.config.dialer.GuardPassword(c.addresses...); err != nil {
			return err
		}
	}
	_, err := c.exchange(ctx, &config.ChangeUser)
	return err
}
