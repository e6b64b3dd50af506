package cluster

import (
	"crypto/tls"
	"net"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"raftmq/commands"
	"raftmq/internal/pki"
	"raftmq/internal/pki/pkitest"
)

func peerTLS(t *testing.T, dir string) func() *tls.Config {
	folder, err := pki.OpenNode(dir, true, hclog.NewNullLogger())
	must(t, err)
	return folder.Current().Peer
}

func newSecuredCluster(t *testing.T, ca *pkitest.CA) *testCluster {
	c := newCluster(t, 3).steady()
	for i := range c.configs {
		c.configs[i].TLS = peerTLS(t, ca.Node(c.configs[i].Name))
	}
	return c
}

func TestThePeerPortAdmitsOnlyThisClustersNodes(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t, "")
	c := newSecuredCluster(t, ca)
	c.startAll()
	c.settle()
	self := c.nodes[0].dir.stable.identity()
	// Each caller trusts the port blindly, so that only the port's own check is tested.
	for dir, says := range map[string]string{
		ca.Node("n2"):                 "",
		pkitest.New(t, "").Node("n2"): "does not vouch",
		ca.User("n2"):                 "is not a node's",
		ca.Dir:                        "didn't provide a certificate",
	} {
		config, err := pki.Client(dir)
		must(t, err)
		config.InsecureSkipVerify = true
		conn, err := tls.Dial("tcp", c.configs[0].Peers[0].Address, config)
		must(t, err)
		var a answer
		if err = writeHandshake(conn, hello{Kind: controlStream, Cluster: self.Cluster, To: self.ID}); err == nil {
			err = readHandshake(conn, &a)
		}
		conn.Close()
		if admitted := says == ""; (err == nil) != admitted || (a.Report != nil) != admitted {
			t.Errorf("want %q; got %+v, %v", says, a, err)
		}
		eventually(t, "the log says "+says, func() bool { return strings.Contains(c.log.String(), says) })
	}

	conn, err := net.Dial("tcp", c.configs[0].Peers[0].Address)
	must(t, err)
	defer conn.Close()
	var a answer
	must(t, writeHandshake(conn, hello{Kind: relayStream, Cluster: self.Cluster, To: self.ID, Client: commands.Origin{Bindings: true}}))
	if must(t, readHandshake(conn, &a)); a.Refusal != needsTLS {
		t.Errorf("plain text got %+v", a)
	}
	c.client("a", 0).define()
	c.wantEqualStates()
}

func TestNodesThatDisagreeOnTLSSayWhy(t *testing.T) {
	t.Parallel()
	c := newSecuredCluster(t, pkitest.New(t, ""))
	c.configs[1].TLS = peerTLS(t, pkitest.New(t, "").Node("n2"))
	c.configs[2].TLS = nil
	c.startAll()
	for _, test := range []struct {
		from, to int
		says     string
	}{{0, 1, "ca.crt does not vouch"}, {0, 2, "does not speak TLS"}, {2, 0, "takes only TLS"}} {
		wantError(t, c.nodes[test.from].ask(t.Context(), c.configs[0].Peers[test.to], patience).err, test.says)
	}
}

func TestIdleSocketsDoNotKeepPeersOut(t *testing.T) {
	c := newSecuredCluster(t, pkitest.New(t, ""))
	c.start(0)
	c.start(1)
	for range maxHandshakes + 100 {
		conn, err := net.Dial("tcp", c.configs[0].Peers[0].Address)
		must(t, err)
		defer conn.Close()
	}
	c.start(2)
	c.settle()
	if lines := strings.Count(c.log.String(), "a socket"); lines > 50 {
		t.Errorf("the log has %d lines about sockets", lines)
	}
}
