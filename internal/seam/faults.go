//go:build faults

package seam

import (
	"fmt"
	"os"
	"sync"
	"time"

	"raftmq/internal/seam/control"
	"raftmq/internal/seam/undo"
)

// settingsLife is how long settings are used before they are read again.
const settingsLife = 5 * time.Millisecond

// machine is the faulty machine that this process runs on.
type machine struct {
	dir    string       // the control folder, or "" for no faults
	record *undo.Record // nil without a control folder

	mu      sync.Mutex
	current control.Settings
	readAt  time.Time
}

var self = newMachine(os.Getenv(control.Variable))

func newMachine(dir string) *machine {
	if dir == "" {
		return new(machine)
	}
	record, err := undo.Open(control.RecordDir(dir))
	if err != nil {
		panic(fmt.Errorf("opening the record of unsynced changes in %s: %w", dir, err))
	}
	return &machine{dir: dir, record: record}
}

// settings panics if it cannot read them, since a node that silently suffered
// no faults would pass every test.
func (m *machine) settings() control.Settings {
	if m.dir == "" {
		return control.Settings{}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if now := time.Now(); now.Sub(m.readAt) > settingsLife {
		s, err := control.Read(m.dir)
		if err != nil {
			panic(fmt.Errorf("reading the faults in %s: %w", m.dir, err))
		}
		m.current, m.readAt = s, now
	}
	return m.current
}

// Now reads the wall clock.
func Now() time.Time { return time.Now().Add(self.settings().ClockOffset) }
