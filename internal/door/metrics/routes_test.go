package metrics_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/internal/localcluster"
	"raftmq/internal/server"
	"raftmq/mq"
)

const (
	qm1      = "/raftmq/v1/qmgr/QM1"
	overview = "/raftmq/v1/overview"
	password = "open-sesame-now"
)

// node is a cluster of one, as a user sees it.
type node struct {
	*testing.T
	ctx     context.Context
	address string
	conn    *client.Conn
	user    string
}

func start(t *testing.T) *node {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	n := &node{T: t, ctx: ctx}
	s, err := server.Start(server.Config{Name: "n1", DataDir: t.TempDir(), Listen: "127.0.0.1:0", QueueManagers: []string{"QM1", "QM2"}})
	n.ok(err)
	t.Cleanup(func() { n.ok(s.Stop()) })
	n.address = s.Address()
	n.conn = n.connect()
	return n
}

func (n *node) connect(opts ...client.ConnectOption) *client.Conn {
	conn, err := client.Connect(n.ctx, n.address, append(opts, client.WithApplication("billing"))...)
	n.ok(err)
	n.Cleanup(func() { _ = conn.Close() }) // the first user may have ended it
	return conn
}

func (n *node) ok(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *node) mqsc(lines ...string) {
	n.Helper()
	for _, line := range lines {
		_, err := n.conn.MQSC(n.ctx, line)
		n.ok(err)
	}
}

func (n *node) put(queue string, count int) {
	n.Helper()
	for range count {
		_, err := n.conn.Put(n.ctx, queue, mq.Text("hello"))
		n.ok(err)
	}
}

func (n *node) get(path string) (int, string) {
	n.Helper()
	request, err := http.NewRequestWithContext(n.ctx, http.MethodGet, "http://"+n.address+path, nil)
	n.ok(err)
	if n.user != "" {
		request.SetBasicAuth(n.user, password)
	}
	response, err := http.DefaultClient.Do(request)
	n.ok(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	n.ok(err)
	return response.StatusCode, string(body)
}

// eventually allows for a sample that is a moment old.
func (n *node) eventually(what string, read func() string, want string) {
	n.Helper()
	got := read()
	for deadline := time.Now().Add(20 * time.Second); got != want && time.Now().Before(deadline); got = read() {
		time.Sleep(20 * time.Millisecond)
	}
	if got != want {
		n.Fatalf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// shows checks some fields of a member of the answer, or of each of its items.
func (n *node) shows(path, member, fields string, want ...string) {
	n.Helper()
	n.eventually(path, func() string {
		status, body := n.get(path)
		var answer map[string]any
		if status != http.StatusOK || json.Unmarshal([]byte(body), &answer) != nil {
			n.Fatalf("%s: %d %s", path, status, body)
		}
		items, isList := answer[member].([]any)
		if member == "" {
			items = []any{answer}
		} else if !isList {
			items = []any{answer[member]}
		}
		var rows []string
		for _, item := range items {
			var values []string
			for field := range strings.FieldsSeq(fields) {
				values = append(values, fmt.Sprint(cmp.Or(item.(map[string]any)[field], "-")))
			}
			rows = append(rows, strings.Join(values, " "))
		}
		return strings.Join(rows, "; ")
	}, strings.Join(want, "; "))
}

// exports checks the lines of /metrics that begin with a prefix, which it leaves out.
func (n *node) exports(prefix string, want ...string) {
	n.Helper()
	n.eventually(prefix, func() string {
		_, body := n.get("/metrics")
		var lines []string
		for line := range strings.Lines(body) {
			if rest, found := strings.CutPrefix(line, prefix); found {
				lines = append(lines, strings.TrimSpace(rest))
			}
		}
		return strings.Join(lines, "; ")
	}, strings.Join(want, "; "))
}

func (n *node) answers(path string, status int, text string) {
	n.Helper()
	if got, body := n.get(path); got != status || !strings.Contains(body, text) {
		n.Errorf("%s as %q: %d %s; want %d with %q", path, n.user, got, body, status, text)
	}
}

func TestQueuesAreSearchedSortedAndPaged(t *testing.T) {
	n := start(t)
	n.mqsc("DEFINE QLOCAL(A.ONE) MAXDEPTH(100)", "DEFINE QLOCAL(A.TWO) MAXDEPTH(4)", "DEFINE QLOCAL('b/%one')", "DEFINE QALIAS(C) TARGET(A.ONE)")
	n.put("C", 3)
	n.put("A.TWO", 2)
	n.shows(qm1+"/queues", "items", "name type depth puts target", "A.ONE local 3 3 -", "A.TWO local 2 2 -", "C alias 0 0 A.ONE", "b/%one local 0 0 -")
	for query, want := range map[string][]string{
		"search=oNe": {"A.ONE", "b/%one"}, "search=a.*o": {"A.TWO"}, "type=alias": {"C"}, "offset=9": nil,
		"sort=depth&order=desc": {"A.ONE", "A.TWO", "C", "b/%one"}, "sort=fill&order=desc&limit=1": {"A.TWO"},
		"order=desc&offset=1&limit=2": {"C", "A.TWO"}, "system=true&search=default.local": {"SYSTEM.DEFAULT.LOCAL.QUEUE"},
	} {
		n.shows(qm1+"/queues?"+query, "items", "name", want...)
	}
	n.shows(qm1+"/queues?limit=1&offset=2", "", "total offset", "4 2")
	for _, query := range []string{"sort=size", "order=up", "limit=501", "offset=-1", "limit=x", "type=big", "serach=A", "limit=1&limit=2", "search=" + strings.Repeat("x", 257)} {
		name, _, _ := strings.Cut(query, "=")
		n.answers(qm1+"/queues?"+query, http.StatusBadRequest, name)
	}
	n.answers(qm1+"/queues/NONE", http.StatusNotFound, "2085")
	n.answers("/raftmq/v1/qmgr/QM9/queues", http.StatusNotFound, "2058")

	_, err := n.conn.Open(n.ctx, "b/%one", mq.InputExclusive)
	n.ok(err)
	n.shows(qm1+"/queues/"+url.PathEscape("b/%one"), "handles", "application input exclusive output", "billing true true false")
}

func TestFlowAndAttention(t *testing.T) {
	n := start(t)
	n.mqsc("DEFINE QLOCAL(COPY) MAXDEPTH(10)", "DEFINE QALIAS(TO.COPY) TARGET(COPY)", "DEFINE QLOCAL(ORDERS) STREAMQ(TO.COPY) STRMQOS(MUSTDUP)",
		"DEFINE TOPIC(PRICES) TOPICSTR('prices')", "DEFINE QALIAS(PUB) TARGET(PRICES) TARGTYPE(TOPIC)", "DEFINE QLOCAL(FEED) MAXDEPTH(2) BOQNAME(GONE)",
		"DEFINE SUB(S) TOPICSTR('prices') DEST(FEED)", "DEFINE QLOCAL(ALONE)")
	n.shows(overview, "attention", "text")
	n.put("ORDERS", 7)
	n.put("PUB", 2)
	n.shows(overview, "attention", "severity name", "critical COPY", "critical FEED")
	n.shows(overview, "", "leader depth", "n1 16")
	n.shows(qm1+"/subscriptions?search=price", "items", "name topic backlog max_depth messages", "S prices 2 2 2")
	n.exports("raftmq_queue_stream_target", `{qmgr="QM1",queue="COPY"} 1`)
	n.exports("ibmmq_topic_subscriber_count", `{platform="UNIX",qmgr="QM1",topic="prices",type="status"} 1`)

	n.shows(qm1+"/flow?focus=COPY", "edges", "from kind label to", "queue:ORDERS stream MUSTDUP queue:TO.COPY", "queue:TO.COPY alias - queue:COPY")
	n.shows(qm1+"/flow?focus=PUB", "nodes", "kind name depth missing", "alias PUB - -", "topic prices - -", "subscription S - -", "queue FEED 2 -", "queue GONE - true")
	n.shows(qm1+"/flow?focus=PUB&limit=2", "edges", "from to", "queue:PUB topic:prices")
	n.shows(qm1+"/flow?focus=ALONE", "nodes", "name", "ALONE")
	n.shows(qm1+"/flow?limit=3", "", "total truncated", "8 true")

	n.mqsc("DEFINE TOPIC(FX) TOPICSTR('rates/fx') WILDCARD(BLOCK)", "DEFINE QALIAS(FX) TARGET(FX) TARGTYPE(TOPIC)",
		"DEFINE SUB(BLOCKED) TOPICSTR('rates/#') DEST(COPY)", "DEFINE SUB(WILD) TOPICSTR('rates/fx/#') DEST(ALONE)")
	n.shows(qm1+"/flow?focus=FX", "nodes", "name", "FX", "rates/fx", "WILD", "rates/fx/#", "ALONE")
}

func TestChannels(t *testing.T) {
	n := start(t)
	own := localcluster.ConnectionName([]string{n.address})
	n.mqsc("DEFINE QLOCAL(QM2) USAGE(XMITQ)", "DEFINE QREMOTE(FAR) RNAME(IN) RQMNAME(QM2)", "DEFINE CHANNEL(TO.QM2) CHLTYPE(SDR) XMITQ(QM2) CONNAME('"+own+"')")
	n.put("FAR", 3)
	n.shows(overview, "attention", "kind name", "channel TO.QM2")
	n.mqsc("START CHANNEL(TO.QM2)")
	n.shows(qm1+"/channels?search=qm2", "items", "status waiting last_reason", fmt.Sprintf("RETRYING 3 %d", mq.UnknownChannelName))

	other := n.connect(client.WithQueueManager("QM2"))
	for _, line := range []string{"DEFINE QLOCAL(IN)", "DEFINE CHANNEL(TO.QM2) CHLTYPE(RCVR)"} {
		_, err := other.MQSC(n.ctx, line)
		n.ok(err)
	}
	n.mqsc("START CHANNEL(TO.QM2)")
	n.shows(qm1+"/channels?search=qm2", "items", "type status waiting messages remote_qmgr last_error", "SDR RUNNING 0 3 QM2 -")
	n.shows("/raftmq/v1/qmgr/QM2/channels?search=qm2", "items", "type status messages remote_qmgr", "RCVR RUNNING 3 QM1")
	n.shows(qm1+"/flow", "edges", "from to", "queue:FAR queue:QM2", "queue:QM2 channel:TO.QM2", "channel:TO.QM2 qmgr:QM2")
	n.exports(`ibmmq_channel_status{channel="TO.QM2",connname="`+own+`"`, `,description="",jobname="",platform="UNIX",qmgr="QM1",rqmname="QM2",sslciph="",type="SDR"} 3`)
}

func TestSeriesAreBounded(t *testing.T) {
	n := start(t)
	n.mqsc("DEFINE QLOCAL(BOTH) QSGDISP(SHARED)")
	n.put("BOTH", 1)
	n.exports(`ibmmq_queue_depth{cluster="",description="",platform="UNIX",`, `qmgr="QM1",queue="BOTH",usage="NORMAL"} 1`)
	series := func() int {
		_, body := n.get("/metrics")
		// The node's own series are left out: some appear only once it has measured them.
		return strings.Count(body, `qmgr="`)
	}
	before := series()
	for i := range 20 {
		_, err := n.conn.Open(n.ctx, "SYSTEM.DEFAULT.MODEL.QUEUE", mq.Input)
		n.ok(err)
		_, err = n.conn.Subscribe(n.ctx, fmt.Sprint("made/up/", i))
		n.ok(err)
		_, err = n.conn.Publish(n.ctx, fmt.Sprint("made/up/", i), mq.Text("x"))
		n.ok(err)
	}
	n.exports(`raftmq_dynamic_queue_messages{qmgr="QM1"}`, "20")
	n.exports(`raftmq_dynamic_queues{qmgr="QM1"}`, "40")
	n.exports(`raftmq_nondurable_subscriptions{qmgr="QM1"}`, "20")
	if after := series(); after != before {
		t.Errorf("%d series have become %d", before, after)
	}
}

func TestEachQueueManagersChannelRulesGuardItsFigures(t *testing.T) {
	n := start(t)
	n.ok(n.conn.AddUser(n.ctx, "root", client.Password(password), client.Groups(client.AdminGroup)))
	n.conn = n.connect(client.WithUser("root"), client.WithPassword(password), client.WithQueueManager("QM2"))
	n.ok(n.conn.AddUser(n.ctx, "ann", client.Password(password)))
	n.mqsc("DEFINE QLOCAL(SECRET)", "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('ann') AUTHADD(CONNECT)",
		"SET AUTHREC PROFILE(SECRET) OBJTYPE(QUEUE) PRINCIPAL('ann') AUTHADD(DSP)")
	const queues = "/raftmq/v1/qmgr/QM2/queues"
	for _, n.user = range []string{"ann", "root"} {
		n.shows(queues, "items", "name", "SECRET")
		n.mqsc("SET CHLAUTH(*) TYPE(BLOCKUSER) USERLIST('" + n.user + "') ACTION(REPLACE)")
		n.answers(queues, http.StatusNotFound, "2058")
		for _, path := range []string{"/metrics", overview} {
			if status, body := n.get(path); status != http.StatusOK || strings.Contains(body, "SECRET") || strings.Contains(body, `"name":"QM2"`) {
				t.Errorf("%s as %s: %d %.300s", path, n.user, status, body)
			}
		}
	}
}

func TestACallerSeesWhatItMayDisplayAndWritesNothing(t *testing.T) {
	n := start(t)
	n.ok(n.conn.AddUser(n.ctx, "root", client.Password(password), client.Groups(client.AdminGroup)))
	n.conn = n.connect(client.WithUser("root"), client.WithPassword(password))
	n.ok(n.conn.AddUser(n.ctx, "ann", client.Password(password)))
	n.mqsc("DEFINE QLOCAL(MINE)", "DEFINE QLOCAL(SECRET) MAXDEPTH(2) BOQNAME(MINE)", "DEFINE SUB(SECRET) TOPICSTR('SECRET') DEST(MINE)",
		"DEFINE TOPIC(SECRET) TOPICSTR('SECRET')", "DEFINE CHANNEL(SECRET) CHLTYPE(RCVR)",
		"DEFINE TOPIC(NEWS) TOPICSTR('news')", "DEFINE SUB(NEWS) TOPICSTR('news/#') DESTCLAS(MANAGED)",
		"SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('ann') AUTHADD(CONNECT)", "SET AUTHREC PROFILE('MI*') OBJTYPE(QUEUE) PRINCIPAL('ann') AUTHADD(DSP)",
		"SET AUTHREC PROFILE(NEWS) OBJTYPE(TOPIC) PRINCIPAL('ann') AUTHADD(DSP)")
	n.put("MINE", 1)
	n.put("SECRET", 2)
	paths := []string{"/metrics", overview, qm1 + "/queues?system=true", qm1 + "/subscriptions", qm1 + "/channels", qm1 + "/flow"}
	for _, path := range paths {
		n.answers(path, http.StatusUnauthorized, "")
	}
	n.answers("/healthz", http.StatusOK, "ok")
	n.answers("/readyz", http.StatusOK, "ok")

	n.ok(n.conn.Close())
	n.user = "root"
	n.shows(overview, "queue_managers", "name depth connections", "QM1 3 0", "QM2 0 0")
	applied := func() string {
		_, body := n.get("/metrics")
		lines := strings.Split(body, "\n")
		return lines[slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "raftmq_applied_index") })]
	}
	before := applied()
	for _, path := range paths {
		n.answers(path, http.StatusOK, "SECRET")
	}
	n.user = "ann"
	for _, path := range paths {
		if status, body := n.get(path); status != http.StatusOK || strings.Contains(body, "SECRET") || strings.Contains(body, "ibmmq_qmgr") {
			t.Errorf("%s: %d %s", path, status, body)
		}
	}
	n.shows(overview, "queue_managers", "name queues depth", "QM1 1 1")
	n.shows(qm1+"/subscriptions", "items", "name max_depth", "NEWS 0")
	n.shows(qm1+"/queues/MINE", "queue", "depth", "1")
	n.answers(qm1+"/queues/SECRET", http.StatusForbidden, "2035")
	n.answers(qm1+"/queues/NONE", http.StatusForbidden, "2035")
	n.answers("/raftmq/v1/qmgr/QM2/queues", http.StatusNotFound, "2058")
	if after := applied(); after != before {
		t.Errorf("looking changed %s to %s", before, after)
	}
}
