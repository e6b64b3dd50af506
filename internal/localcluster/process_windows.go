package localcluster

import (
	"errors"
	"syscall"
)

// ownProcessGroup keeps the console's Ctrl-C from a child, so that the parent
// decides when it stops.
func ownProcessGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func (p *process) freeze() error { return errors.New("there is no SIGSTOP on Windows") }
