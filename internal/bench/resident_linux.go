package bench

import (
	"context"

	"github.com/prometheus/procfs"
)

// resident reads /proc, since a small Linux has no ps.
func resident(_ context.Context, pid int) (bytes int64, err error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := process.Stat()
	return int64(stat.ResidentMemory()), err
}
