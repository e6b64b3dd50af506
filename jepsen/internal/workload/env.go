package workload

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"raftmq/client"
	"raftmq/internal/chans"
	"raftmq/jepsen/internal/history"
)

const (
	// Lease is short, so that faults of a few seconds also end connections.
	Lease = 3 * time.Second
	// replayPause keeps a role that fails at once from spinning.
	replayPause = 20 * time.Millisecond
)

// Site is one of a round's two clusters.
type Site bool

// The sites. Every workload has Near.
const (
	Near Site = false
	Far  Site = true
)

// Way is one connection's own way to a cluster.
type Way struct {
	Servers string
	Nodes   []string // their names in the history, in the same order
	// Life ends if the client is killed. Its sockets are closed first, and nothing
	// that it sends from then on arrives.
	Life  context.Context
	Close func()
}

// World is what the workloads of a round share.
type World struct {
	Recorder *history.Recorder
	Seed     uint64
	// Route gives a new connection its way.
	Route func(ctx context.Context, site Site, conn string) (Way, error)
	// Conname is a site's nodes, for a channel from the other site.
	Conname func(Site) string

	serial    atomic.Int64
	stopping  atomic.Bool
	players   sync.WaitGroup
	abandoned sync.Map // the names of the AMQP connections that ended in an error
}

// Stop asks the clients to finish the calls that they have begun, and waits.
func (w *World) Stop() {
	w.stopping.Store(true)
	w.players.Wait()
}

// Env is one workload's part of the World.
type Env struct {
	*World
	Workload string
}

// Running is true until the clients are to stop.
func (e *Env) Running() bool { return !e.stopping.Load() }

// NextValue issues a message's value.
func (e *Env) NextValue() history.Value { return history.Value(e.serial.Add(1)) }

// NextUnit issues the number of a unit of work.
func (e *Env) NextUnit() int64 { return e.serial.Add(1) }

// Play has a role played in the background for as long as the clients run: by
// one connection after another, each until part returns. The part's context ends
// if that client is killed. Its error says only that the connection is done for.
func (e *Env) Play(ctx context.Context, site Site, role string, part func(context.Context, *Client) error) {
	random := e.random(role)
	e.replay(ctx, func() error { return e.connected(ctx, site, role, random, part) })
}

func (e *Env) replay(ctx context.Context, connection func() error) {
	e.players.Go(func() {
		for e.Running() && ctx.Err() == nil {
			if connection() != nil {
				chans.Sleep(ctx, replayPause)
			}
		}
	})
}

// Once plays a part on one connection and waits for it, as Setup and Finish do.
func (e *Env) Once(ctx context.Context, site Site, role string, part func(context.Context, *Client) error) error {
	return e.connected(ctx, site, role, e.random(role), part)
}

// Define runs MQSC commands, none of which may fail.
func (e *Env) Define(ctx context.Context, site Site, commands ...string) error {
	return e.Once(ctx, site, "setup", func(ctx context.Context, c *Client) error {
		for _, command := range commands {
			if _, err := c.MQSC(ctx, command); err != nil {
				return fmt.Errorf("%s: %w", command, err)
			}
		}
		return nil
	})
}

func (e *Env) random(role string) *rand.Rand {
	name := fnv.New64a()
	name.Write([]byte(e.Workload + "/" + role))
	return rand.New(rand.NewPCG(e.Seed, name.Sum64()))
}

func (e *Env) newPlayer(site Site, role string, random *rand.Rand) *Player {
	name := fmt.Sprintf("%s-%d", e.Workload, e.serial.Add(1))
	return &Player{Env: e, Random: random, template: history.Op{Workload: e.Workload, Role: role, Conn: name, Far: bool(site)}}
}

func (e *Env) connected(ctx context.Context, site Site, role string, random *rand.Rand, part func(context.Context, *Client) error) error {
	player := e.newPlayer(site, role, random)
	name := player.template.Conn
	way, err := e.Route(ctx, site, name)
	if err != nil {
		return err
	}
	conn, err := client.Connect(way.Life, way.Servers, client.WithApplication(name), client.WithUser(e.Workload), client.WithLease(Lease))
	if err != nil {
		way.Close()
		return err
	}
	hangUp := func() error {
		defer way.Close()
		return conn.Close()
	}
	err = part(way.Life, &Client{conn, player})
	if way.Life.Err() != nil {
		go func() { _ = hangUp() }() // it reaches nobody, and its successor need not wait for that
		return errors.Join(err, way.Life.Err())
	}
	return errors.Join(err, hangUp())
}
