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

var errNoSignals = errors.New("there is no SIGSTOP on Windows")

func (p *process) freeze() error { return errNoSignals }
func (p *process) thaw() error   { return errNoSignals }
