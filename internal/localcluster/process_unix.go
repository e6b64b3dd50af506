//go:build unix

package localcluster

import "syscall"

// ownProcessGroup keeps the terminal's Ctrl-C from a child, so that the parent
// decides when it stops. It also has the kernel wake and hang up a frozen child
// whose parent has died.
func ownProcessGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func (p *process) freeze() error { return p.cmd.Process.Signal(syscall.SIGSTOP) }

func (p *process) thaw() error { return p.cmd.Process.Signal(syscall.SIGCONT) }
