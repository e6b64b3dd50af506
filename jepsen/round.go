package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"raftmq/internal/chans"
	"raftmq/internal/localcluster"
	"raftmq/jepsen/internal/check"
	"raftmq/jepsen/internal/history"
	"raftmq/jepsen/internal/inspect"
	"raftmq/jepsen/internal/nemesis"
	"raftmq/jepsen/internal/network"
	"raftmq/jepsen/internal/workload"
)

// stepLimit ends a step that hangs, once the faults are over.
const stepLimit = 2 * time.Minute

// round is a cluster or two, with their clients and their nemesis.
type round struct {
	plan      history.Plan
	binary    string
	workloads []workload.Workload
	world     *workload.World
	nemesis   *nemesis.Nemesis
}

var sites = []workload.Site{workload.Near, workload.Far}

func startRound(ctx context.Context, plan history.Plan, binary, dir string) (*round, error) {
	links := network.New()
	r := &round{plan: plan, binary: binary, nemesis: &nemesis.Nemesis{Network: links, Clients: &nemesis.Clients{Network: links}}}
	r.workloads = slices.DeleteFunc(workload.All(), func(w workload.Workload) bool { return !slices.Contains(plan.Workloads, w.Name) })
	start := func(name, qmgr string, nodes int) error {
		opts := localcluster.Options{Executable: binary, Nodes: nodes, QueueManagers: []string{qmgr}, Args: []string{"--history", plan.History}}
		site, err := nemesis.StartSite(ctx, name, links, dir, opts)
		if err == nil {
			r.nemesis.Sites = append(r.nemesis.Sites, site)
		}
		return err
	}
	err := start("near", workload.NearQMgr, plan.Nodes)
	if err == nil && slices.ContainsFunc(r.workloads, func(w workload.Workload) bool { return w.NeedsFar }) {
		err = start("far", workload.FarQMgr, 3)
	}
	if err != nil {
		return nil, errors.Join(err, r.close(true))
	}

	r.nemesis.Recorder = history.NewRecorder(plan)
	r.world = &workload.World{
		Recorder: r.nemesis.Recorder, Seed: plan.Seed + uint64(plan.Number)<<32,
		Conname: func(site workload.Site) string { return r.site(site).Conname },
		Route: func(ctx context.Context, site workload.Site, conn string) (workload.Way, error) {
			return r.nemesis.Clients.Route(ctx, r.site(site), conn)
		},
	}
	r.nemesis.Probe = func(ctx context.Context, site int) error { return r.world.Probe(ctx, sites[site]) }
	return r, nil
}

func (r *round) site(site workload.Site) *nemesis.Site {
	return r.nemesis.Sites[slices.Index(sites, site)]
}

// close keeps the nodes' data if it is evidence.
func (r *round) close(keep bool) (err error) {
	for _, site := range r.nemesis.Sites {
		err = errors.Join(err, site.Close(keep))
	}
	return err
}

// play returns the round's record. A step that fails is an incident in it.
func (r *round) play(ctx context.Context) *history.Round {
	recorder := r.world.Recorder
	clients, dismiss := context.WithCancel(ctx)
	defer dismiss()
	steps := []struct {
		what  string
		limit time.Duration
		do    func(context.Context) error
	}{
		{"setting up", stepLimit, func(ctx context.Context) error { return r.begin(ctx, clients) }},
		{"under faults", r.plan.Duration + 5*stepLimit, func(ctx context.Context) error { return r.nemesis.Run(ctx, r.plan) }},
		{"after the faults", stepLimit, r.calm},
		{"stopping the clients", stepLimit, func(ctx context.Context) error { return r.stopClients(ctx, dismiss) }},
		{"taking what was left", stepLimit, r.finish},
		{"inspecting the nodes", 5 * stepLimit, r.inspect},
	}
	for _, step := range steps {
		ctx, cancel := context.WithTimeout(ctx, step.limit)
		err := step.do(ctx)
		if cancel(); err != nil {
			recorder.Incidentf("%s: %v", step.what, err)
			break
		}
	}
	dismiss()
	r.world.Stop()
	recorder.Edit(func(record *history.Round) {
		if record.End == 0 {
			record.End, record.Unfinished = recorder.Now(), true
		}
	})
	return recorder.Round()
}

func (r *round) env(w workload.Workload) *workload.Env {
	return &workload.Env{World: r.world, Workload: w.Name}
}

func (r *round) begin(ctx, clients context.Context) error {
	for i := range r.nemesis.Sites {
		if err := r.world.SetupProbe(ctx, sites[i]); err != nil {
			return err
		}
	}
	for _, w := range r.workloads {
		if err := w.Setup(ctx, r.env(w)); err != nil {
			return fmt.Errorf("%s: %w", w.Name, err)
		}
	}
	for _, w := range r.workloads {
		w.Run(clients, r.env(w))
	}
	return nil
}

// calm lets the clients run on until each workload has made progress.
func (r *round) calm(ctx context.Context) error {
	recorder := r.world.Recorder
	began := recorder.Now()
	recorder.Edit(func(record *history.Round) { record.Calm = began })
	for stalled := true; stalled && recorder.Now()-began < check.RecoveryLimit && chans.Sleep(ctx, 200*time.Millisecond); {
		recorder.Edit(func(record *history.Round) { stalled = len(check.Stalled(record)) > 0 })
	}
	return r.nemesis.Whole(ctx)
}

// stopClients also waits for the leases of those that were killed.
func (r *round) stopClients(ctx context.Context, dismiss func()) error {
	inTime := context.AfterFunc(ctx, dismiss)
	if r.world.Stop(); !inTime() {
		return errors.New("a client's call did not return")
	}
	for i := range r.nemesis.Sites {
		for err := r.world.Deserted(ctx, sites[i]); err != nil; err = r.world.Deserted(ctx, sites[i]) {
			if !chans.Sleep(ctx, 200*time.Millisecond) {
				return err
			}
		}
	}
	return nil
}

func (r *round) finish(ctx context.Context) error {
	var finishing errgroup.Group
	for _, w := range r.workloads {
		finishing.Go(func() error {
			if err := w.Finish(ctx, r.env(w)); err != nil {
				return fmt.Errorf("%s: %w", w.Name, err)
			}
			return nil
		})
	}
	if err := finishing.Wait(); err != nil {
		return err
	}
	r.world.Recorder.Edit(func(record *history.Round) { record.End = r.world.Recorder.Now() })
	return nil
}

func (r *round) inspect(ctx context.Context) error {
	if err := r.nemesis.Whole(ctx); err != nil {
		return err
	}
	for i, site := range r.nemesis.Sites {
		inspected, err := inspect.Cluster(ctx, r.binary, site.Nodes)
		if err != nil {
			return fmt.Errorf("%s: %w", site.Name, err)
		}
		inspected.Far = bool(sites[i])
		r.world.Recorder.Edit(func(record *history.Round) { record.Clusters = append(record.Clusters, inspected) })
	}
	return nil
}
