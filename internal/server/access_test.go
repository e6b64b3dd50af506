package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"raftmq/client"
	"raftmq/cluster"
	"raftmq/commands"
	"raftmq/internal/audit"
	"raftmq/internal/backup"
	"raftmq/internal/localcluster"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// secured is three nodes whose first user is the administrator root.
type secured struct {
	*testing.T
	ctx     context.Context
	servers []*Server
	dirs    []string
	log     *logBuffer
	conns   []*client.Conn
	root    *client.Conn
}

// passwordMark is in every password of these tests.
const passwordMark = "open-sesame"

func loginOf(user string) wire.Login { return wire.Login{User: user, Password: passwordMark + user} }

func startSecured(t *testing.T) *secured {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	c := &secured{T: t, ctx: ctx, log: new(logBuffer)}
	ports, guard, err := localcluster.ReservePorts()
	ok(t, err)
	t.Cleanup(func() { guard.Close() })
	var peers []cluster.Peer
	for i, port := range ports[:3] {
		peers = append(peers, cluster.Peer{Name: fmt.Sprint("n", i), Address: fmt.Sprint("127.0.0.1:", port)})
		c.dirs = append(c.dirs, t.TempDir())
	}
	t.Cleanup(c.stop)
	for i, peer := range peers {
		s, err := Start(Config{Name: peer.Name, DataDir: c.dirs[i], Listen: "127.0.0.1:0", Peers: peers,
			Logger: hclog.New(&hclog.LoggerOptions{Output: c.log, Level: hclog.Trace})})
		ok(t, err)
		c.servers = append(c.servers, s)
	}
	// Any other connection would end with the call, and lose its answer to an election.
	first, err := client.Connect(ctx, "unix:"+c.dirs[0])
	ok(t, err)
	ok(t, first.AddUser(ctx, "root", client.Password(loginOf("root").Password), client.Groups(client.AdminGroup)))
	ok(t, first.Close())
	c.root, err = c.connect(c.servers[0], loginOf("root"))
	ok(t, err)
	return c
}

func (c *secured) connect(s *Server, login wire.Login) (*client.Conn, error) {
	conn, err := client.Connect(c.ctx, s.Address(), client.WithUser(login.User), client.WithPassword(login.Password))
	if err == nil {
		c.conns = append(c.conns, conn)
	}
	return conn, err
}

func (c *secured) stop() {
	for _, conn := range c.conns {
		_ = conn.Close() // it may be closed already
	}
	for _, s := range c.servers {
		ok(c.T, s.Stop())
	}
}

func (c *secured) mqsc(text string) {
	c.Helper()
	_, err := c.root.MQSC(c.ctx, text)
	ok(c.T, err)
}

// addUser returns once every node knows the user, and its authorities on the queue manager.
func (c *secured) addUser(name string, authorities ...string) {
	c.Helper()
	ok(c.T, c.root.AddUser(c.ctx, name, client.Password(loginOf(name).Password)))
	c.mqsc(fmt.Sprintf("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('%s') AUTHADD(%s)", name, strings.Join(append(authorities, "CONNECT"), ",")))
	c.settle()
}

func (c *secured) eventually(what string, done func() bool) {
	c.Helper()
	for ; !done(); time.Sleep(10 * time.Millisecond) {
		if c.ctx.Err() != nil {
			c.Fatal("waited in vain for " + what)
		}
	}
}

func (c *secured) settle() {
	c.eventually("all nodes to be in sync", func() bool {
		return !slices.ContainsFunc(c.servers[0].node.Status(c.ctx).Members, func(m cluster.MemberStatus) bool { return !m.InSync })
	})
}

func (c *secured) call(s *Server, login wire.Login, name string, args any) error {
	if name == wire.CallBackup {
		return wire.Dialer{Login: login}.CallBytes(c.ctx, s.Address(), name, args, io.Discard)
	}
	return wire.Dialer{Login: login}.Call(c.ctx, s.Address(), name, args, func(json.RawMessage) error { return nil })
}

// listed gives the audit's lines as text, with their bodies.
func (c *secured) listed(user string, opts audit.LogOptions) string {
	c.Helper()
	var text strings.Builder
	ok(c.T, wire.Dialer{Login: loginOf(user)}.Call(c.ctx, c.servers[0].Address(), wire.CallAuditLog, opts,
		audit.Receiver(func(audit.Progress) error { return nil }, func(line audit.Line) error {
			fmt.Fprintln(&text, line.Record)
			for _, body := range line.Bodies {
				fmt.Fprintln(&text, "body", *body.Text)
			}
			return nil
		})))
	return text.String()
}

func (c *secured) put(queue, body string) {
	c.Helper()
	c.mqsc("DEFINE QLOCAL(" + queue + ")")
	q, err := c.root.Open(c.ctx, queue, mq.Output)
	ok(c.T, err)
	_, err = q.Put(c.ctx, mq.Text(body))
	ok(c.T, err)
}

func TestEachCallNeedsItsAuthority(t *testing.T) {
	const anyone, administrator = "anyone", "root"
	needs := map[string]string{
		wire.CallStatus: anyone, wire.CallHeap: administrator, wire.CallUsage: administrator,
		wire.CallAuditLog: "AUDIT", wire.CallAuditTrace: "AUDIT", wire.CallAuditAt: "AUDIT",
		wire.CallAuditBrowse: "AUDIT", wire.CallAuditChoose: "AUDIT", wire.CallAuditVerify: "AUDIT",
		wire.CallBackup: "BACKUP", wire.CallMembers: "MEMBERS", wire.CallAuditDump: "AUDIT",
		wire.CallDump: administrator, // none of the others may display every object
	}
	c := startSecured(t)
	users := []string{anyone, "AUDIT", "BACKUP", "MEMBERS"}
	c.addUser(anyone, "ALL")
	for _, authority := range users[1:] {
		c.addUser(authority, authority)
	}
	var nodes sync.WaitGroup
	defer nodes.Wait()
	for i, s := range c.servers { // the leader, and its followers
		if served, ruled := slices.Sorted(maps.Keys(s.door.Calls)), slices.Sorted(maps.Keys(needs)); !slices.Equal(served, ruled) {
			t.Fatalf("the node serves %v, and this test has rules for %v", served, ruled)
		}
		nodes.Go(func() {
			for name, need := range needs {
				if err := c.call(s, wire.Login{User: administrator}, name, nil); !errors.Is(err, mq.NotAuthorized) {
					t.Errorf("n%d: %s with no password got %v", i, name, err)
				}
				for _, user := range append(users, administrator) {
					// An allowed call may still fail, for want of arguments.
					allowed := need == anyone || user == need || user == administrator
					if err := c.call(s, loginOf(user), name, nil); errors.Is(err, mq.NotAuthorized) == allowed || errors.Is(err, mq.HostNotAvailable) {
						t.Errorf("n%d: %s by %s got %v", i, name, user, err)
					}
				}
			}
		})
	}
}

func TestCallsAndFailedLoginsAreOnRecord(t *testing.T) {
	c := startSecured(t)
	c.addUser("ops", "BACKUP", "MEMBERS")
	var want []string
	for i, s := range c.servers {
		ok(t, c.call(s, loginOf("ops"), wire.CallStatus, nil))
		ok(t, c.call(s, loginOf("ops"), wire.CallBackup, nil))
		err := c.call(s, loginOf("ops"), wire.CallMembers, wire.MemberChange{Change: wire.RemoveMember, Name: "n9"})
		if err == nil || !strings.Contains(err.Error(), "not a member") {
			t.Errorf("removing a stranger got %v", err)
		}
		err = c.call(s, loginOf("ops"), wire.CallAuditTrace, audit.TraceOptions{MessageFilter: audit.MessageFilter{Selector: "card = 4111"}})
		if !errors.Is(err, mq.NotAuthorized) || !strings.Contains(err.Error(), "AUDIT") || !strings.Contains(err.Error(), "ops") {
			t.Errorf("a trace got %v", err)
		}
		want = append(want, fmt.Sprintf("call backup node=n%d: ok", i), fmt.Sprintf(`call members node=n%d detail="change=remove name=n9": ok`, i),
			fmt.Sprintf(`call audit-trace node=n%d detail="selector=(hidden)": refused 2035`, i))
	}
	if _, err := c.connect(c.servers[1], wire.Login{User: "ops", Password: "wrong"}); !errors.Is(err, mq.NotAuthorized) {
		t.Errorf("a wrong password got %v", err)
	}
	c.settle()
	got := c.listed("root", audit.LogOptions{Filter: audit.Filter{User: "ops"}, All: true})
	for _, line := range append(want, "connect password=wrong: refused 2035") {
		if !strings.Contains(got, line) {
			t.Errorf("no %q in\n%s", line, got)
		}
	}
	if strings.Contains(got, wire.CallStatus) {
		t.Errorf("a status is on record:\n%s", got)
	}
}

func TestTheLeaderJudgesAChangeOfMembers(t *testing.T) {
	c := startSecured(t)
	for i, s := range c.servers {
		// As from a node whose state is too old to have any user.
		refusal, err := s.node.PermitAtLeader(c.ctx, "eve", commands.Login{}, 0)
		if err != nil || refusal == nil || refusal.Reason != mq.NotAuthorized {
			t.Errorf("n%d: got %+v, %v", i, refusal, err)
		}
	}
}

func TestANodeWithNoStateServesOnlyStatus(t *testing.T) {
	ports, guard, err := localcluster.ReservePorts()
	ok(t, err)
	defer guard.Close()
	s, err := Start(Config{Name: "n0", DataDir: t.TempDir(), Listen: "127.0.0.1:0", Peers: []cluster.Peer{
		{Name: "n0", Address: fmt.Sprint("127.0.0.1:", ports[0])}, {Name: "n1", Address: fmt.Sprint("127.0.0.1:", ports[1])},
	}})
	ok(t, err)
	defer func() { ok(t, s.Stop()) }()
	for name := range s.door.Calls {
		if _, err := call[any](t, s, name, nil); name == wire.CallStatus && err != nil || name != wire.CallStatus && !errors.Is(err, mq.QueueManagerNotAvailable) {
			t.Errorf("%s got %v", name, err)
		}
	}
}

func TestAnAuditorSeesOnlyTheBodiesThatItMayBrowse(t *testing.T) {
	c := startSecured(t)
	c.put("OPEN", "for all to see")
	c.put("SHUT", "private")
	c.addUser("auditor", "AUDIT")
	c.mqsc("SET AUTHREC PROFILE(OPEN) OBJTYPE(QUEUE) PRINCIPAL('auditor') AUTHADD(BROWSE)")
	c.settle()
	opts := audit.LogOptions{Bodies: true}
	if got := c.listed("auditor", opts); !strings.Contains(got, "put SHUT") || !strings.Contains(got, "for all to see") || strings.Contains(got, "private") {
		t.Errorf("the auditor got\n%s", got)
	}
	if got := c.listed("root", opts); !strings.Contains(got, "body private") {
		t.Errorf("the administrator got\n%s", got)
	}
}

func filesWith(t *testing.T, dir, text string) (found []string) {
	ok(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(text)) {
			found = append(found, path)
		}
		return err
	}))
	return found
}

func TestNoPasswordIsKept(t *testing.T) {
	const body = "a body that the search must find"
	c := startSecured(t)
	c.put("Q", body)
	c.addUser("ann")
	changed := wire.Login{User: "ann", Password: passwordMark + "-changed"}
	ok(t, c.root.AlterUser(c.ctx, "ann", client.Password(changed.Password)))
	c.settle()
	var refused []error
	for _, s := range c.servers {
		ann, err := c.connect(s, changed)
		ok(t, err)
		refused = append(refused, ann.AddUser(c.ctx, "eve", client.Password(passwordMark)))
	}
	_, failedLogin := c.connect(c.servers[1], loginOf("ann"))
	_, badMQSC := c.root.MQSC(c.ctx, "DEFINE CHANNEL(C) NONSENSE PASSWORD('"+passwordMark+"')")
	for i, err := range append(refused, failedLogin, badMQSC, c.call(c.servers[2], loginOf("nobody"), wire.CallStatus, nil), c.sendBadChange()) {
		if err == nil || strings.Contains(err.Error(), passwordMark) {
			t.Errorf("refusal %d is %v", i, err)
		}
	}
	c.settle()
	archive := filepath.Join(t.TempDir(), "backup")
	_, err := backup.Run(c.ctx, archive, func(ctx context.Context, request backup.Request, w io.Writer) error {
		return wire.Dialer{Login: loginOf("root")}.CallBytes(ctx, c.servers[0].Address(), wire.CallBackup, request, w)
	}, func(backup.Progress) {})
	ok(t, err)
	trail := c.listed("root", audit.LogOptions{All: true, Bodies: true})
	if !strings.Contains(trail, body) || strings.Contains(trail, passwordMark) || strings.Contains(trail, "argon2") {
		t.Errorf("the audit is\n%s", trail)
	}
	c.stop()
	for _, dir := range append(c.dirs, archive) {
		if with, control := filesWith(t, dir, passwordMark), filesWith(t, dir, body); len(with) > 0 || len(control) == 0 {
			t.Errorf("%s has a password in %v, and the body in %v", dir, with, control)
		}
	}
	if log := c.log.String(); strings.Contains(log, passwordMark) || !strings.Contains(log, "leading") {
		t.Errorf("the log is\n%s", log)
	}
}

// sendBadChange sends a ChangeUser that the door refuses, as the Go client would not.
func (c *secured) sendBadChange() error {
	s, err := wire.Dialer{}.Dial(c.ctx, c.servers[0].Address())
	ok(c.T, err)
	defer s.Conn.Close()
	reply := func() (in wire.Incoming) {
		_, payload, err := s.In.Next(wire.MaxReplyBytes)
		ok(c.T, errors.Join(err, s.In.ReadReply(payload, &in)))
		return in
	}
	ok(c.T, s.Out.Send(&wire.Connect{Secret: [32]byte{1}, Login: loginOf("root")}))
	reply()
	change := &commands.ChangeUser{UserChange: commands.UserChange{Name: "a,b"}, Password: passwordMark}
	_, err = s.Conn.Write(wire.AppendRequest(nil, &commands.Envelope{Seq: 1, Command: change}, 0))
	ok(c.T, err)
	if refusal := reply().Refusal; refusal != nil {
		return refusal.Err()
	}
	return nil
}
