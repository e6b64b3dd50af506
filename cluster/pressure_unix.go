//go:build unix

package cluster

import "golang.org/x/sys/unix"

// diskSpace returns the bytes that this user may still write, and the size of the
// file system.
func diskSpace(dir string) (free, total uint64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), stat.Blocks * uint64(stat.Bsize), err
}
