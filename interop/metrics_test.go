package interop

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/mq"
)

const alertRules, alertTests = "../docs/alerts.yml", "testdata/alerts_test.yml"

var promtool = newTool("promtool", "apt-get install prometheus", `command -v promtool || ls "$PWD/testdata/bin/promtool"`)

// fetch gets a path from one node.
func fetch(t *testing.T, node int, path string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(patient(t), http.MethodGet, "http://"+address(node)+path, nil)
	ok(t, err)
	response, err := http.DefaultClient.Do(request)
	ok(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	ok(t, err)
	return response.StatusCode, string(text)
}

func scrape(t *testing.T, node int) string {
	t.Helper()
	status, body := fetch(t, node, "/metrics")
	equal(t, "the status of a scrape", status, http.StatusOK)
	return body
}

// sumOf adds up a metric's series that have a label, over all the nodes that run.
func sumOf(t *testing.T, metric, label string) (sum float64) {
	for node := range nodes.Len() {
		if !nodes.Running(node) {
			continue
		}
		for line := range strings.Lines(scrape(t, node)) {
			if strings.HasPrefix(line, metric+"{") && strings.Contains(line, label) {
				value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
				ok(t, err)
				sum += value
			}
		}
	}
	return sum
}

// sumsReach waits, since a sample may be a moment old.
func sumsReach(t *testing.T, label string, want map[string]float64) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for metric, value := range want {
		got := sumOf(t, metric, label)
		for ; got != value && time.Now().Before(deadline); got = sumOf(t, metric, label) {
			time.Sleep(20 * time.Millisecond)
		}
		equal(t, metric+" with "+label, got, value)
	}
}

func TestPromtoolAcceptsABusyClustersMetrics(t *testing.T) {
	program, ctx := need(t, promtool), patient(t)
	leader, _ := settle(t)
	queue := newQueue(t, `DESCR('a "quote", a \ and {é}') STREAMQ(`+newQueue(t, "MAXDEPTH(1)")+")")
	name := newName()
	mqsc(t, `DEFINE TOPIC(%s) TOPICSTR('%[1]s/"\')`, name)
	mqsc(t, "DEFINE CHANNEL(%s) CHLTYPE(RCVR)", name)
	sub, err := admin.Subscribe(ctx, name+"/#", client.Durable(name+" \"sub\"\\\n"))
	ok(t, err)
	defer func() { ok(t, sub.Close(ctx)) }()
	_, err = admin.Publish(ctx, name+"/x", mq.Text("news"))
	ok(t, err)
	put(t, queue, "one", "two")
	sumsReach(t, `queue="`+queue+`"`, map[string]float64{"ibmmq_queue_depth": 2})
	sumsReach(t, `subscription="`+name+` \"sub\"\\\n"`, map[string]float64{"raftmq_subscription_backlog_messages": 1})

	// IBM's names break two of Prometheus's conventions.
	excused := regexp.MustCompile(`^ibmmq_\w+ (counter metrics should have "_total" suffix|non-histogram and non-summary metrics should not have "_count" suffix)\n$`)
	for node := range nodes.Len() {
		for range 100 {
			admin.PutAsync(ctx, client.QueueName(queue), mq.Text("busy"))
		}
		check := command(t, program, "check", "metrics")
		check.Stdin = strings.NewReader(scrape(t, node))
		complaints, err := check.CombinedOutput()
		if exit, is := errors.AsType[*exec.ExitError](err); err != nil && (!is || exit.ExitCode() != 3 || len(complaints) == 0) {
			t.Fatalf("promtool: %v\n%s", err, complaints)
		}
		for complaint := range strings.Lines(string(complaints)) {
			if !excused.MatchString(complaint) {
				t.Errorf("node %d: %s", node, complaint)
			}
		}
	}
	ok(t, admin.Flush(ctx))

	rules, err := os.ReadFile(alertRules)
	ok(t, err)
	exported := scrape(t, leader)
	for _, metric := range regexp.MustCompile(`(ibmmq|raftmq)_\w+`).FindAllString(string(rules), -1) {
		if !strings.Contains(exported, "\n"+metric+"{") {
			t.Errorf("the alert rules name %s, which is not exported", metric)
		}
	}
}

func TestAlertRulesFireOnlyWhenTheyShould(t *testing.T) {
	program := need(t, promtool)
	t.Parallel()
	rules, err := os.ReadFile(alertRules)
	ok(t, err)
	tests, err := os.ReadFile(alertTests)
	ok(t, err)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(rules), -1) {
		if !strings.Contains(string(tests), "- alertname: "+alert[1]+"\n") || !strings.Contains(string(tests), "{alertname: "+alert[1]+",") {
			t.Errorf("%s lacks a case that fires, or one that does not", alert[1])
		}
	}
	output(t, command(t, program, "check", "rules", "--lint-fatal", alertRules))
	output(t, command(t, program, "test", "rules", alertTests))
}

func TestMetricsCountOnceAndOutliveTheLeader(t *testing.T) {
	leader, follower := settle(t)
	ctx := patient(t)
	queue := newQueue(t, "MAXDEPTH(50) STREAMQ("+newQueue(t, "MAXDEPTH(2)")+")")
	label := `queue="` + queue + `"`
	put(t, queue, "one", "two", "three", "four", "five")
	q, err := admin.Open(ctx, queue, mq.Input|mq.Output)
	ok(t, err)
	ok(t, admin.Transact(ctx, func(tx *client.Tx) error {
		_, err := tx.Get(ctx, q)
		return err
	}))
	tx := admin.Begin()
	_, err = tx.Get(ctx, q)
	ok(t, errors.Join(err, tx.Put(ctx, q, mq.Text("undone")), tx.Backout(ctx), q.Close(ctx)))
	want := map[string]float64{
		"ibmmq_queue_depth": 4, "ibmmq_queue_attribute_max_depth": 50, "raftmq_queue_skipped_copies_total": 4,
		"ibmmq_queue_mqput_mqput1_count": 6, "ibmmq_queue_mqput_bytes": 25, "ibmmq_queue_mqget_count": 1, "ibmmq_queue_mqget_bytes": 3,
		"ibmmq_queue_rolled_back_mqput_count": 1, "ibmmq_queue_rolled_back_mqget_count": 1,
	}
	sumsReach(t, label, want)
	sumsReach(t, "", map[string]float64{"raftmq_is_leader": 1, "raftmq_has_leader": 3, "raftmq_replica_in_sync": 3})
	leaders, followers := `node="`+nodes.Name(leader)+`"`, `node="`+nodes.Name(follower)+`"`
	if sumOf(t, "raftmq_commit_duration_seconds_count", leaders) < 5 || sumOf(t, "raftmq_sync_duration_seconds_sum", followers) <= 0 {
		t.Error("commits or syncs were not timed")
	}
	elections := sumOf(t, "raftmq_elections_total", followers)

	killLeader(t, leader, func() {
		put(t, queue, "six")
		for metric, more := range map[string]float64{"ibmmq_queue_depth": 1, "raftmq_queue_skipped_copies_total": 1, "ibmmq_queue_mqput_mqput1_count": 1, "ibmmq_queue_mqput_bytes": 3} {
			want[metric] += more
		}
		sumsReach(t, label, want)
		sumsReach(t, "", map[string]float64{"raftmq_is_leader": 1, "raftmq_has_leader": 2, "raftmq_replica_up": 2})
		if now := sumOf(t, "raftmq_elections_total", followers); now <= elections {
			t.Errorf("%v elections have become %v", elections, now)
		}
	})
	sumsReach(t, label, want)
}

func TestANodeWithNoLeaderIsAliveButNotReady(t *testing.T) {
	leader, survivor := settle(t)
	queue, third := newQueue(t, ""), (survivor+1)%nodes.Len()
	settle(t)
	status := func(path string) int {
		status, _ := fetch(t, survivor, path)
		return status
	}
	equal(t, "/readyz", status("/readyz"), http.StatusOK)
	killLeader(t, leader, func() {
		nodes.Kill(third)
		defer func() { ok(t, nodes.Restart(third)) }()
		eventually(t, "the node is not ready, and says why", func() bool {
			_, overview := fetch(t, survivor, "/raftmq/v1/overview")
			return strings.Contains(overview, "The cluster has no leader") && status("/readyz") == http.StatusServiceUnavailable
		})
		equal(t, "/healthz", status("/healthz"), http.StatusOK)
		equal(t, "a queue's page", status("/raftmq/v1/qmgr/QM1/queues/"+queue), http.StatusOK)
		sumsReach(t, "", map[string]float64{"raftmq_has_leader": 0, "ibmmq_queue_depth": 0})
	})
	eventually(t, "the node is ready", func() bool { return status("/readyz") == http.StatusOK })
}
