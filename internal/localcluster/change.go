package localcluster

import (
	"fmt"
	"os"
	"path/filepath"
)

// Wipe kills a node and empties its data directory, which may be a mount point.
// Restart then brings it back as a new member under its old name.
func (c *Cluster) Wipe(i int) error {
	c.Kill(i)
	entries, err := os.ReadDir(c.DataDir(i))
	if err != nil {
		return c.named(i, err)
	}
	for _, entry := range entries {
		if err := os.RemoveAll(filepath.Join(c.DataDir(i), entry.Name())); err != nil {
			return c.named(i, err)
		}
	}
	return nil
}

// Grow starts one more node, empty, and returns its number. It waits there for
// `members add` with its Peer. Another Start in the folder knows only the
// nodes that the first began with.
func (c *Cluster) Grow() (int, error) {
	i := c.Len()
	if i == MaxNodes {
		return 0, fmt.Errorf("a local cluster has ports for %d nodes", MaxNodes)
	}
	c.mu.Lock()
	c.addresses = append(c.addresses, c.ports.clientAddress(i))
	c.mu.Unlock()
	p, err := c.spawn(i)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.addresses = c.addresses[:i]
		return 0, c.named(i, err)
	}
	c.processes = append(c.processes, p)
	return i, nil
}

// Shrink wipes and forgets the last node, after `members remove`.
func (c *Cluster) Shrink() error {
	last := c.Len() - 1
	err := c.Wipe(last)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addresses, c.processes = c.addresses[:last], c.processes[:last]
	return err
}
