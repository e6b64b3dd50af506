// Package control is the harness's side of the seam. Each node of a build
// with the tag "faults" has a control folder: the harness writes the node's
// Settings there, and the node keeps there its record of what is not yet
// durable, from which LosePower works.
package control

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Variable is the environment variable that names a node's control folder.
const Variable = "JEPSEN_NODE"

// Settings are the faults that a node suffers. The zero value is none.
type Settings struct {
	// Name is how the node introduces itself to Proxy.
	Name string
	// Proxy is the address through which the node dials its peers. The node
	// sends "<Name> <peer's address>\n" and waits for Connected or Refused.
	Proxy string
	// ClockOffset is added to the node's wall clock.
	ClockOffset time.Duration
	// FailSync makes syncs fail with EIO. What they covered can still be lost.
	FailSync bool
	// DiskFull makes creations, and writes that grow a file, fail with ENOSPC.
	DiskFull bool
	// SyncDelay is added to each sync.
	SyncDelay time.Duration
}

// A proxy's answers. To give none is to be a black hole.
const (
	Connected byte = 'c'
	Refused   byte = 'r'
)

const settingsFile = "settings.json"

// Write replaces, atomically, the settings in the control folder dir, which
// it makes if need be. A running node notices within about 10 ms.
func Write(dir string, s Settings) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, settingsFile+".*")
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return os.Rename(f.Name(), filepath.Join(dir, settingsFile))
}

// Read returns the settings last written to dir, or no faults if none were.
func Read(dir string) (Settings, error) {
	var s Settings
	text, err := os.ReadFile(filepath.Join(dir, settingsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err != nil {
		return s, err
	}
	err = json.Unmarshal(text, &s)
	return s, err
}
