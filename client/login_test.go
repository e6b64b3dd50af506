package client_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"raftmq/client"
	"raftmq/internal/pki"
	"raftmq/internal/server"
	"raftmq/mq"
)

const password = "correct horse"

// refusedAtOnce expects Connect to fail for that reason, and not because it gave up.
func (r *rig) refusedAtOnce(reason mq.Reason, servers string, opts ...client.ConnectOption) {
	r.Helper()
	conn, err := client.Connect(r.ctx, servers, opts...)
	if err == nil {
		conn.Close()
	}
	if !errors.Is(err, reason) || errors.Is(err, context.DeadlineExceeded) || strings.Contains(err.Error(), password) {
		r.Fatalf("got %v, want %v", err, reason)
	}
}

func TestLoginOutlastsItsPasswordButNotItsUser(t *testing.T) {
	r := newRig(t, 3)
	r.addAdministrator("root", "root's")
	r.ok(r.admin.AddUser(r.ctx, "app", client.Password(password), client.Groups(client.AdminGroup)))
	login := []client.ConnectOption{client.WithUser("app"), client.WithPassword(password)}
	r.refusedAtOnce(mq.NotAuthorized, r.addresses(), client.WithUser("app"))
	r.refusedAtOnce(mq.NotAuthorized, r.addresses(), client.WithUser("root"), client.WithPassword(password))
	r.refusedAtOnce(mq.UnknownChannelName, r.addresses(), append(login, client.WithChannel("NONE"))...)
	app := r.connect(r.addresses(), login...)
	queue := r.open(app, "Q")

	if err := app.AlterUser(r.ctx, "app", client.Password("")); !errors.Is(err, mq.OptionsError) {
		t.Fatalf("an empty password: %v", err)
	}
	r.ok(app.AlterUser(r.ctx, "app", client.Password("another")))
	r.refusedAtOnce(mq.NotAuthorized, r.addresses(), login...)
	for i := range r.servers {
		r.stop(i)
		r.start(i)
	}
	_, err := queue.Put(r.ctx, mq.Text("after the restarts"))
	r.ok(err)

	r.ok(r.admin.RemoveUser(r.ctx, "app"))
	if _, err := queue.Put(r.ctx, mq.Text("after the removal")); err == nil {
		t.Fatal("a removed user put a message")
	}
	if depth := r.mqsc("DISPLAY QLOCAL(Q) WHERE(CURDEPTH EQ 1)"); len(depth.Objects) != 1 {
		t.Fatal("the queue does not have one message")
	}
}

func TestPasswordIsNotShown(t *testing.T) {
	r := newRig(t, 1)
	r.ok(r.admin.AddUser(r.ctx, "app", client.Password(password), client.Groups(client.AdminGroup)))
	login := []client.ConnectOption{client.WithUser("app"), client.WithPassword(password)}
	conn := r.connect(r.addresses(), login...)
	r.ok(conn.Close())
	if shown := fmt.Sprintf("%v %+[1]v %#[1]v %v %+[2]v %#[2]v", login, conn); strings.Contains(shown, password) {
		t.Fatal(shown)
	}

	// This leads to the same node, but is no loopback address.
	beyond := strings.Replace(r.addresses(), "127.0.0.1", "0.0.0.0", 1)
	r.refusedAtOnce(mq.TLSError, beyond, login...)
	r.connect(beyond, append(login, client.WithInsecure())...)
}

func TestTLS(t *testing.T) {
	r := newRig(t, 1)
	dir := t.TempDir()
	issue := func(name string) (*pki.Authority, *tls.Config) {
		ca, err := pki.NewAuthority(filepath.Join(dir, name), "", "admin")
		r.ok(err)
		r.ok(ca.IssueUser(filepath.Join(dir, name+"-admin"), "admin"))
		config, err := pki.Client(filepath.Join(dir, name+"-admin"))
		r.ok(err)
		return ca, config
	}
	ca, admin := issue("own")
	_, stranger := issue("other")
	r.ok(ca.IssueNode(filepath.Join(dir, "n1"), "n1"))
	node, err := server.Start(server.Config{Name: "n1", DataDir: t.TempDir(), Listen: "127.0.0.1:0", TLS: filepath.Join(dir, "n1")})
	r.ok(err)
	t.Cleanup(func() { r.ok(node.Stop()) })

	r.refusedAtOnce(mq.TLSError, r.addresses(), client.WithTLS(admin))
	r.refusedAtOnce(mq.TLSError, node.Address())
	r.refusedAtOnce(mq.TLSError, node.Address(), client.WithTLS(stranger))
	stranger.RootCAs = admin.RootCAs
	r.refusedAtOnce(mq.TLSError, node.Address(), client.WithTLS(stranger))
	anonymous := client.WithTLS(&tls.Config{RootCAs: admin.RootCAs})
	r.refusedAtOnce(mq.NotAuthorized, node.Address(), anonymous)

	r.ok(r.connect(node.Address(), client.WithTLS(admin)).AddUser(r.ctx, "app", client.Password(password), client.Groups(client.AdminGroup)))
	r.connect(node.Address(), anonymous, client.WithUser("app"), client.WithPassword(password))
}

func TestASoleClientIDOutlastsAFailoverAndEndsWithItsConnection(t *testing.T) {
	r := newRig(t, 3)
	holder := r.connect(r.addresses(), client.WithSoleClientID("till"))
	r.restartLeader()
	r.ok(errorOf(holder.MQSC(r.ctx, "DISPLAY QMGR")))
	r.refusedAtOnce(mq.ClientIDInUse, r.addresses(), client.WithClientID("till"))
	r.refusedAtOnce(mq.OptionsError, r.addresses(), client.WithClientID(strings.Repeat("x", 257)))
	r.refusedAtOnce(mq.OptionsError, r.addresses(), client.WithSoleClientID(""))
	r.ok(holder.Close())
	r.connect(r.addresses(), client.WithSoleClientID("till"))
}
