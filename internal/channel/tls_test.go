package channel_test

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"raftmq/client"
	"raftmq/internal/pki"
	"raftmq/internal/server"
	"raftmq/mq"
)

// site is a cluster's certificates.
type site struct {
	node, admin string // folders
	nodes       string // an SSLPEER for its nodes
}

func newSite(t *testing.T) site {
	q, dir := &qmgr{T: t}, t.TempDir()
	s := site{node: filepath.Join(dir, "n1"), admin: filepath.Join(dir, "admin")}
	ca, err := pki.NewAuthority(filepath.Join(dir, "ca"), "", "admin")
	q.must(err)
	q.must(ca.IssueNode(s.node, "n1"))
	q.must(ca.IssueUser(s.admin, "admin"))
	s.nodes = fmt.Sprintf("SSLPEER('O=%s,OU=nodes')", settingsIn(q, s.node).Certificates[0].Leaf.Subject.Organization[0])
	return s
}

func settingsIn(q *qmgr, dir string) *tls.Config {
	config, err := pki.Client(dir)
	q.must(err)
	return config
}

// start runs a cluster that has an administrator, and knows the partner's CA.
func (s site) start(t *testing.T, name string, partner site) *qmgr {
	q := &qmgr{T: t}
	ca, err := os.ReadFile(filepath.Join(partner.node, pki.CAFile))
	q.must(err)
	q.must(os.WriteFile(filepath.Join(s.node, pki.PartnersFile), ca, 0o600))
	return startWith(t, server.Config{DataDir: t.TempDir(), QueueManagers: []string{name}, TLS: s.node}, client.WithTLS(settingsIn(q, s.admin)))
}

func TestChannelBetweenSecuredClusters(t *testing.T) {
	t.Parallel()
	siteA, siteB := newSite(t), newSite(t)
	a, b := siteA.start(t, "A", siteB), siteB.start(t, "B", siteA)
	b.mqsc(`DEFINE QLOCAL(Q)
		DEFINE CHANNEL(TO.B) CHLTYPE(RCVR) SSLCIPH(ANY_TLS13) MCAUSER('from-a') USEDLQ(NO) ` + siteB.nodes)
	a.sendTo("B", b.conname())
	a.put("Q.B", 1, 3)
	restart := func(settings string) {
		a.mqsc("STOP CHANNEL(TO.B)\nALTER CHANNEL(TO.B) CHLTYPE(SDR) " + settings + "\nSTART CHANNEL(TO.B)")
	}

	a.mqsc("START CHANNEL(TO.B)")
	a.await("CHSTATUS(TO.B)", "STATUS(RETRYING)", reason(mq.TLSError))

	// Each end in turn expects a certificate of its own cluster.
	restart("SSLCIPH(ANY_TLS13) " + siteA.nodes)
	a.await("CHSTATUS(TO.B)", "STATUS(RETRYING)", reason(mq.TLSError), "does not match the channel's SSLPEER")
	restart(siteB.nodes)
	a.await("CHSTATUS(TO.B)", "STATUS(RETRYING)", reason(mq.NotAuthorized), "SSLPEER")

	b.mqsc("ALTER CHANNEL(TO.B) CHLTYPE(RCVR) " + siteA.nodes)
	a.await("CHSTATUS(TO.B)", "STATUS(STOPPED)", reason(mq.NotAuthorized), "from-a")
	b.await("QLOCAL(Q)", "CURDEPTH(0)")

	b.mqsc("SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) PRINCIPAL('from-a') AUTHADD(PUT)")
	a.mqsc("START CHANNEL(TO.B)")
	b.expect("Q", 1, 3)
}

func TestCipherSpecSetsTheLeastVersion(t *testing.T) {
	t.Parallel()
	own := newSite(t)
	a := own.start(t, "A", own)
	config := settingsIn(a, own.node)
	config.MaxVersion = tls.VersionTLS12
	partner, err := tls.Listen("tcp", "127.0.0.1:0", config)
	a.must(err)
	defer partner.Close()
	a.sendTo("B", conname(partner.Addr().String()))

	for spec, allows12 := range map[string]bool{
		"ANY_TLS12_OR_HIGHER": true, "ECDHE_RSA_AES_256_GCM_SHA384": true,
		"ANY_TLS13_OR_HIGHER": false, "TLS_AES_128_GCM_SHA256": false, "TLS_CHACHA20_POLY1305_SHA256": false,
	} {
		a.mqsc("ALTER CHANNEL(TO.B) CHLTYPE(SDR) SSLCIPH(" + spec + ")")
		ping := a.conn.MQSCAsync(a.ctx, "PING CHANNEL(TO.B)")
		conn, err := partner.Accept()
		a.must(err)
		if err := conn.(*tls.Conn).HandshakeContext(a.ctx); (err == nil) != allows12 {
			t.Errorf("%s with a partner that has only TLS 1.2: %v", spec, err)
		}
		conn.Close()
		if _, err := ping.Wait(a.ctx); err == nil {
			t.Errorf("%s: the ping succeeded with no receiver", spec)
		}
	}
}

func TestChannelDoesNotRunWithoutItsChecks(t *testing.T) {
	for settings, wants := range map[string][]string{
		"SSLCIPH(ANY)":           {"STATUS(RETRYING)", reason(mq.TLSError), "has no certificate"},
		"SSLPEER('CN=b')":        {"STATUS(STOPPED)", reason(mq.TLSError), "SSLPEER but no SSLCIPH"},
		"SCYEXIT('check(main)')": {"STATUS(STOPPED)", reason(mq.ChannelNotAvailable), "SCYEXIT(check(main))"},
	} {
		t.Run(settings[:7], func(t *testing.T) {
			a, b := pair(t)
			a.put("Q.B", 1, 1)
			a.mqsc("ALTER CHANNEL(TO.B) CHLTYPE(SDR) " + settings + "\nSTART CHANNEL(TO.B)")
			a.await("CHSTATUS(TO.B)", wants...)
			b.await("QLOCAL(Q)", "CURDEPTH(0)")
		})
	}
}
