// Package fsync makes changes to folders durable.
package fsync

import (
	"errors"
	"os"
)

// Dir syncs the names in a folder, which syncing its files does not.
func Dir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
