package rest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"raftmq/client"
	"raftmq/mq"
)

const commandPath = "/ibmmq/rest/v3/admin/action/qmgr/QM1/mqsc"

func plainCommand(text string) string {
	return fmt.Sprintf(`{"type":"runCommand","parameters":{"command":%q}}`, text)
}

func jsonCommand(verb, qualifier, name, rest string) string {
	return fmt.Sprintf(`{"type":"runCommandJSON","command":%q,"qualifier":%q,"name":%q%s}`, verb, qualifier, name, rest)
}

func succeeded(fields ...string) string {
	const start = `{"completionCode":0,"reasonCode":0,`
	return `{"commandResponse":[` + start + strings.Join(fields, "},"+start) + `}],"overallCompletionCode":0,"overallReasonCode":0}`
}

const commandFailed = `"overallCompletionCode":2,"overallReasonCode":3008}`

func TestRunCommand(t *testing.T) {
	d := startDescribed(t)
	for i, version := range []string{"v1", "v2", "v3"} {
		d.ask(strings.Replace(commandPath, "v3", version, 1), plainCommand(fmt.Sprintf("DEFINE QLOCAL(Q%d)", i)), http.StatusOK,
			succeeded(`"text":["AMQ8006I: IBM MQ queue created."]`))
	}
	block := func(name string) string {
		return fmt.Sprintf(`"text":["AMQ8409I: Display Queue details.\n   %-40sTYPE(QLOCAL)\n   CURDEPTH(0)"]`, "QUEUE("+name+")")
	}
	d.ask(commandPath, plainCommand("DISPLAY QLOCAL(Q*) CURDEPTH"), http.StatusOK, succeeded(block("Q0"), block("Q1"), block("Q2")))
	d.ask(commandPath, plainCommand("ALTER QLOCAL(Q1) CAPEXPRY(300)"), http.StatusOK, `changed.\n   Note: CAPEXPRY(300) counts tenths`)
	d.ask(commandPath, plainCommand("DISPLAY QLOCAL(NONE)"), http.StatusOK,
		`{"completionCode":2,"reasonCode":2085,"text":["AMQ8147E: IBM MQ object NONE not found.\n`, commandFailed)
	d.ask(commandPath, plainCommand("DEFINE QLOCAL(Q) MAXDEPHT(1)"), http.StatusOK, "AMQ8405I", "MAXDEPTH", commandFailed)
	d.ask(strings.Replace(commandPath, "QM1", "QM9", 1), plainCommand("PING QMGR"), http.StatusNotFound, "MQWB0009E", `"reasonCode":2058`)
	for _, body := range []string{
		`{`, `[]`, `null`, `{"type":"run"}`, `{"type":"runCommand"}`, `{"type":"runCommand","parameters":{"command":1}}`, `{"type":"runCommandJSON"}`,
		jsonCommand("delete", "qlocal", "Q1", `,"arguments":{}`), jsonCommand("delete", "qlocal(Q1)", "", ""),
		jsonCommand("alter", "qlocal", "Q1", `,"parameters":{"descr":null}`), jsonCommand("alter", "qlocal", "Q1", `,"parameters":{"descr":[[]]}`),
	} {
		d.ask(commandPath, body, http.StatusBadRequest)
	}
}

func TestRunCommandJSON(t *testing.T) {
	d := startDescribed(t)
	const hostile = "it's ') PUT(DISABLED) DESCR('+\n; *"
	descr, err := json.Marshal(hostile)
	d.must(err)
	d.ask(commandPath, jsonCommand("DEFINE", "QLocal", "orders", `,"parameters":{"maxdepth":100,"Replace":"yes","share":false,"defpsist":"yes","descr":`+string(descr)+"}"),
		http.StatusOK, succeeded(`"message":["AMQ8006I: IBM MQ queue created."]`))
	d.put("orders", mq.Text("a"), mq.Text("b"))
	// KEDA's query.
	d.ask(commandPath, jsonCommand("display", "qlocal", "orders", `,"responseParameters":["CURDEPTH"]`), http.StatusOK,
		succeeded(`"parameters":{"curdepth":2,"queue":"orders","type":"QLOCAL"}`))
	d.ask(commandPath, jsonCommand("display", "queue", "*", `,"parameters":{"where":"curdepth GT 1"},"responseParameters":["all"]`), http.StatusOK,
		`"descr":`+string(descr), `"put":"ENABLED"`, `"maxdepth":100`, `"share":"NO"`, `"hardenbo":"YES"`, `"defpsist":"YES"`)
	d.ask(commandPath, jsonCommand("display", "qlocal", "Q1", ""), http.StatusOK,
		`{"completionCode":2,"reasonCode":2085,"message":["AMQ8147E: IBM MQ object Q1 not found."`, commandFailed)
	d.ask(commandPath, jsonCommand("delete", "qlocal", "orders') PURGE; *", ""), http.StatusOK, commandFailed)
	d.ask(commandPath, jsonCommand("delete", "qlocal", "orders", `,"responseParameters":["purge"]`), http.StatusOK, "AMQ8143E", commandFailed)

	d.ask(commandPath, jsonCommand("define", "namelist", "N", `,"parameters":{"names":["a","B"]}`), http.StatusOK, `"overallCompletionCode":0`)
	d.ask(commandPath, jsonCommand("display", "namelist", "N", `,"responseParameters":["names"]`), http.StatusOK, `"names":["a","B"]`)
	d.ask(commandPath, jsonCommand("set", "authrec", "orders", `,"parameters":{"objtype":"queue","principal":"app","authadd":["put","get"]}`), http.StatusOK, "AMQ8862I")
	d.ask(commandPath, jsonCommand("display", "authrec", "orders", ""), http.StatusOK, `"authlist":["GET","PUT"]`, `"entity":"app"`)

	for _, options := range []mq.OpenOptions{mq.Output, mq.Browse} {
		_, err := d.conn.Open(d.Context(), "orders", options)
		d.must(err)
	}
	d.ask(commandPath, jsonCommand("display", "qstatus", "orders", `,"parameters":{"type":"handle"},"responseParameters":["output"]`), http.StatusOK,
		succeeded(`"parameters":{"objects":[{"output":"YES"},{"output":"NO"}],"queue":"orders","type":"HANDLE"}`))
	d.ask(commandPath, jsonCommand("display", "conn", "*", `,"parameters":{"type":"handle"},"responseParameters":["objname"]`), http.StatusOK,
		`"objects":[{"objname":"orders"`)
}

func TestQueueManagersAndInstallation(t *testing.T) {
	d := startDescribed(t)
	d.must(d.conn.CreateQueueManager(d.Context(), "QM2"))
	const admin = "/ibmmq/rest/v2/admin"
	d.ask(admin+"/qmgr/", "", http.StatusOK, `{"qmgr":[{"name":"QM1","state":"running"},{"name":"QM2","state":"running"}]}`)
	d.ask(admin+"/qmgr?state=ended", "", http.StatusOK, `{"qmgr":[]}`)
	d.ask(admin+"/qmgr/QM2?attributes=extended.isDefaultQmgr&status=*", "", http.StatusOK,
		`{"qmgr":[{"name":"QM2","state":"running","extended":{"isDefaultQmgr":false},"status":{"connectionCount":1}}]}`)
	d.ask(admin+"/qmgr/QM9", "", http.StatusNotFound, "MQWB0009E")
	d.ask(admin+"/installation", "", http.StatusOK, `{"installation":[{"name":"raftmq","platform":"unix","version":"9.4.0.0"}]}`)
	d.ask(admin+"/installation/raftmq?attributes=*", "", http.StatusOK, `"maximumCommandLevel":940`)
	d.ask(admin+"/installation/other", "", http.StatusNotFound)
}

func TestOperatorsNeedAuthority(t *testing.T) {
	d := startDescribed(t)
	d.mqsc("DEFINE QLOCAL(ORDERS)", "DEFINE QLOCAL(OTHER)",
		"SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('guest') AUTHADD(CONNECT)", "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('auditor') AUTHADD(CONNECT,AUDIT)")
	d.put("ORDERS", mq.Text("private"))
	d.must(d.conn.AddUser(d.Context(), "root", client.Password("password of root"), client.Groups(client.AdminGroup)))
	root, err := client.Connect(d.Context(), strings.TrimPrefix(d.base, "http://"), client.WithUser("root"), client.WithPassword("password of root"))
	d.must(err)
	defer root.Close()
	for _, user := range []string{"guest", "auditor"} {
		d.must(root.AddUser(d.Context(), user, client.Password("password of "+user)))
	}
	const pastMessages = "/raftmq/v1/audit/messages?when=now&queue=ORDERS"

	d.ask("/raftmq/v1/status", "", http.StatusUnauthorized)
	d.ask(commandPath, plainCommand("PING QMGR"), http.StatusUnauthorized)

	d.user = "guest"
	d.ask(commandPath, plainCommand("CLEAR QLOCAL(ORDERS)"), http.StatusOK, `"reasonCode":2035`, "AMQ8135E: Not authorized.", commandFailed)
	d.ask("/raftmq/v1/qmgr/QM1/mqsc/completions", `{"command":"DISPLAY QLOCAL(O"}`, http.StatusOK, `"candidates":[]`)
	d.ask(ordersPath+"/move", `{"to":"OTHER"}`, http.StatusForbidden)
	for _, path := range []string{
		ordersPath + "/messages", pastMessages, "/raftmq/v1/audit/log", "/raftmq/v1/audit/trace?text=private", "/raftmq/v1/audit/display?when=now&command=DISPLAY QMGR",
	} {
		d.ask(path, "", http.StatusForbidden, `"reasonCode":2035`)
	}

	d.user = "auditor"
	d.ask("/raftmq/v1/audit/log?user=guest&kind=clear", "", http.StatusOK, `"mqsc":"CLEAR QLOCAL(ORDERS)","outcome":"refused"`)
	d.ask("/raftmq/v1/audit/log?text=private", "", http.StatusOK, `"records":[]`, "may not read")
	d.ask(pastMessages, "", http.StatusForbidden)

	d.user = "root"
	d.ask(pastMessages, "", http.StatusOK, `"body":"private"`)
}
