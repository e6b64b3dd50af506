package compat

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"raftmq/cluster"
	"raftmq/internal/replay"
	"raftmq/internal/server"
	"raftmq/mq"
)

// version is the folder of fixtures that one release wrote.
type version string

// What a version holds.
const (
	wholeDir    = "data"    // a data directory with all of its history
	trimmedDir  = "trimmed" // the same, once retention has dropped all before its checkpoint
	archiveDir  = "backup"
	pointsFile  = "digests.txt" // each entry's index, chain hash and state digest
	auditFile   = "audit.jsonl"
	captureFile = "wire.txt"
)

// These are the same in every version.
const (
	nodeName = "n1"
	userName = "tester"
	password = "not-a-secret"

	keptQueue    = "PAYMENTS"
	damagedQueue = "DAMAGED"
	damagedBody  = "a body that the disk will spoil"
)

// kept is what keptQueue holds. The last was put after the checkpoint.
var kept = []mq.Message{
	{
		Body: []byte("Zoë pays 12,50 €"), MsgID: mq.ID{1, 2, 3}, CorrelID: mq.ID{4, 5, 6}, Type: 1, Format: "MQSTR",
		Priority: mq.PriorityOf(7), Persistence: mq.Persistent, ReplyToQ: "REPLIES", ReplyToQMgr: "QM2",
		Report: 1, Feedback: 2, Encoding: 273, CodedCharSetID: 819, GroupID: mq.ID{7}, MsgSeqNumber: 3, Offset: 4, MsgFlags: 8,
		OriginalLength: 5, AccountingToken: [32]byte{9}, ApplIdentityData: "till 4", ApplOriginData: "shop",
		Properties: mq.Properties{
			"null": {}, "bool": mq.ValueOf(true), "int8": mq.ValueOf(int8(-8)), "int16": mq.ValueOf(int16(16)),
			"int32": mq.ValueOf(int32(-32)), "int64": mq.ValueOf(int64(1) << 40), "float32": mq.ValueOf(float32(1.5)),
			"float64": mq.ValueOf(-2.25), "string": mq.ValueOf("text"), "bytes": mq.ValueOf([]byte{0, 255}),
		},
	},
	{Body: []byte("a body in two chunks\x00\xff\r\n")},
	{Body: []byte("committed")},
	{Body: []byte("after the checkpoint")},
}

func versions(t *testing.T) (all []version) {
	dirs, err := filepath.Glob("testdata/v*")
	if ok(t, err); len(dirs) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, dir := range dirs {
		all = append(all, version(dir))
	}
	return all
}

func eachVersion(t *testing.T, test func(*testing.T, version)) {
	t.Parallel()
	for _, v := range versions(t) {
		t.Run(filepath.Base(string(v)), func(t *testing.T) { test(t, v) })
	}
}

func (v version) path(name string) string { return filepath.Join(string(v), name) }

func (v version) copy(t *testing.T, name string) string {
	dir := t.TempDir()
	ok(t, os.CopyFS(dir, os.DirFS(v.path(name))))
	return dir
}

// config dials nothing, and drops no history however old the fixtures are.
func config(dir string) server.Config {
	return server.Config{Name: nodeName, DataDir: dir, Listen: "127.0.0.1:0", NoChannels: true, History: cluster.History{Forever: true}}
}

func serve(t *testing.T, dir string) *server.Server {
	node, err := server.Start(config(dir))
	ok(t, err)
	t.Cleanup(func() { ok(t, node.Stop()) })
	return node
}

// serveDamaged starts a node that cannot read the body on damagedQueue.
func (v version) serveDamaged(t *testing.T) (address string) {
	dir := v.copy(t, trimmedDir)
	files, err := filepath.Glob(filepath.Join(dir, replay.JournalDir, "*.bodies"))
	ok(t, err)
	for _, file := range files {
		ok(t, os.WriteFile(file, bytes.ReplaceAll(read(t, file), []byte(damagedBody), make([]byte, len(damagedBody))), 0o600))
	}
	return serve(t, dir).Address()
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	ok(t, err)
	return data
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
