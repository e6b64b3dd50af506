package dump

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

func TestHistoriesThatNoPlainOrderRebuilds(t *testing.T) {
	long := mqsc.Quote(strings.Repeat("'", attr.MaxLongText))
	selector := mqsc.Quote("a = '" + strings.Repeat("''", attr.MaxLongText/2-3) + "'")
	for name, c := range map[string]struct{ script, has, warns string }{
		"an altered template": {script: `DEFINE QLOCAL(A)
			ALTER QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE) MAXDEPTH(7) STREAMQ(A)`, has: "QLOCAL('A') CMDSCOPE('QM1') MAXDEPTH(5000) STREAMQ('')"},
		"a SYSTEM queue of another type": {script: `DELETE QLOCAL(SYSTEM.DEAD.LETTER.QUEUE)
			DEFINE QALIAS(SYSTEM.DEAD.LETTER.QUEUE)`, has: "DELETE QLOCAL('SYSTEM.DEAD.LETTER.QUEUE')"},
		"a topic that now refuses": {script: `DEFINE SUB(S) TOPICSTR('a/b') DESTCLAS(MANAGED)
			DEFINE TOPIC(T) TOPICSTR('a') DURSUB(NO) SUB(DISABLED)
			ALTER QMGR PSMODE(DISABLED)`, has: "FORCE REPLACE"},
		"a destination that leads nowhere": {script: `DEFINE QLOCAL(A)
			DEFINE QALIAS(B) TARGET(A)
			DEFINE SUB(S) TOPICSTR('a') DEST(B)
			DELETE QLOCAL(A)`, has: "FORCE REPLACE"},
		"a destination in a cluster": {script: `DEFINE CHANNEL(TO1) CHLTYPE(CLUSRCVR) CLUSTER(C) CONNAME('a.invalid')
			DEFINE CHANNEL(TO2) CHLTYPE(CLUSRCVR) CLUSTER(C) CONNAME('a.invalid') CMDSCOPE(QM2)
			DEFINE CHANNEL(TO3) CHLTYPE(CLUSSDR) CLUSTER(C) CONNAME('b.invalid')
			DEFINE QLOCAL(A) CLUSTER(C) CMDSCOPE(QM2)
			DEFINE SUB(S) TOPICSTR('a') DEST(A)
			SUSPEND QMGR CLUSTER(C)`, has: "SUSPEND QMGR CLUSTER('C')"},
		"a deleted model": {script: `DEFINE SUB(S) TOPICSTR('a') DESTCLAS(MANAGED)
			DELETE QMODEL(SYSTEM.DURABLE.MODEL.QUEUE)`, has: "FORCE REPLACE", warns: "managed queue"},
		"a deleted topic object": {script: `DEFINE TOPIC(T) TOPICSTR('a')
			DEFINE SUB(S) TOPICOBJ(T) TOPICSTR('b') DESTCLAS(MANAGED)
			DELETE TOPIC(T)`, has: "TOPICSTR('a/b')", warns: "TOPICOBJ"},
		"masters that contradict each other": {script: `DEFINE QLOCAL(B) QSGDISP(GROUP) STREAMQ(A)
			ALTER QLOCAL(B) QSGDISP(COPY) STREAMQ('') CMDSCOPE(*)
			DEFINE QLOCAL(A) QSGDISP(GROUP) STREAMQ(C)
			DELETE QLOCAL(A) QSGDISP(COPY) CMDSCOPE(QM2)
			DEFINE QALIAS(A) CMDSCOPE(QM2)`, has: "QSGDISP(COPY) STREAMQ('') REPLACE"},
		"a started channel": {script: `DEFINE QLOCAL(X) USAGE(XMITQ)
			DEFINE CHANNEL(C) CHLTYPE(SDR) XMITQ(X) CONNAME('a.invalid')
			START CHANNEL(C)`, has: "START CHANNEL('C')"},
		"a started channel without its queue": {script: `DEFINE QLOCAL(X) USAGE(XMITQ)
			DEFINE CHANNEL(C) CHLTYPE(SDR) XMITQ(X) CONNAME('a.invalid')
			START CHANNEL(C)
			DELETE QLOCAL(X)`, has: "DEFINE CHANNEL('C')", warns: "does not start it"},
		"more than one command holds": {script: fmt.Sprintf("DEFINE SUB(%s) TOPICSTR(%[1]s) SELECTOR(%s) DESTCLAS(MANAGED)\nALTER SUB(%[1]s) USERDATA(%[1]s)", long, selector),
			has: "ALTER SUB("},
	} {
		t.Run(name, func(t *testing.T) {
			r := newSource(t, "QM1", "QM2")
			r.run(c.script)
			text, warnings := r.roundTrip(Options{Format: "1line"})
			if !strings.Contains(text, c.has) {
				t.Errorf("the dump lacks %s:\n%.2000s", c.has, text)
			}
			if (c.warns == "") != (warnings == nil) || !strings.Contains(fmt.Sprint(warnings), c.warns) {
				t.Errorf("the warnings are %q, want %q", warnings, c.warns)
			}
			r.roundTrip(Options{Defaults: true, System: true})
		})
	}
}

func TestWhatApplicationsMadeIsLeftOut(t *testing.T) {
	r := newSource(t, "QM1")
	r.run("DEFINE QMODEL(M) DEFTYPE(PERMDYN)")
	before, _ := r.dump(Options{})
	for _, command := range []commands.Command{
		&commands.Open{Name: "M", Options: mq.Input},
		&commands.Subscribe{Name: "S", Durable: true, Topic: commands.Topic{String: "a"}},
	} {
		if refusal := r.send(command); refusal != nil {
			t.Fatal(refusal.Err())
		}
	}
	if after, _ := r.dump(Options{}); after != before {
		t.Errorf("the dump has become\n%s", after)
	}
}

// TestCorpus needs a folder of scripts in $MQSC_CORPUS.
func TestCorpus(t *testing.T) {
	folder := os.Getenv("MQSC_CORPUS")
	if folder == "" {
		t.Skip("MQSC_CORPUS names no folder")
	}
	files, err := filepath.Glob(filepath.Join(folder, "*.mqsc"))
	if err != nil || len(files) == 0 {
		t.Fatalf("%s has no scripts: %v", folder, err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			script, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			r := newSource(t, "QM1")
			r.try(string(script)) // some scripts fail in part at IBM too
			for _, o := range []Options{{}, {Defaults: true, System: true}} {
				text, warnings := r.roundTrip(o)
				if warnings != nil {
					t.Error(warnings)
				}
				r.run(text)
				again, _ := r.dump(o)
				requireSame(t, "the dump after loading it where it was made", strings.Split(text, "\n"), strings.Split(again, "\n"))
			}
		})
	}
}

func BenchmarkHundredThousandQueues(b *testing.B) {
	r := newSource(b, "QM1")
	for i := range 100_000 {
		r.send(&commands.Define{Admin: commands.Admin{Type: attr.QLocal, Name: fmt.Sprint("Q.", i)}, Settings: attr.Settings{{ID: attr.MaxDepth, Value: attr.Int(i)}}})
	}
	b.Run("holding the node", func(b *testing.B) {
		for b.Loop() {
			r.m.Configuration(nil, "")
		}
	})
	b.Run("in all", func(b *testing.B) {
		for b.Loop() {
			r.dump(Options{})
		}
	})
}
