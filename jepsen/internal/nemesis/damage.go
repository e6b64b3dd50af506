package nemesis

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"raftmq/internal/chans"
	"raftmq/internal/seam/control"
	"raftmq/jepsen/internal/network"
)

const (
	maxFlips = 8
	// otherVictimEvery is how rarely damage moves on to another node. Until then
	// it piles up, and waits for a read to meet it.
	otherVictimEvery = 3
	// markerLag is ample for a node to note that an entry is synced. Damage to a
	// later one cannot be told from a torn write, and is outside the promise.
	markerLag = 250 * time.Millisecond
	// stableFile is mapped into a running node's memory, so it is harmed only at rest.
	stableFile = "raft.db"
)

// victim chooses the one node whose data may be harmed.
func (b *blow) victim() int {
	if b.site.damaged == noNode || b.random.IntN(otherVictimEvery) == 0 {
		b.mend(b.ctx, b.site)
		b.site.damaged, b.Start = b.anyNode(), b.Recorder.Now()
	}
	return b.site.damaged
}

// stoppedVictim has stopped cleanly, or crashed some time after it last
// acknowledged an entry.
func (b *blow) stoppedVictim() int {
	i := b.victim()
	if b.random.IntN(2) == 0 {
		b.stop(i)
	} else {
		links := b.site.between([]int{i}, b.others(i))
		defer b.Network.Impose(links, network.Condition{Refuse: true})()
		chans.Sleep(b.ctx, 2*markerLag)
		b.killAtOnce([]int{i})
	}
	b.must(control.Forget(b.site.control(i)))
	b.startOnHeal(i)
	return i
}

type dataFile struct {
	path string
	size int64
}

// anyFile is a journal segment half of the time, since they hold the messages.
func (b *blow) anyFile(i int, running bool) dataFile {
	var files, segments []dataFile
	b.must(filepath.WalkDir(b.site.Nodes.DataDir(i), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || running && entry.Name() == stableFile {
			return unlessGone(err)
		}
		info, err := entry.Info()
		if err != nil || info.Size() == 0 {
			return unlessGone(err)
		}
		if files = append(files, dataFile{path, info.Size()}); filepath.Ext(path) == ".seg" {
			segments = append(segments, files[len(files)-1])
		}
		return nil
	}))
	if len(segments) > 0 && b.random.IntN(2) == 0 {
		files = segments
	}
	return files[b.random.IntN(len(files))]
}

// unlessGone allows for retention, which deletes a running node's files.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b *blow) name(f dataFile) string {
	return b.site.Name + strings.TrimPrefix(f.path, b.site.Nodes.Dir())
}

func (b *blow) flipBits() {
	var i int
	running := b.random.IntN(2) == 0
	if running {
		i = b.victim()
	} else {
		i = b.stoppedVictim()
	}
	chosen := b.anyFile(i, running)
	file, err := os.OpenFile(chosen.path, os.O_RDWR, 0)
	if err != nil {
		b.must(unlessGone(err))
		return
	}
	defer file.Close()

	// A zero in a running node's file may be room for an entry that is yet to come.
	flips := map[int64]byte{}
	for tries, want := 0, 1+b.random.IntN(maxFlips); len(flips) < want && tries < 100*maxFlips; tries++ {
		offset, old := b.random.Int64N(chosen.size), []byte{0}
		if _, err := file.ReadAt(old, offset); err == nil && (old[0] != 0 || !running && b.random.IntN(maxFlips) == 0) {
			flips[offset] = old[0] ^ 1<<b.random.IntN(8)
		}
	}
	if running {
		chans.Sleep(b.ctx, markerLag)
	}
	var offsets []int64
	for offset, flipped := range flips {
		_, err := file.WriteAt([]byte{flipped}, offset)
		b.must(err)
		offsets = append(offsets, offset)
	}
	if len(offsets) > 0 {
		b.Detail = fmt.Sprintf("%s, at %v of %d; running: %t", b.name(chosen), offsets, chosen.size, running)
	}
}

func (b *blow) truncateFile() {
	f := b.anyFile(b.stoppedVictim(), false)
	size := b.random.Int64N(f.size)
	b.must(os.Truncate(f.path, size))
	b.Detail = fmt.Sprintf("%s, from %d to %d", b.name(f), f.size, size)
}

func (b *blow) deleteFile() {
	f := b.anyFile(b.stoppedVictim(), false)
	b.must(os.Remove(f.path))
	b.Detail = b.name(f)
}
