package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"raftmq/internal/bench"
)

const resultsFile = "results.jsonl"

// record is one measurement, and a line of the results file. It has one of the three results.
type record struct {
	Time     time.Time             `json:"time"`
	System   string                `json:"system"`
	Version  string                `json:"version"`
	Machine  string                `json:"machine"`
	Seconds  float64               `json:"seconds,omitzero"` // the measured part of a steady workload
	Steady   *bench.SteadyResult   `json:"steady,omitzero"`
	Failover *bench.FailoverResult `json:"failover,omitzero"`
	Fill     *bench.FillResult     `json:"fill,omitzero"`
}

func (r record) result() bench.Result {
	switch {
	case r.Steady != nil:
		return r.Steady
	case r.Failover != nil:
		return r.Failover
	case r.Fill != nil:
		return r.Fill
	}
	return nil
}

func appendRecord(dir string, r record) error {
	file, err := os.OpenFile(filepath.Join(dir, resultsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Close())
}

// loadRecords leaves out fills of another depth than the latest, whose figures do not compare.
func loadRecords(dir string) ([]record, error) {
	path := filepath.Join(dir, resultsFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var records []record
	depth := 0
	for i, line := range bytes.Split(text, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		if r.result() == nil || !slices.Contains(systemNames(), r.System) {
			return nil, fmt.Errorf("%s:%d: this is not a measurement of a known system", path, i+1)
		}
		if r.Fill != nil {
			depth = r.Fill.Messages
		}
		records = append(records, r)
	}
	return slices.DeleteFunc(records, func(r record) bool { return r.Fill != nil && r.Fill.Messages != depth }), nil
}

var processorModel = regexp.MustCompile(`(?m)^model name\s*: (.+)$`)

func describeMachine() string {
	cores := fmt.Sprintf("%d cores", runtime.NumCPU())
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if model := processorModel.FindSubmatch(info); model != nil {
		cores += " of " + string(bytes.TrimSpace(model[1]))
	}
	return fmt.Sprintf("%s, %s/%s, %s", cores, runtime.GOOS, runtime.GOARCH, runtime.Version())
}
