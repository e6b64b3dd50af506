package interop

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"raftmq/client"
	"raftmq/internal/bindings"
	"raftmq/internal/localcluster"
	"raftmq/internal/pki"
	"raftmq/internal/pki/pkitest"
	"raftmq/mq"
)

func TestAMQPWithUsersAndTLS(t *testing.T) {
	t.Parallel()
	ca := pkitest.New(t, "")
	raftmq, err := exec.LookPath("raftmq")
	ok(t, err)
	node, err := localcluster.Start(patient(t), localcluster.Options{Executable: raftmq, Nodes: 1, Args: []string{"--tls", ca.Node("n1")}})
	ok(t, err)
	t.Cleanup(func() { ok(t, node.Close()) })
	url := "amqps://" + node.Servers()

	owner, err := client.Connect(patient(t), bindings.Scheme+node.DataDir(0))
	ok(t, err)
	t.Cleanup(func() { owner.Close() })
	run := func(t *testing.T, command string) {
		_, err := owner.MQSC(patient(t), command)
		ok(t, err)
	}
	const password = "correct horse battery"
	ok(t, owner.AddUser(patient(t), "billing", client.Password(password), client.Groups("payments")))
	ok(t, owner.AddUser(patient(t), "quotes", client.Password(password), client.Groups("payments")))
	ok(t, owner.AddUser(patient(t), "outsider", client.Password(password)))
	run(t, "DEFINE QLOCAL(PAY.IN)")
	run(t, "SET AUTHREC OBJTYPE(QMGR) GROUP('payments') AUTHADD(CONNECT)")
	run(t, "SET AUTHREC PROFILE('PAY.**') OBJTYPE(QUEUE) GROUP('payments') AUTHADD(PUT)")
	payments, err := owner.Open(patient(t), "PAY.IN", mq.Input)
	ok(t, err)
	paidBy := func(t *testing.T, want string) {
		t.Helper()
		msg, err := payments.Get(patient(t))
		ok(t, err)
		equal(t, "the UserIdentifier", msg.UserIdentifier, want)
	}
	trusting, certified := pkitest.Client(t, ca.Dir), pkitest.Client(t, ca.User("billing"))
	trusting.ServerName = "127.0.0.1" // or go-amqp would expect the virtual host in the certificate
	plain := func(user, password string) *amqp.ConnOptions {
		return &amqp.ConnOptions{TLSConfig: trusting, SASLType: amqp.SASLTypePlain(user, password)}
	}
	// A refusal comes in SASL's outcome, or in a close that follows the open.
	keptOut := func(t *testing.T, url string, opts *amqp.ConnOptions, mentions string) {
		t.Helper()
		conn, err := amqp.Dial(patient(t), url, opts)
		if err == nil {
			defer conn.Close()
			_, err = conn.NewSession(patient(t), nil)
		}
		if err == nil || !strings.Contains(err.Error(), mentions) {
			t.Fatalf("got %v, want a refusal that mentions %q", err, mentions)
		}
	}

	t.Run("PLAIN, and the user's authority", func(t *testing.T) {
		p := dialURL(t, url, plain("billing", password))
		p.send("PAY.IN", &amqp.Message{Value: "100", Properties: &amqp.MessageProperties{UserID: []byte("outsider")}})
		paidBy(t, "billing")
		_, err := p.session.NewReceiver(patient(t), "PAY.IN", nil)
		refused(t, err, amqp.ErrCondUnauthorizedAccess, "2035", "GET", "PAY.IN")
		_, err = p.session.NewSender(patient(t), "topic://rates", nil)
		refused(t, err, amqp.ErrCondUnauthorizedAccess, "2035", "PUB")
	})
	t.Run("a temporary queue, made as JMS does", func(t *testing.T) {
		p := dialURL(t, url, plain("billing", password))
		_, err := p.session.NewSender(patient(t), "", &amqp.SenderOptions{DynamicAddress: true})
		refused(t, err, amqp.ErrCondUnauthorizedAccess, "PUT", "SYSTEM.DEFAULT.MODEL.QUEUE")
		run(t, "SET AUTHREC PROFILE(SYSTEM.DEFAULT.MODEL.QUEUE) OBJTYPE(QUEUE) GROUP('payments') AUTHADD(PUT,GET)")
		maker, err := p.session.NewSender(patient(t), "", &amqp.SenderOptions{DynamicAddress: true})
		ok(t, err)
		replies := p.receiver(maker.Address(), nil)

		server := dialURL(t, url, plain("quotes", password))
		_, err = server.session.NewSender(patient(t), maker.Address(), nil)
		refused(t, err, amqp.ErrCondUnauthorizedAccess, "PUT")
		run(t, "SET AUTHREC PROFILE('AMQP.**') OBJTYPE(QUEUE) PRINCIPAL('quotes') AUTHADD(PUT)")
		server.send(maker.Address(), text("reply"))
		equal(t, "the reply", take(t, replies).Value, "reply")
	})
	t.Run("EXTERNAL", func(t *testing.T) {
		dialURL(t, url, &amqp.ConnOptions{TLSConfig: certified, SASLType: amqp.SASLTypeExternal("")}).send("PAY.IN", text("100"))
		paidBy(t, "billing")
	})
	t.Run("Proton", func(t *testing.T) {
		output(t, command(t, need(t, proton), "testdata/amqp/proton_cases.py", "send_with_tls", url, filepath.Join(ca.Dir, pki.CAFile), "billing", password, "PAY.IN"))
		paidBy(t, "billing")
	})
	t.Run("refusals", func(t *testing.T) {
		keptOut(t, url, plain("billing", "wrong"), "SASL PLAIN auth failed")
		keptOut(t, url, plain("outsider", password), "lacks the authority CONNECT")
		keptOut(t, url, &amqp.ConnOptions{TLSConfig: trusting, SASLType: amqp.SASLTypeAnonymous()}, "no supported auth mechanism")
		keptOut(t, url, &amqp.ConnOptions{TLSConfig: trusting}, "2035")
	})
	t.Run("channel rules", func(t *testing.T) {
		// IBM's default rules do this.
		run(t, "SET CHLAUTH(SYSTEM.*) TYPE(ADDRESSMAP) ADDRESS(*) USERSRC(NOACCESS)")
		run(t, "DEFINE CHANNEL(PAY.SVRCONN) CHLTYPE(SVRCONN)")
		keptOut(t, url, plain("billing", password), "off channel SYSTEM.DEF.SVRCONN")
		keptOut(t, url, &amqp.ConnOptions{TLSConfig: certified, SASLType: amqp.SASLTypeExternal("")}, "2035")

		// go-amqp names the virtual host only in its open, after SASL.
		good, bad := plain("billing", password), plain("billing", "wrong")
		good.HostName, bad.HostName = "qmgr::PAY.SVRCONN", "qmgr::PAY.SVRCONN"
		keptOut(t, url, bad, "the login failed")
		dialURL(t, url, good).send("PAY.IN", text("100"))
		paidBy(t, "billing")
	})
}
