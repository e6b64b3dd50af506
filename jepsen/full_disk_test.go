//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"raftmq/cluster"
	"raftmq/internal/localcluster"
	"raftmq/mq"
)

// smallDisk mounts a tmpfs, for the length of the test.
func smallDisk(t *testing.T, mebibytes int) string {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dm", mebibytes)); err != nil {
		t.Skipf("this test needs the right to mount a tmpfs: %v", err)
	}
	t.Cleanup(func() {
		if err := syscall.Unmount(dir, 0); err != nil {
			t.Error(err)
		}
	})
	return dir
}

// smallLab gives each node a small disk of its own.
func smallLab(t *testing.T, nodes, mebibytes int) (l *lab, disks []string) {
	for range nodes {
		disks = append(disks, smallDisk(t, mebibytes))
	}
	l = bareLab(t, localcluster.Options{Nodes: nodes, Prepare: func(c *localcluster.Cluster) (err error) {
		for i, disk := range disks {
			data := filepath.Join(disk, "data")
			err = errors.Join(err, os.Mkdir(data, 0o700), os.Symlink(data, c.DataDir(i)))
		}
		return err
	}})
	l.mqsc("DEFINE QLOCAL(Q) MAXDEPTH(999999999)")
	return l, disks
}

func (l *lab) awaitPressure(want bool) {
	l.Helper()
	l.await(fmt.Sprint("pressure to be ", want), func() bool {
		return slices.ContainsFunc(l.members(), func(m cluster.MemberStatus) bool { return m.Pressure != "" }) == want
	})
}

// awaitPut repeats a put until it is taken. Only 2056 may refuse it.
func (l *lab) awaitPut(queue, body string) {
	l.Helper()
	conn := l.connect()
	l.await("room for a put", func() bool {
		_, err := conn.Put(l.ctx, queue, mq.Text(body))
		if !errors.Is(err, mq.QueueSpaceNotAvailable) {
			l.must(err)
		}
		return err == nil
	})
}

func TestADiskFilledByPuts(t *testing.T) {
	t.Parallel()
	const diskMiB, bodyBytes = 48, 32 << 10
	l, _ := smallLab(t, 3, diskMiB)
	var lines []string
	for n := range 2 * diskMiB << 20 / bodyBytes {
		lines = append(lines, fmt.Sprintf("%0*d\n", bodyBytes, n))
	}
	put := l.command("put", "Q", "--json")
	put.Stdin = strings.NewReader(strings.Join(lines, ""))
	ids, _ := put.Output() // its stderr says how it ended
	l.contains(fmt.Sprint(put.Stderr), "2056", "low on disk")
	stored := strings.Count(string(ids), "\n")
	if stored*bodyBytes < diskMiB<<20/2 {
		t.Fatalf("only %d messages were stored", stored)
	}

	l.contains(l.run("", "status"), "puts are refused")
	l.mqsc("DEFINE QLOCAL(MEANWHILE)")
	l.restartAll()
	if got := l.run("", "get", "Q"); got != strings.Join(lines[:stored], "") {
		t.Fatalf("%d puts were acknowledged, and the %d messages that came are not those", stored, strings.Count(got, "\n"))
	}
	// Now that the messages are gone, the nodes make room by dropping history.
	l.awaitPressure(false)
	l.awaitPut("Q", "1")
	l.holds("Q", 1)
	l.inSync(3)
}

// occupy writes a file until the disk has only so much left.
func (l *lab) occupy(disk string, leave int64) {
	l.Helper()
	file, err := os.OpenFile(filepath.Join(disk, "foreign"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	l.must(err)
	defer file.Close()
	for page := make([]byte, 64<<10); ; {
		var stat syscall.Statfs_t
		l.must(syscall.Statfs(disk, &stat))
		if leave > 0 && int64(stat.Bavail)*stat.Bsize <= leave {
			return
		}
		_, err := file.Write(page)
		if errors.Is(err, syscall.ENOSPC) {
			return
		}
		l.must(err)
	}
}

func TestADiskFilledByAForeignFile(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) {
			t.Parallel()
			const total, early = 3000, 1000
			l, disks := smallLab(t, nodes, 32)
			l.run(numbers(1, total), "put", "Q")

			for _, disk := range disks {
				l.occupy(disk, 4<<20)
			}
			l.awaitPressure(true)
			l.inSync(nodes)
			l.contains(l.refused("refused\n", "put", "Q"), "2056", "low on disk")
			l.mqsc("DEFINE QLOCAL(MEANWHILE)")
			got := l.run("", "get", "Q", "--count", fmt.Sprint(early))

			// With no byte left even the log cannot grow, so admin that needs more
			// than the space written ahead must wait, and may not be lost.
			for _, disk := range disks {
				l.occupy(disk, 0)
			}
			const definitions = 6000
			var script strings.Builder
			for n := range definitions {
				fmt.Fprintf(&script, "DEFINE QLOCAL(FULL.%d) DESCR('%s')\n", n, strings.Repeat("d", 64))
			}
			admin := l.command("mqsc")
			admin.Stdin = strings.NewReader(script.String())
			l.must(admin.Start())
			l.await("a node to find its disk full", func() bool {
				for i := range nodes {
					if log, _ := os.ReadFile(l.nodes.LogFile(i)); strings.Contains(string(log), "the disk is full") {
						return true
					}
				}
				return false
			})

			for _, disk := range disks {
				l.must(os.Remove(filepath.Join(disk, "foreign")))
			}
			l.succeeded(admin, admin.Wait())
			l.inSync(nodes)
			l.awaitPut("Q", fmt.Sprint(total+1))
			if count := l.counted("Q", got+l.run("", "get", "Q")); count != total+1 {
				t.Fatalf("Q gave %d messages, want %d", count, total+1)
			}
			if count := strings.Count(l.run("DISPLAY QLOCAL(FULL.*)", "mqsc"), "QUEUE(FULL."); count != definitions {
				t.Fatalf("%d queues were defined, and %d are there", definitions, count)
			}
			l.run("", "audit", "verify")
		})
	}
}
