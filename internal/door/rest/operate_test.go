package rest_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"raftmq/mq"
)

const ordersPath = "/raftmq/v1/qmgr/QM1/queue/ORDERS"

// bodies follows a listing of messages to its end, and counts the pages.
func (d *described) bodies(path string) (bodies []string, pages int) {
	d.Helper()
	for next := ""; pages == 0 || next != ""; pages++ {
		var page struct {
			Messages []struct{ Body string }
			Next     string
		}
		d.read(path+"&after="+next, &page)
		for _, m := range page.Messages {
			bodies = append(bodies, m.Body)
		}
		next = page.Next
	}
	return bodies, pages
}

func (d *described) lists(path string, wantPages int, want ...string) {
	d.Helper()
	if got, pages := d.bodies(path); !slices.Equal(got, want) || pages != wantPages {
		d.Fatalf("%s: got %.20q in %d pages, want %.20q in %d", path, got, pages, want, wantPages)
	}
}

func (d *described) putNumbered(queue string, count int) {
	for n := range count {
		d.put(queue, &mq.Message{Body: fmt.Append(nil, n), Properties: mq.Properties{"n": mq.ValueOf(n)}})
	}
}

func TestPagesOfMessagesNowAndInThePast(t *testing.T) {
	d := startDescribed(t)
	d.mqsc("DEFINE QLOCAL(ORDERS)", "DEFINE QMODEL(MODEL) DEFTYPE(PERMDYN)")
	d.putNumbered("ORDERS", 5)
	for _, path := range []string{ordersPath + "/messages?", "/raftmq/v1/audit/messages?when=now&queue=ORDERS&"} {
		d.lists(path+"limit=2", 3, "0", "1", "2", "3", "4")
		d.lists(path+"limit=5", 1, "0", "1", "2", "3", "4")
		d.lists(path+"limit=2&selector=n%3E1", 2, "2", "3", "4")
		for _, query := range []string{"limit=0", "limit=501", "limit=1&limit=2", "body_bytes=-1", "after=x", "msgid=1", "msg_id=00", "selector=n%3E", "x=%zz"} {
			d.ask(path+query, "", http.StatusBadRequest)
		}
	}
	var full struct{ Index int }
	d.read("/raftmq/v1/audit/display?when=now&command=DISPLAY QMGR", &full)
	d.mqsc("CLEAR QLOCAL(ORDERS)")
	d.lists(ordersPath+"/messages?", 1)
	d.lists(fmt.Sprint("/raftmq/v1/audit/messages?queue=ORDERS&qmgr=QM1&when=", full.Index), 1, "0", "1", "2", "3", "4")
	d.ask(fmt.Sprint("/raftmq/v1/audit/display?command=DISPLAY QLOCAL(ORDERS) CURDEPTH&when=", full.Index), "", http.StatusOK,
		`"objects":[{"curdepth":5,"queue":"ORDERS","type":"QLOCAL"}]`, "CURDEPTH(5)")

	id := d.put("ORDERS", &mq.Message{Body: []byte("aé"), Feedback: 7, Properties: mq.Properties{"big": mq.ValueOf(int64(1<<62 + 1)), "raw": mq.ValueOf([]byte{1})}})
	d.put("ORDERS", &mq.Message{Body: []byte("ab\xff"), CorrelID: mq.ID{'x'}})
	d.ask(ordersPath+"/messages?body_bytes=2&msg_id="+id.String(), "", http.StatusOK, `[{"body":"a",`, `"length":3,"truncated":true`, `"feedback":7`,
		`[{"name":"big","type":"int64","value":"4611686018427387905"},{"name":"raw","type":"bytes","value":"01"}]`)
	d.ask(ordersPath+"/messages?body_bytes=2&correl_id=x", "", http.StatusOK, `[{"body_base64":"YWI=",`)

	d.ask("/raftmq/v1/qmgr/QM1/queue/NONE/messages", "", http.StatusNotFound, `"reasonCode":2085`)
	d.ask("/raftmq/v1/qmgr/QM1/queue/MODEL/messages", "", http.StatusBadRequest, "model queue")
	d.ask(commandPath, plainCommand("DISPLAY QLOCAL(*) WHERE(DEFTYPE EQ PERMDYN)"), http.StatusOK, `"reasonCode":2085`)
	d.ask(commandPath, plainCommand("DELETE QLOCAL(ORDERS) PURGE"), http.StatusOK, "AMQ8007I") // no handle was left open
}

func TestAPageEndsAtItsBytes(t *testing.T) {
	d := startDescribed(t)
	d.mqsc("DEFINE QLOCAL(ORDERS)")
	var want []string
	for n := range 14 {
		want = append(want, strings.Repeat(string(rune('a'+n)), 1<<20))
		d.put("ORDERS", mq.Text(want[n]))
	}
	d.lists(ordersPath+"/messages?body_bytes=1048576", 2, want...)
	d.lists("/raftmq/v1/audit/messages?when=now&queue=ORDERS&body_bytes=1048576", 2, want...)
}

func TestMoves(t *testing.T) {
	d := startDescribed(t)
	d.mqsc("DEFINE QLOCAL(ORDERS) BOTHRESH(1) BOQNAME(BACKOUT)", "DEFINE QLOCAL(BACKOUT)", "DEFINE QLOCAL(SMALL) MAXDEPTH(3)")
	d.putNumbered("ORDERS", 5)
	for _, narrowing := range []string{`"msgid":"01"`, `"msg_id":""`, `"msg_id":null`, `"correl_id":"00"`, `"selector":" "`, `"limit":0`, `"limit":null`, `"back":true`} {
		d.ask(ordersPath+"/move", `{"to":"SMALL",`+narrowing+"}", http.StatusBadRequest)
	}
	d.ask(ordersPath+"/move?limit=1", `{"to":"SMALL"}`, http.StatusBadRequest)
	d.ask(ordersPath+"/move", `{}`, http.StatusBadRequest)
	d.ask(ordersPath+"/move", `{"to":"SMALL"}`, http.StatusInternalServerError, `"reasonCode":2053`, "moved before that: 0")
	d.ask(ordersPath+"/move", `{"to":"SMALL","selector":"n > 1","limit":2}`, http.StatusOK, `{"moved":2}`)
	d.lists(ordersPath+"/messages?", 1, "0", "1", "4")

	orders, err := d.conn.Open(d.Context(), "ORDERS", mq.Input)
	d.must(err)
	tx := d.conn.Begin()
	poison, err := tx.Get(d.Context(), orders)
	d.must(err)
	d.must(tx.Backout(d.Context()))
	const backout = "/raftmq/v1/qmgr/QM1/queue/BACKOUT"
	d.ask(backout+"/messages", "", http.StatusOK, `"dead_letter":{"reason":`, `"queue":"ORDERS"`)
	d.ask(backout+"/move", fmt.Sprintf(`{"back":true,"msg_id":"%v"}`, poison.MsgID), http.StatusOK, `{"moved":1}`)
	d.lists(ordersPath+"/messages?", 1, "1", "4", "0")
}

func TestAuditRoutes(t *testing.T) {
	d := startDescribed(t)
	d.mqsc("DEFINE QLOCAL(COPY)", "DEFINE QLOCAL(ORDERS) STREAMQ(COPY)")
	var want []mq.ID
	for range 5 {
		want = slices.Insert(want, 0, d.put("ORDERS", mq.Text("payment")))
	}
	var got []mq.ID
	for next := ""; got == nil || next != ""; {
		var page struct {
			Records []struct {
				Events []struct {
					MsgID mq.ID `json:"msg_id"`
				}
			}
			Next string
		}
		d.read("/raftmq/v1/audit/log?kind=put&queue=ORD*&outcome=ok&qmgr=QM1&from=&limit=2&before="+next, &page)
		for _, record := range page.Records {
			got = append(got, record.Events[0].MsgID)
		}
		next = page.Next
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got the puts %v, want %v", got, want)
	}
	d.ask("/raftmq/v1/audit/log?all=true", "", http.StatusOK, `"kind":"connect"`, `"kind":"call"`)
	d.ask("/raftmq/v1/audit/trace?msg_id="+want[0].String(), "", http.StatusOK, `"kind":"streamed"`, `"type":"now"`, `"kind":"queued","qmgr":"QM1","queue":"COPY"`)
	d.ask("/raftmq/v1/audit/trace?text=absent", "", http.StatusNotFound, `"reasonCode":2033`)
	d.ask("/raftmq/v1/audit/display?when=now&command=DISPLAY QLOCAL(NONE)", "", http.StatusNotFound, `"reasonCode":2085`)
	for query, cause := range map[string]string{
		"log?kind=putt": "no kind", "log?outcome=fine": "no outcome", "log?from=yesterday": "not a point", "log?from=5&to=3": "ends before", "log?before=3": "no place",
		"log?to=99999": "outside the history", "trace": "say which", "display?when=now": "needs command", "display?when=now&command=DELETE QLOCAL(Q)": "only a DISPLAY",
		"messages?queue=Q&when=2001-01-01T00:00:00Z": "outside the history", "messages?queue=Q&when=2999-01-01T00:00:00Z": "future",
	} {
		d.ask("/raftmq/v1/audit/"+query, "", http.StatusBadRequest, cause)
	}
}

func TestStatusWritesNothing(t *testing.T) {
	d := startDescribed(t)
	var before, after struct {
		Leader  string
		Members []struct {
			LastIndex int `json:"last_index"`
		}
	}
	d.must(d.conn.Close())
	d.read("/raftmq/v1/status", &before)
	d.read("/raftmq/v1/status", &after)
	if after.Leader != "n1" || after.Members[0] != before.Members[0] {
		t.Fatalf("the status was %+v, and then %+v", before, after)
	}
}

func TestPrompt(t *testing.T) {
	d := startDescribed(t)
	const prompt = "/raftmq/v1/qmgr/QM1/mqsc"
	d.ask(prompt, `{"command":"define ql(orders)"}`, http.StatusOK, `"ok":true`, `"text":"AMQ8006I: IBM MQ queue created.\n"`)
	d.ask(prompt, `{"command":"dis ql(orders) maxdepth"}`, http.StatusOK, `"objects":[{"maxdepth":5000,`, "MAXDEPTH(5000)")
	d.ask(prompt, `{"command":"dis ql(orders) maxdepht"}`, http.StatusOK, `"ok":false`, `"token":"maxdepht"`, "AMQ8405I")
	if answer := d.ask(prompt, `{"command":"ALTER QMGR KEYRPWD('sesame') WRONG"}`, http.StatusOK, `"ok":false`); strings.Contains(string(answer), "sesame") {
		t.Errorf("a secret is in %s", answer)
	}
	d.ask(prompt, `{"command":"define ?"}`, http.StatusOK, `"ok":true`, "DEFINE takes:")
	d.ask(prompt+"/completions", `{"command":"ALTER QL(Q) DESCR('é') STREAMQ(or"}`, http.StatusOK,
		`{"kept":"ALTER QL(Q) DESCR('é') STREAMQ(","candidates":["ORDERS) "],"more":false}`)
	d.ask("/raftmq/v1/mqsc/help?about=define qlocal", "", http.StatusOK, "MAXDEPTH")
	d.ask("/raftmq/v1/mqsc/help?about=)", "", http.StatusBadRequest)
}
