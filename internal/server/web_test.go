package server

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"raftmq/client"
	"raftmq/internal/audit"
	"raftmq/internal/bindings"
	"raftmq/internal/pki/pkitest"
	"raftmq/mq"
)

const (
	loginPath = "/ibmmq/rest/v3/login"
	csrf      = "ibm-mq-rest-csrf-token: "
	plainText = "Content-Type: text/plain"
)

func queuePath(version int, queue string) string {
	return fmt.Sprintf("/ibmmq/rest/v%d/messaging/qmgr/QM1/queue/%s/message", version, queue)
}

// visitor is an HTTP client of one node.
type visitor struct {
	*testing.T
	base      string
	transport *http.Transport
	headers   []string // for each request
}

func visit(t *testing.T, s *Server, config *tls.Config, headers ...string) visitor {
	v := visitor{t, "http://" + s.Address(), &http.Transport{TLSClientConfig: config}, headers}
	if config != nil {
		v.base = "https://" + s.Address()
	}
	t.Cleanup(v.transport.CloseIdleConnections)
	return v
}

func basicAsAnn(password string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("ann:"+password))
}

type webAnswer struct {
	t      *testing.T
	what   string
	status int
	header http.Header
	body   string
	closes bool
}

func (v visitor) do(method, path, body string, headers ...string) webAnswer {
	v.Helper()
	request, err := http.NewRequestWithContext(v.Context(), method, v.base+path, strings.NewReader(body))
	ok(v.T, err)
	for _, header := range slices.Concat(v.headers, headers) {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Add(name, value)
		}
	}
	response, err := v.transport.RoundTrip(request)
	ok(v.T, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	ok(v.T, err)
	return webAnswer{v.T, fmt.Sprint(method, " ", path, headers), response.StatusCode, response.Header, string(content), response.Close}
}

// is checks the status, and texts in the body.
func (a webAnswer) is(status int, texts ...string) webAnswer {
	a.t.Helper()
	if a.status != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(a.body, text) }) {
		a.t.Errorf("%.300s got %d %.400s; want %d with %q", a.what, a.status, a.body, status, texts)
	}
	return a
}

func (a webAnswer) has(headers ...string) webAnswer {
	a.t.Helper()
	for _, header := range headers {
		if name, want, _ := strings.Cut(header, ": "); a.header.Get(name) != want {
			a.t.Errorf("%s got %s: %q, want %q", a.what, name, a.header.Get(name), want)
		}
	}
	return a
}

func (v visitor) logIn(user, password string) webAnswer {
	v.Helper()
	return v.do("POST", loginPath, fmt.Sprintf(`{"username":%q,"password":%q}`, user, password), "Content-Type: application/json")
}

// cookie returns the header that sends the answer's cookie back.
func (a webAnswer) cookie(secure bool) string {
	a.t.Helper()
	c, err := http.ParseSetCookie(a.is(204).header.Get("Set-Cookie"))
	if ok(a.t, err); !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Secure != secure || c.MaxAge != 7200 {
		a.t.Errorf("the cookie is %v", c)
	}
	return "Cookie: " + c.Name + "=" + c.Value
}

func TestMessagingOverHTTP(t *testing.T) {
	t.Parallel()
	s, _ := start(t)
	conn := connectTo(t, s.Address())
	mqsc := func(t *testing.T, commands ...string) {
		for _, command := range commands {
			_, err := conn.MQSC(t.Context(), command)
			ok(t, err)
		}
	}

	t.Run("headers", func(t *testing.T) {
		mqsc(t, "DEFINE QLOCAL('a/b%') DEFPSIST(YES) DEFPRTY(2)")
		v, v1, v3 := visit(t, s, nil, csrf), queuePath(1, "a%2Fb%25"), queuePath(3, "a%2Fb%25")
		sent := []string{
			"ibm-mq-md-correlationId: an order with a name of over 24 bytes", "ibm-mq-md-persistence: persistent", "ibm-mq-md-priority: 1",
			"ibm-mq-md-replyTo: R@QM9", `ibm-mq-usr: colour;"red, ré";string,n;5;integer`,
		}
		id := v.do("POST", v3, "<script>", append(sent, "Content-Type: text/html", "ibm-mq-md-expiry: 99999999900")...).is(201).header.Get("ibm-mq-md-messageId")
		v.do("POST", v3, "\xff\x00", "Content-Type: application/octet-stream").is(201).has("ibm-mq-resolved-qmgr: QM1")
		hex := strings.Repeat("41", 24)
		v.do("POST", v1, "old", plainText, "ibm-mq-md-correlationId: "+hex).is(201)

		v.do("GET", v1+"list?limit=2", "").is(200, `"correlationId":"`+hex+`","format":"MQSTR"},{`, `"format":""}]}`)
		v.do("GET", v1+"?messageId="+strings.TrimPrefix(id, "ID:"), "").is(200, "<script>")
		read := v.do("DELETE", v3+"?correlationId=an+order+with+a+name+of+over+24+bytes", "").is(200, "<script>").has(sent...).
			has("ibm-mq-md-messageId: "+id, "Content-Type: text/plain;charset=utf-8", "X-Content-Type-Options: nosniff")
		if left := read.header.Get("ibm-mq-md-expiry"); len(left) != 11 || !strings.Contains(read.header.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("the headers are %v", read.header)
		}
		v.do("DELETE", v3, "").is(200, "old").
			has("ibm-mq-md-priority: 4", "ibm-mq-md-persistence: nonPersistent", "ibm-mq-md-expiry: unlimited", "ibm-mq-md-correlationId: ID:"+hex)
		v.do("DELETE", v3, "").is(200, "\xff\x00").has("ibm-mq-md-priority: 2", "Content-Type: application/octet-stream")
		v.do("DELETE", v3+"?wait=10", "").is(204)
		v.do("GET", v3, "").is(204)
		v.do("GET", v3+"list", "").is(200, `{"messages":[]}`)
	})

	t.Run("publish", func(t *testing.T) {
		mqsc(t, "DEFINE QLOCAL(NEWS)", "DEFINE SUB(NEWS) TOPICSTR('a//../b') DEST(NEWS)")
		v, topic := visit(t, s, nil, csrf, plainText), "/messaging/qmgr/QM1/topic/a//../b/message"
		v.do("POST", "/ibmmq/rest/v1"+topic, "x").is(404)
		v.do("POST", "/ibmmq/rest/v2"+topic, "news", "Idempotency-Key: k").is(201).has("Idempotent-Replayed: ")
		v.do("POST", "/ibmmq/rest/v3"+topic, "news", "Idempotency-Key: k").is(201).has("Idempotent-Replayed: true")
		v.do("DELETE", queuePath(3, "NEWS"), "").is(200, "news")
		v.do("DELETE", queuePath(3, "NEWS"), "").is(204)
	})

	t.Run("refusals", func(t *testing.T) {
		mqsc(t, "DEFINE QLOCAL(FULL) MAXDEPTH(0) MAXMSGL(4)", "DEFINE QLOCAL(SHUT) PUT(DISABLED) GET(DISABLED)", "DEFINE QMODEL(MODEL) DEFTYPE(PERMDYN)")
		v, full, shut := visit(t, s, nil, csrf), queuePath(3, "FULL"), queuePath(3, "SHUT")
		v.do("POST", full, "x", plainText).is(500, `"msgId":"MQWB0004E"`, `"completionCode":2,"reasonCode":2053`)
		v.do("POST", full, "12345", plainText).is(413, "2030")
		v.do("POST", shut, "x", plainText).is(405, "2051")
		v.do("DELETE", shut, "").is(405, "2016")
		v.do("GET", shut+"list", "").is(200, "[]")
		v.do("GET", queuePath(3, "NONE"), "").is(404, "2085")
		v.do("GET", strings.Replace(full, "QM1", "QM2", 1), "").is(404, "MQWB0009E", "2058")
		v.do("PUT", full, "").is(405).has("Allow: POST, GET, DELETE")
		v.do("POST", full, "x").is(415)
		v.do("POST", full, "x", "Content-Type: text/plain;charset=latin1").is(415)
		v.do("POST", full, "\xff", plainText).is(400, "UTF-8")
		v.do("POST", full, "x", plainText, "ibm-mq-usr: n;x;long").is(400, "MQWB0302E")
		for _, header := range []string{"ibm-mq-md-expiry: -1", "ibm-mq-md-priority: 10", "ibm-mq-md-persist: yes", "ibm-mq-md-replyTo: @Q", "Idempotency-Key: "} {
			v.do("POST", full, "x", plainText, header).is(400)
		}
		for _, query := range []string{"correlationID=a", "messageId=", "messageId=" + strings.Repeat("0", 48), "wait=3600001", "wait=1&wait=2", "a;b"} {
			v.do("DELETE", full+"?"+query, "").is(400)
		}
		v.do("GET", queuePath(3, "MODEL"), "").is(400, "model queue")
		if made, err := conn.MQSC(t.Context(), "DISPLAY QLOCAL(AMQ.*)"); err == nil && len(made.Objects) > 0 {
			t.Errorf("browsing a model left %v", made.Objects)
		}
	})

	t.Run("a get that is not written takes nothing", func(t *testing.T) {
		mqsc(t, "ALTER QMGR MAXMSGL(104857600)", "DEFINE QLOCAL(BIG) MAXMSGL(104857600)")
		v, path := visit(t, s, nil, csrf), queuePath(3, "BIG")
		socket, err := net.Dial("tcp", s.Address())
		ok(t, err)
		defer socket.Close()
		ok(t, socket.(*net.TCPConn).SetReadBuffer(64<<10))
		_, err = fmt.Fprintf(socket, "DELETE %s?wait=600000 HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n", path, csrf)
		ok(t, err)
		body := strings.Repeat("x", 12<<20) // more than the sockets' buffers take
		v.do("POST", path, body, plainText).is(201)
		status, err := bufio.NewReader(socket).ReadString('\n')
		if ok(t, err); !strings.Contains(status, "200") {
			t.Fatalf("the waiting get got %s", status)
		}
		ok(t, socket.Close())
		if again := v.do("DELETE", path+"?wait=600000", "").is(200).has("Raftmq-Backout-Count: 1"); again.body != body {
			t.Errorf("the body came back with %d bytes", len(again.body))
		}
	})

	t.Run("other sites", func(t *testing.T) {
		mqsc(t, "DEFINE QLOCAL(SITE)")
		v, path := visit(t, s, nil), queuePath(3, "SITE")
		v.do("POST", path, "x", plainText).is(400, "MQWB0100E")
		v.do("DELETE", path, "").is(400, "MQWB0100E")
		for _, header := range []string{"Origin: http://other.example", "Origin: null", "Origin: http://127.0.0.1:1", "Sec-Fetch-Site: same-site", "Host: other.example", "Host: localhost.example"} {
			v.do("POST", path, "x", plainText, csrf, header).is(403)
			v.do("GET", path, "", header).is(403)
			v.do("POST", loginPath, "{}", "Content-Type: application/json", header).is(403)
		}
		for _, header := range []string{"Origin: " + v.base, "Sec-Fetch-Site: same-origin", "Host: LOCALHOST:1", "Host: [::1]:1", "Host: n1:1414"} {
			v.do("GET", path, "", header).is(204)
		}
		v.do("GET", loginPath, "", v.logIn("anyone", "anything").cookie(false)).is(200, "noSecurity", "MQWebAdmin")
	})
}

func TestLoginsOverHTTP(t *testing.T) {
	c := startSecured(t)
	c.mqsc("DEFINE QLOCAL(PAY)")
	c.mqsc("SET AUTHREC PROFILE(PAY) OBJTYPE(QUEUE) PRINCIPAL('ann') AUTHADD(PUT,BROWSE)")
	c.addUser("ann")
	password, path := loginOf("ann").Password, queuePath(3, "PAY")
	ann := basicAsAnn(password)
	var nodes []visitor
	for _, s := range c.servers {
		nodes = append(nodes, visit(t, s, nil, csrf))
	}
	everywhere := func(status int, header string) {
		t.Helper()
		for _, node := range nodes {
			for _, path := range []string{loginPath, path} {
				c.eventually(fmt.Sprint(status, " at ", path), func() bool { return node.do("GET", path, "", header).status == status })
			}
		}
	}

	if stranger := nodes[0].do("GET", path, "").is(401, "MQWB0104E"); !stranger.closes || stranger.header.Get("WWW-Authenticate") == "" {
		t.Errorf("a stranger got %+v", stranger)
	}
	nodes[0].do("GET", loginPath, "", "Sec-Fetch-Site: same-origin").is(401).has("WWW-Authenticate: ")
	nodes[0].do("GET", path, "", "Cookie: LtpaToken2=YW5u.made-up").is(401, "MQWB0112E")
	nodes[0].do("GET", path, "", basicAsAnn("")).is(401)
	nodes[0].logIn("ann", "wrong").is(401).has("Set-Cookie: ")
	nodes[0].logIn("ann", "").is(400)
	nodes[0].do("DELETE", path, "", ann).is(403, "MQWB0103E", "2035")
	nodes[0].do("GET", path, "", ann, "Raftmq-Channel: NONE").is(403, "2540")
	if known := nodes[0].do("GET", loginPath, "", ann, "Host: balancer.example").is(200, `"name":"ann","role":["MQWebUser"],`); known.closes {
		t.Error("a socket that had logged in was closed")
	}

	// A put that is tried again on each node happens once, and its user connects once on each.
	cookie, spare := nodes[1].logIn("ann", password).cookie(false), nodes[2].logIn("ann", password).cookie(false)
	id := nodes[0].do("POST", path, "100", plainText, cookie, "Idempotency-Key: pay-1").is(201).header.Get("ibm-mq-md-messageId")
	for _, node := range slices.Repeat(nodes, 3) {
		node.do("POST", path, "100", plainText, cookie, "Idempotency-Key: pay-1").is(201).has("ibm-mq-md-messageId: "+id, "Idempotent-Replayed: true")
	}
	nodes[0].do("GET", path+"list", "", ann).is(200, `[{"messageId":"`+id+`","format":"MQSTR"}]`)
	trail := c.listed("root", audit.LogOptions{})
	var connects int
	for line := range strings.Lines(trail) {
		if strings.Contains(line, "HTTP") && strings.Contains(line, " connect ") && !strings.Contains(line, "resumed") {
			connects++
		}
	}
	if connects != len(nodes) || !strings.Contains(trail, "set-token ann action=log-in: ok") || !strings.Contains(trail, "http-login") || !strings.Contains(trail, " cookie") {
		t.Errorf("there were %d connects, and the audit is\n%s", connects, trail)
	}
	_, secret, _ := strings.Cut(cookie, ".")
	if found := filesWith(t, c.dirs[0], secret); len(found) > 0 || strings.Contains(c.log.String(), secret) {
		t.Errorf("the cookie is in the node's log, or in %v", found)
	}

	// Each node has a connection in its pool, and none may be lent against a new rule.
	c.mqsc("SET CHLAUTH(*) TYPE(BLOCKUSER) USERLIST('ann')")
	everywhere(403, cookie)
	c.mqsc("SET CHLAUTH(*) TYPE(BLOCKUSER) USERLIST('ann') ACTION(REMOVE)")
	everywhere(200, cookie)
	nodes[0].do("DELETE", loginPath, "", spare).is(204)
	nodes[0].do("GET", loginPath, "", spare).is(401, "MQWB0112E")

	// The cookie outlasts the leader.
	leader := slices.IndexFunc(c.servers, func(s *Server) bool {
		leadership, _ := s.node.Leadership()
		return leadership.Self
	})
	leader = max(leader, 0)
	ok(t, c.root.Close())
	ok(t, c.servers[leader].Stop())
	nodes, c.servers = slices.Delete(nodes, leader, leader+1), slices.Delete(c.servers, leader, leader+1)
	everywhere(200, cookie)
	nodes[1].do("GET", loginPath, "", nodes[0].logIn("ann", password).cookie(false)).is(200, `"form"`)

	root, err := c.connect(c.servers[0], loginOf("root"))
	ok(t, err)
	ok(t, root.AlterUser(c.ctx, "ann", client.Password("another")))
	everywhere(401, cookie)
	nodes[0].do("GET", path, "", ann).is(401)
	everywhere(200, basicAsAnn("another"))
	ok(t, root.RemoveUser(c.ctx, "ann"))
	c.eventually("a removed user to be refused", func() bool { return nodes[0].do("GET", path, "", basicAsAnn("another")).status == 401 })
}

func TestHTTPUnderTLS(t *testing.T) {
	t.Parallel()
	ca, dir := pkitest.New(t, "admin"), t.TempDir()
	s, _ := startWith(t, Config{TLS: ca.Node("n1"), DataDir: dir})
	adminTLS, path := pkitest.Client(t, ca.User("admin")), queuePath(3, "SYSTEM.DEFAULT.LOCAL.QUEUE")
	admin, stranger := visit(t, s, adminTLS, csrf), visit(t, s, pkitest.Client(t, ca.Dir))
	eventually(t, "the node has its state", func() bool { return stranger.do("GET", path, "").status == 401 })
	visit(t, s, nil).do("GET", loginPath, "").is(400, "only TLS")
	admin.do("POST", path, "x", plainText).is(201)
	admin.do("GET", loginPath, "").is(200, `"admin"`, "MQWebAdmin", "clientCertificate")
	visit(t, s, pkitest.Client(t, ca.User("nobody"))).do("GET", path, "").is(401)

	conn, err := client.Connect(t.Context(), s.Address(), client.WithTLS(adminTLS))
	ok(t, err)
	defer conn.Close()
	ok(t, conn.AddUser(t.Context(), "ann", client.Password("secret")))
	cookie := stranger.logIn("ann", "secret").cookie(true)
	stranger.do("GET", path, "", cookie).is(403, fmt.Sprint(int(mq.NotAuthorized)), "CONNECT")

	local := visit(t, s, nil, csrf, "Host: anything")
	local.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(dir, bindings.File))
	}
	local.do("DELETE", path, "").is(200, "x")

	ok(t, conn.Close())
	ok(t, s.Stop())
	s, _ = startWith(t, Config{TLS: ca.Node("n1"), DataDir: dir})
	stranger = visit(t, s, pkitest.Client(t, ca.Dir))
	eventually(t, "the cookie works after a restart", func() bool { return stranger.do("GET", loginPath, "", cookie).status == 200 })
}
