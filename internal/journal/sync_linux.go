package journal

import (
	"os"

	"golang.org/x/sys/unix"
)

// SyncData leaves out the file's times, which would cost a commit of the file
// system's own journal on every append.
func (f osFile) SyncData() error {
	return os.NewSyscallError("fdatasync "+f.Name(), unix.Fdatasync(int(f.Fd())))
}
