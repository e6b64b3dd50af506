package seam

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncData leaves out the file's times, which would cost a commit of the file
// system's own journal on every append.
func syncData(f *os.File) error {
	return os.NewSyscallError("fdatasync "+f.Name(), unix.Fdatasync(int(f.Fd())))
}
