package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"sync/atomic"
)

// producer is a run of `raftmq put` or `pub` that the test feeds numbered lines.
type producer struct {
	*lab
	cmd          *exec.Cmd
	stdin        io.WriteCloser
	written      int
	acknowledged atomic.Int64
	output       chan error // gets a value when stdout has ended
}

func (l *lab) startProducer(args ...string) *producer {
	p := &producer{lab: l, cmd: l.command(append(args, "--json")...), output: make(chan error, 1)}
	var err error
	p.stdin, err = p.cmd.StdinPipe()
	l.must(err)
	stdout, err := p.cmd.StdoutPipe()
	l.must(err)
	l.must(p.cmd.Start())
	go func() { p.output <- p.readIDs(stdout) }()
	return p
}

func (p *producer) readIDs(stdout io.Reader) error {
	ids := bufio.NewScanner(stdout)
	for ids.Scan() {
		var stored struct{ Line int64 }
		if err := json.Unmarshal(ids.Bytes(), &stored); err != nil {
			return err
		}
		if want := p.acknowledged.Add(1); stored.Line != want {
			return fmt.Errorf("put acknowledged line %d in place of line %d", stored.Line, want)
		}
	}
	return ids.Err()
}

// feed writes more lines in the background. The channel gets the result.
func (p *producer) feed(count int) <-chan error {
	lines := numbers(p.written+1, p.written+count)
	p.written += count
	fed := make(chan error, 1)
	go func() {
		_, err := io.WriteString(p.stdin, lines)
		fed <- err
	}()
	return fed
}

func (p *producer) stored() int { return int(p.acknowledged.Load()) }

// awaitStored fails at once if the program ends first.
func (p *producer) awaitStored(count int) {
	p.Helper()
	p.await(fmt.Sprint(count, " acknowledgements"), func() bool { return len(p.output) > 0 || p.stored() >= count })
	if p.stored() < count {
		p.Fatalf("put ended after %d lines: %v\n%v", p.stored(), p.wait(), p.cmd.Stderr)
	}
}

// wait returns once the program has ended, with its error.
func (p *producer) wait() error {
	p.Helper()
	p.must(<-p.output)
	return p.cmd.Wait()
}
