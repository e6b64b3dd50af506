package bindings

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// restrictBeforeBind leaves no moment at which the file has a looser mode.
func restrictBeforeBind(_, _ string, socket syscall.RawConn) error {
	var err error
	controlErr := socket.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), mode) })
	return errors.Join(controlErr, err)
}

func aliasOf(dir *os.File) (string, bool) { return fmt.Sprintf("/proc/self/fd/%d", dir.Fd()), true }
