package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/client"
	"raftmq/cluster"
	"raftmq/internal/pki"
	"raftmq/internal/pki/pkitest"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// startWith fills in the rest of a cluster of one.
func startWith(t *testing.T, config Config) (*Server, *logBuffer) {
	log := new(logBuffer)
	config.Name, config.Listen, config.Logger = "n1", "127.0.0.1:0", hclog.New(&hclog.LoggerOptions{Output: log})
	if config.DataDir == "" {
		config.DataDir = t.TempDir()
	}
	s, err := Start(config)
	ok(t, err)
	t.Cleanup(func() { ok(t, s.Stop()) })
	return s, log
}

func greet(t *testing.T, config *tls.Config, address string) error {
	socket, err := wire.Dialer{TLS: config}.Dial(t.Context(), address)
	if err == nil {
		socket.Conn.Close()
	}
	return err
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestTLSErrorsAreFinalAndSayWhy(t *testing.T) {
	ca, other := pkitest.New(t, ""), pkitest.New(t, "")
	secured, _ := startWith(t, Config{TLS: ca.Node("n1")})
	plain, _ := start(t)
	misnamed, stranger, dated := pkitest.Client(t, ca.Dir), pkitest.Client(t, other.User("ann")), pkitest.Client(t, ca.Dir)
	misnamed.ServerName, stranger.RootCAs = "elsewhere", misnamed.RootCAs
	dated.MinVersion, dated.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	for _, test := range []struct {
		to     *Server
		config *tls.Config
		says   string
	}{
		{secured, nil, "takes only TLS"},
		{plain, pkitest.Client(t, ca.Dir), "does not speak TLS"},
		{secured, pkitest.Client(t, other.Dir), "a CA that is not trusted here"},
		{secured, misnamed, "for another host"},
		{secured, stranger, "refused this client's certificate"},
		{secured, dated, "protocol version"},
	} {
		dialer := wire.Dialer{TLS: test.config}
		_, surveyErr := dialer.Survey(t.Context(), []string{test.to.Address()}, wire.Sought{}, time.Minute)
		callErr := dialer.Call(t.Context(), test.to.Address(), wire.CallStatus, nil, nil)
		for _, err := range []error{surveyErr, callErr} {
			if !errors.Is(err, mq.TLSError) || !strings.Contains(err.Error(), test.says) {
				t.Errorf("got %v, want 2393 and %q", err, test.says)
			}
		}
	}
	if _, err := client.Connect(t.Context(), secured.Address()); !errors.Is(err, mq.TLSError) {
		t.Errorf("a client in plain text got %v", err)
	}
	// A node that is down may come back with the right certificate.
	addresses := []string{secured.Address(), "unix:" + t.TempDir()}
	if _, err := (wire.Dialer{}).Survey(t.Context(), addresses, wire.Sought{}, time.Minute); err.Reason != mq.HostNotAvailable {
		t.Errorf("with one node down: %v", err)
	}
}

func TestTLSGoesOverACustomDialer(t *testing.T) {
	ca := pkitest.New(t, "")
	s, _ := startWith(t, Config{TLS: ca.Node("n1")})
	config := pkitest.Client(t, ca.Dir)
	proxy := client.WithDialer(func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", s.Address())
	})
	conn, err := client.Connect(t.Context(), s.Address(), proxy, client.WithTLS(config))
	ok(t, err)
	ok(t, conn.Close())
	// The password is let through, since there is TLS, and the name is what fails.
	_, err = client.Connect(t.Context(), "elsewhere.invalid:1", proxy, client.WithTLS(config), client.WithPassword("secret"))
	if !errors.Is(err, mq.TLSError) || !strings.Contains(err.Error(), "for another host") {
		t.Errorf("under another name: %v", err)
	}
}

func TestInsecureTakesPlainTextBesideTLS(t *testing.T) {
	ca := pkitest.New(t, "ann")
	s, log := startWith(t, Config{TLS: ca.Node("n1"), Insecure: true})
	ok(t, greet(t, nil, s.Address()))
	ok(t, greet(t, pkitest.Client(t, ca.Dir), s.Address()))
	if !strings.Contains(log.String(), "[WARN]  --insecure") {
		t.Errorf("the log is %q", log)
	}
}

func TestCertificatesReloadUnderOpenConnections(t *testing.T) {
	old, renewed := pkitest.New(t, ""), pkitest.New(t, "")
	dir, next := old.Node("n1"), renewed.Node("n1")
	s, log := startWith(t, Config{TLS: dir})
	conn, err := client.Connect(t.Context(), s.Address(), client.WithTLS(pkitest.Client(t, old.Dir)))
	ok(t, err)

	ok(t, os.Rename(filepath.Join(next, pki.CertFile), filepath.Join(dir, pki.CertFile)))
	eventually(t, "the node complains", func() bool { return strings.Contains(log.String(), "keeping the old certificates") })
	ok(t, greet(t, pkitest.Client(t, old.Dir), s.Address()))

	ok(t, os.Rename(filepath.Join(next, pki.KeyFile), filepath.Join(dir, pki.KeyFile)))
	eventually(t, "the node reloads", func() bool { return strings.Contains(log.String(), "reloaded") })
	ok(t, greet(t, pkitest.Client(t, renewed.Dir), s.Address()))
	if err := greet(t, pkitest.Client(t, old.Dir), s.Address()); !errors.As(err, new(x509.UnknownAuthorityError)) {
		t.Errorf("a client of the old CA got %v", err)
	}
	_, err = conn.MQSC(t.Context(), "DEFINE QLOCAL(Q)")
	ok(t, errors.Join(err, conn.Close()))
}

func TestAnUnusableFolderStopsTheStart(t *testing.T) {
	ca := pkitest.New(t, "")
	for _, flag := range []string{"--tls", "--peer-tls"} {
		_, err := run(t.TempDir(), flag, ca.User("ann"), "--peers", "n1=127.0.0.1:1")
		if err == nil || !strings.HasPrefix(err.Error(), flag+": ") || !strings.Contains(err.Error(), "is not a node's") {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}

// No port is opened here.
func TestTLSCoversAnExposedPort(t *testing.T) {
	for _, test := range []struct{ tls, peerTLS, refused string }{{"dir", "", ""}, {"dir", "other", ""}, {"", "dir", "client port"}} {
		err := checkExposure(Config{Name: "n1", Listen: ":1", Peers: []cluster.Peer{{Name: "n1", Address: ":2"}}, TLS: test.tls, PeerTLS: test.peerTLS})
		if (err == nil) != (test.refused == "") || err != nil && !strings.Contains(err.Error(), test.refused) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func TestWhoMustProveWhoTheyAre(t *testing.T) {
	expecting := &pki.Credentials{FirstAdmin: "ann"}
	for _, test := range []struct {
		ip             string
		credentials    *pki.Credentials
		insecure, want bool
	}{
		{"127.0.0.1", nil, false, false},
		{"::1", new(pki.Credentials), false, false},
		{"127.0.0.1", expecting, false, true},
		{"192.0.2.1", nil, false, true},
		{"192.0.2.1", new(pki.Credentials), false, true},
		{"192.0.2.1", expecting, true, false},
	} {
		if got := mustProve(&net.TCPAddr{IP: net.ParseIP(test.ip)}, test.credentials, test.insecure); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}

func TestTheAdminSocketOutlastsAFullPort(t *testing.T) {
	data := t.TempDir()
	s, _ := startWith(t, Config{DataDir: data, TLS: pkitest.New(t, "ann").Node("n1")})
	if _, err := Start(Config{Name: "n1", DataDir: data, Listen: "127.0.0.1:0"}); err == nil {
		t.Fatal("a second node has started on the directory")
	}
	for range maxSockets {
		s.sockets <- struct{}{}
	}
	conn, err := client.Connect(t.Context(), "unix:"+data)
	ok(t, err)
	_, err = conn.MQSC(t.Context(), "DEFINE QLOCAL(Q)")
	ok(t, errors.Join(err, conn.Close()))
	ok(t, wire.Dialer{}.Call(t.Context(), "unix:"+data, wire.CallHeap, nil, func(json.RawMessage) error { return nil }))
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestACrowdNeitherStopsAClientNorFillsMemory(t *testing.T) {
	ca := pkitest.New(t, "")
	s, log := startWith(t, Config{TLS: ca.Node("n1"), Insecure: true})
	var hello strings.Builder
	ok(t, wire.NewWriter(&hello).Send(&wire.Hello{Version: wire.Version}))
	openings := []string{
		"",
		wire.Magic,
		wire.Magic + "\xff\xff\xff\xff\x01",
		wire.Magic + hello.String() + "\x00\x40\x00\x00\x03", // a Connect of 4 MiB
		"\x16\x03\x01\x00\x04\x01\x00\xff\xff",               // a TLS hello of 64 KiB
		strings.Repeat("garbage ", 100),
	}
	before := liveHeap()
	// crowd returns the first of its sockets, once a real client has been served.
	crowd := func(size int, openings ...string) net.Conn {
		sockets := make([]net.Conn, size)
		for i := range sockets {
			socket, err := net.Dial("tcp", s.Address())
			ok(t, err)
			t.Cleanup(func() { socket.Close() })
			_, err = io.WriteString(socket, openings[i%len(openings)])
			ok(t, err)
			sockets[i] = socket
		}
		conn, err := client.Connect(t.Context(), s.Address(), client.WithTLS(pkitest.Client(t, ca.Dir)))
		ok(t, err)
		_, err = conn.MQSC(t.Context(), "DEFINE QLOCAL(Q) REPLACE")
		ok(t, errors.Join(err, conn.Close()))
		if grown := liveHeap() - before; grown > 64<<20 {
			t.Errorf("with %d sockets, the heap has grown by %d bytes", size, grown)
		}
		return sockets[0]
	}
	crowd(1000, openings...)
	oldest := crowd(maxPending+100, "")
	ok(t, oldest.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := oldest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the oldest idle socket got %v", err)
	}
	if lines := strings.Count(log.String(), "\n"); lines > 100 {
		t.Errorf("the log has %d lines", lines)
	}
}
