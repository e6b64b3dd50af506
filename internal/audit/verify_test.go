package audit

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"raftmq/fsm"
	"raftmq/internal/journal"
	"raftmq/internal/replay"
	"raftmq/snapshot"
)

func (n *node) entry(index uint64) (entry journal.Scanned) {
	for scanned, err := range n.journal.Scan(index, index) {
		must(n.t, err)
		entry = scanned
	}
	return entry
}

func TestVerifyReportsWhatItChecked(t *testing.T) {
	n := newLab(t)
	n.checkpoint(unaltered)
	head := n.entry(9).Chain
	n.stop()
	metas, err := snapshot.List(filepath.Join(n.dir, replay.CheckpointDir))
	must(t, err)

	want := Report{Entries: 9, Commands: 11, Checkpoints: 2, Head: "9:" + head.String(), Point: Point{9, head.String(), fmt.Sprintf("%x", metas[1].Digest)}}
	if got, err := Verify(t.Context(), n.dir); err != nil || got != want {
		t.Errorf("Verify = %+v, %v; want %+v", got, err, want)
	}
}

func TestVerifyHoldsTheLiveStateAgainstTheReplay(t *testing.T) {
	n := newLab(t)
	n.checkpoint(unaltered)
	n.stop()
	metas, err := snapshot.List(filepath.Join(n.dir, replay.CheckpointDir))
	must(t, err)
	verify := func(live LiveState, at uint64) (report Report, err error) {
		err = Source{Dir: n.dir, Live: live}.Verify(t.Context(), VerifyOptions{At: at}, func(r Report) error {
			report = r
			return nil
		})
		return report, err
	}
	early, late := metas[0], metas[1]
	for _, pair := range [][2]snapshot.Meta{{early, late}, {late, early}, {late, late}} {
		live, at := pair[0], pair[1]
		got, err := verify(LiveState{live.Index, live.Digest}, at.Index)
		if err != nil || got.Live.Index != live.Index || got.Live.Digest != fmt.Sprintf("%x", live.Digest) || got.Compared.Digest != fmt.Sprintf("%x", at.Digest) {
			t.Errorf("live at %d, compared at %d: %+v, %v", live.Index, at.Index, got, err)
		}
	}
	if _, err := verify(LiveState{late.Index, early.Digest}, 0); err == nil || !strings.Contains(err.Error(), "the running node's state disagrees with its journal: at entry 9") {
		t.Errorf("with another state: %v", err)
	}
}

// tamper changes one byte of an entry's data, and with recompute its record's
// checksums too, going by docs/formats.md.
func tamper(t *testing.T, entry journal.Scanned, at int, recompute bool) {
	const dataSumAt, headerSumAt, dataAt = 36, 72, 76
	file, err := os.ReadFile(entry.File)
	must(t, err)
	record := file[entry.Offset:]
	record[dataAt+at] ^= 1
	if recompute {
		binary.LittleEndian.PutUint32(record[dataSumAt:], crc32.Checksum(record[dataAt:][:len(entry.Data)], castagnoli))
		binary.LittleEndian.PutUint32(record[headerSumAt:], crc32.Update(uint32(entry.Offset), castagnoli, record[:headerSumAt]))
	}
	must(t, os.WriteFile(entry.File, file, 0o600))
}

func expectNamed(t *testing.T, err error, entry journal.Scanned, cause string) {
	t.Helper()
	if _, ok := errors.AsType[*journal.CorruptError](err); !ok {
		t.Errorf("got %v, want a CorruptError", err)
	}
	expectError(t, err, fmt.Sprintf("entry %d is corrupt in %s at offset %d: %s", entry.Index, entry.File, entry.Offset, cause))
}

func TestVerifyNamesAChangedEntry(t *testing.T) {
	for index := uint64(1); index <= 9; index++ {
		for recompute, cause := range map[bool]string{false: "the data does not match its checksum", true: "the hash chain breaks here"} {
			n := newLab(t)
			entry := n.entry(index)
			n.stop()
			tamper(t, entry, len(entry.Data)-1, recompute)
			_, err := Verify(t.Context(), n.dir)
			expectNamed(t, err, entry, cause)
		}
	}
}

func TestVerifyNamesABodyThatWasLoggedWrong(t *testing.T) {
	n := newLab(t)
	record := n.seal(n.put("pay 100"))
	record.Data = bytes.Replace(record.Data, []byte("pay 100"), []byte("pay 900"), 1)
	must(t, n.journal.Append([]journal.Record{record}))
	n.journal.SetCommitted(record.Index)
	entry := n.entry(record.Index)
	n.stop()
	_, err := Verify(t.Context(), n.dir)
	expectNamed(t, err, entry, "the message body of command 1")
}

func TestVerifyComparesCheckpoints(t *testing.T) {
	for want, alter := range map[string]func(*replay.State){
		"but the journal has": func(s *replay.State) { s.Chain[0]++ },
		"but a replay gives":  func(s *replay.State) { s.Machine = fsm.New() },
		"list of members":     func(s *replay.State) { s.Configuration = []byte("others") },
	} {
		n := newLab(t)
		n.checkpoint(alter)
		n.stop()
		_, err := Verify(t.Context(), n.dir)
		expectError(t, err, "checkpoint 9 in "+n.dir)
		expectError(t, err, want)
	}
}

func TestDamagedCheckpointFailsOnlyVerify(t *testing.T) {
	for _, size := range []int64{10, 150} {
		n := newLab(t)
		n.stop()
		path := filepath.Join(n.dir, replay.CheckpointDir, fmt.Sprintf("%020d.ckpt", 6))
		must(t, os.Truncate(path, size))
		_, err := Verify(t.Context(), n.dir)
		expectError(t, err, path+": it is cut short")
		if m, err := at(t.Context(), n.dir, printedTime(7), "QM1", "DISPLAY QLOCAL(COPY) CURDEPTH"); err != nil || depthIn(m) != "2" {
			t.Errorf("At = %+v, %v", m, err)
		}
	}
}

func TestLostEndIsNeverPassedOffAsNow(t *testing.T) {
	n := newLab(t)
	entry := n.entry(9)
	n.stop()
	must(t, os.Truncate(entry.File, entry.Offset))
	for _, err := range each(t.Context(), n.dir) {
		expectError(t, err, "ends at entry 8, but it once held entries up to 9")
	}
}
