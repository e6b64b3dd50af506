package journal

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"testing"
)

// heldDisk lets a test decide when, and how, each sync of a segment ends.
type heldDisk struct {
	*memDisk
	verdicts chan error
}

type heldFile struct {
	file
	verdicts chan error
}

func (d heldDisk) Open(path string, flag int) (file, error) {
	f, err := d.memDisk.Open(path, flag)
	if err != nil || filepath.Ext(path) != ".seg" {
		return f, err
	}
	return heldFile{f, d.verdicts}, nil
}

func (f heldFile) SyncData() error {
	if err := <-f.verdicts; err != nil {
		return err
	}
	return f.file.SyncData()
}

func TestAnEarlyAppendIsReadAtOnceAndCountsOnceSynced(t *testing.T) {
	d := heldDisk{newMemDisk(), make(chan error, 2)}
	d.verdicts <- nil // the start
	j, err := Open(testDir, Options{disk: d})
	must(t, err)
	d.verdicts <- nil
	log := append(grow(t, j, nil, 1, 1, 300), record(2, 1, 300), record(3, 1, 300))
	failures := make(chan error, 1)
	failed := func(err error) { failures <- err }

	must(t, j.AppendEarly(log[1:2], failed))
	expect(t, j, log[:2])
	must(t, j.AwaitSync(1))
	must(t, j.Flush())
	for seed := range uint64(10) {
		if synced, missing := openOn(t, d.afterPowerLoss(rand.New(rand.NewPCG(seed, 0))), 0).Missing(); missing {
			t.Fatalf("the marker claimed entry %d before its sync", synced)
		}
	}
	go func() { d.verdicts <- nil }()
	must(t, j.AwaitSync(2))
	for seed := range uint64(10) {
		expect(t, openOn(t, d.afterPowerLoss(rand.New(rand.NewPCG(seed, 0))), 0), log[:2])
	}

	must(t, j.AppendEarly(log[2:], failed))
	d.verdicts <- errInjected
	for _, err := range []error{j.AwaitSync(3), <-failures, j.AwaitSync(3), j.Append([]Record{record(4, 1, 1)})} {
		if !errors.Is(err, errInjected) {
			t.Errorf("after a failed sync: %v", err)
		}
	}
}
