//go:build unix

package server

import (
	"runtime"
	"syscall"
	"time"

	"raftmq/internal/wire"
)

// linuxBlockBytes is the unit of Linux's count of output. Other systems count
// operations, of any size.
const linuxBlockBytes = 512

func processUsage() (wire.Usage, error) {
	var self syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &self)
	used := wire.Usage{CPU: time.Duration(self.Utime.Nano() + self.Stime.Nano())}
	if runtime.GOOS == "linux" {
		used.WrittenBytes = int64(self.Oublock) * linuxBlockBytes //nolint:unconvert // it has 32 bits on some processors
	}
	return used, err
}
