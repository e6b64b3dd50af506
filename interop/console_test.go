package interop

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"raftmq/client"
	"raftmq/internal/localcluster"
	"raftmq/mq"
)

const (
	consoleUser     = "ann"
	consolePassword = "correct horse"
	// markup would set a variable, if it ever became more than text.
	markup = `<script>pwned=1</script><img src=x onerror="pwned=1">`
	// oddQueue needs quoting in MQSC, and encoding in a path.
	oddQueue = "pay/in%41"
)

// TestConsole is one night's work in a real browser. It has a cluster of its own, since
// it adds a user and kills nodes.
func TestConsole(t *testing.T) {
	program := need(t, chromium)
	t.Parallel()
	raftmq, err := exec.LookPath("raftmq")
	ok(t, err)
	own, err := localcluster.Start(t.Context(), localcluster.Options{Executable: raftmq})
	ok(t, err)
	t.Cleanup(func() { ok(t, own.Close()) })
	setUpConsole(t, own)
	leader, err := own.Settle(patient(t))
	ok(t, err)

	b := newBrowser(t, program)
	b.expectFailure("401 (Unauthorized)")
	b.do(chromedp.Navigate("http://" + own.Addresses()[leader] + "/#/queues"))
	logIn(b)
	defineAndTrace(b)
	useThePrompt(b)
	moveDeadLetterBack(b)
	relieveQueue(b)
	visitOtherPages(b)
	checkModules(b)
	failOver(b, own)
	b.press("button", "Theme: system")
	b.press("button", "Theme: light")
	b.until(`getComputedStyle(document.documentElement).colorScheme === 'dark'`)
	b.press("button", "Log out")
	b.sees("button", "Log in")
}

// setUpConsole leaves a dead letter, a subscription with a hostile name, and the user.
func setUpConsole(t *testing.T, own *localcluster.Cluster) {
	ctx := patient(t)
	conn, err := client.Connect(ctx, own.Servers())
	ok(t, err)
	defer conn.Close()
	for _, command := range []string{
		"DEFINE QLOCAL(DLQ)",
		"ALTER QMGR DEADQ(DLQ)",
		"DEFINE QLOCAL(WORK) BOTHRESH(1)",
		"DEFINE QALIAS(WORK.IN) TARGET(WORK)",
		"DEFINE SUB('" + markup + "') TOPICSTR('prices/#') DEST(WORK)",
		"DEFINE CHANNEL(FROM.QM2) CHLTYPE(RCVR)",
	} {
		_, err := conn.MQSC(ctx, command)
		ok(t, err)
	}
	_, err = conn.Put(ctx, "WORK", mq.Text("poison"))
	ok(t, err)
	work, err := conn.Open(ctx, "WORK", mq.Input)
	ok(t, err)
	errPoison := errors.New("poison")
	equal(t, "the backout", conn.Transact(ctx, func(tx *client.Tx) error {
		_, err := tx.Get(ctx, work)
		return cmp.Or(err, errPoison)
	}), errPoison)
	ok(t, conn.AddUser(ctx, consoleUser, client.Password(consolePassword), client.Groups(client.AdminGroup)))
}

func logIn(b *browser) {
	b.fill("[name=username]", consoleUser+"\twrong\r")
	b.sees("[role=alert]", "password")
	b.fill("[name=password]", consolePassword+"\r")
	b.sees("h1", "Queues") // the link was kept through the login
	b.sees("#bar", consoleUser)
	b.until(`document.cookie === ''`)
}

func defineAndTrace(b *browser) {
	b.press("button", "Define a queue")
	b.fill("dialog [name=name]", oddQueue+"\tAnn's <b>queue</b>') MAXDEPTH(1\t7\r")
	b.sees("h1", oddQueue)
	b.sees(".heading", "Ann's <b>queue</b>') MAXDEPTH(1")
	b.sees(".tile", "0 of 7")

	b.press("button", "Put a message")
	b.fill("dialog textarea", markup)
	b.press("dialog button", "Put")
	b.sees("td.preview", markup)

	// A refresh leaves the focus and the selection where they are.
	b.until(`(kept = document.querySelector('.heading button'), kept.focus(), getSelection().selectAllChildren(document.querySelector('h1')), true)`)
	b.until(`(before = document.getElementById('bar').innerText)`)
	b.sees(".tile", "1 of 7")
	b.until(`document.getElementById('bar').innerText !== before`)
	b.until(`document.activeElement === kept && String(getSelection()).includes(%s)`, oddQueue)

	b.press("td a", "…")
	b.sees("pre.body", markup)
	b.press("button", "Hex")
	b.sees("pre.body", "3c 73 63 72 69 70 74 3e")
	b.press("a.button", "Trace")
	b.sees(".timeline li", "Put on "+oddQueue)
	b.sees(".timeline li", consoleUser)
	b.sees("td", "Waiting on "+oddQueue)
}

func useThePrompt(b *browser) {
	b.keys("gm")
	b.sees("h1", "MQSC")
	b.fill(":focus", "CLEAR QL\t")
	b.until(`document.activeElement.value === 'CLEAR QLOCAL('`)
	b.keys("'" + oddQueue + "')\r")
	b.sees("dialog", "Run this on QM1?")
	b.keys("\r") // on Cancel
	b.until(`!document.querySelector('dialog') && !document.querySelector('.transcript article')`)
	b.keys("\r")
	b.press("dialog button", "Run it")
	b.sees(".transcript", "AMQ8022I")
	b.fill("[name=command]", kb.ArrowUp)
	b.until(`document.activeElement.value === %s`, "CLEAR QLOCAL('"+oddQueue+"')")
	b.fill("[name=command]", "DISPLAY QLOCAL(NOWHERE)\r")
	b.sees(".transcript", "2085")

	// The message has gone, but not from the history.
	b.press("#nav a", "Trace")
	b.until(`(document.querySelector('[name=way]').value = 'text')`)
	b.fill("[name=sought]", "pwned\r")
	b.sees(".timeline li", "Cleared from "+oddQueue)
	b.press(".timeline a", "Queues then")
	b.sees(".notice", "As of")
	b.press("td a", oddQueue)
	b.press("td a", "…")
	b.sees("pre.body", markup)
}

func moveDeadLetterBack(b *browser) {
	b.press("#nav a", "Queues")
	b.sees("h1", "Queues")
	b.keys("/")
	b.fill("[name=search]:focus", "dlq")
	b.sees(".pager", "1–1 of 1")
	b.press("td a", "DLQ")
	b.sees("td", "for WORK")
	b.press("button", "Move dead letters back")
	b.press("dialog button", "Move back")
	b.sees(".toast", "Moved 1 message back")
	b.sees(".empty", "No messages")
}

func relieveQueue(b *browser) {
	b.until(`location.hash = '#/queue?name=WORK'`)
	b.sees("td.preview", "poison")
	b.press("button", "Change MAXDEPTH")
	b.fill("dialog input", "1\r")
	b.sees(".toast", "WORK now takes 1 message")

	// A refusal stays in its dialog.
	b.expectFailure("/queue/WORK/message")
	b.press("button", "Put a message")
	b.fill("dialog textarea", "one too many")
	b.press("dialog button", "Put")
	b.sees("dialog [role=alert]", "MQRC_Q_FULL")
	b.press("dialog button", "Cancel")

	b.press("button[data-key=Move]", "Move")
	b.fill("dialog [name=to]", "DLQ\r")
	b.sees(".toast", "Moved 1 message to DLQ")
	b.until(`location.hash = '#/queue?name=DLQ'`)
	b.sees("td.preview", "poison")
	b.press("button[data-key=Clear]", "Clear")
	b.press("dialog button", "Clear the queue")
	b.sees(".empty", "No messages")

	b.press("#nav a", "Channels")
	b.press("td button", "Stop")
	b.press("dialog button", "Stop")
	b.sees("td", "STOPPED")
}

func visitOtherPages(b *browser) {
	for _, visit := range []struct{ page, selector, text string }{
		{"Subscriptions", "td", markup},
		{"Channels", "td", "FROM.QM2"},
		{"Audit log", "td", "DEFINE QLOCAL('" + oddQueue + "')"},
		{"Past queues", ".empty", "Choose a moment"},
		{"Overview", "td", "In sync"},
		{"Flow", "h1", "Flow"},
	} {
		b.press("#nav a", visit.page)
		b.sees("h1", visit.page)
		b.sees(visit.selector, visit.text)
	}
	b.until(`[...document.querySelectorAll('.flow .title')].map((e) => e.textContent.slice(0, 8)).sort().join() === '<script>,WORK,WORK.IN,prices/#'`)
	b.until(`typeof pwned === 'undefined' && document.scripts.length === 1 && !document.querySelector('main img')`)
}

// checkModules covers the cases that the pages above do not reach.
func checkModules(b *browser) {
	b.until(`Promise.all(['layout', 'moment', 'dom'].map((name) => import('./lib/' + name + '.js'))).then((all) => lib = Object.assign({}, ...all))`)
	b.until(`window.lib`)
	for _, check := range []struct{ script, want string }{
		// A loop, and an edge that must keep clear of the box that it passes.
		{`const [part, ...others] = lib.layOut([...'abc'].map((id) => ({id})), ['ab', 'bc', 'ac', 'ca'].map(([from, to]) => ({from, to})));
		  const middle = new Set(part.routes.flatMap(({stops}) => stops).filter(({column}) => column === 1).map(({row}) => row));
		  return [others.length, part.boxes.map(({column}) => column), part.routes.map((r) => r.backward), middle.size].join(' ')`,
			"0 0,1,2 false,false,false,true 3"},
		{`return [lib.moment(' 1200 '), lib.moment('now'), Date.parse(lib.moment('2026-03-01 03:10')) === +new Date(2026, 2, 1, 3, 10),
		    Date.parse(lib.moment('23:59:59')) <= Date.now(), Date.parse(lib.moment('2h')) <= Date.now() - 7200000].join(' ')`,
			"1200 now true true true"},
		// A row keeps the focus while others come, go and overtake it.
		{`const list = document.body.appendChild(lib.h('div'));
		  const show = (keys) => lib.patch(list, [...keys].map((key) => lib.h('button', {'data-key': key}, key)));
		  show('abc'); list.lastChild.focus(); show('cdb');
		  const seen = list.textContent + ' ' + document.activeElement.textContent;
		  list.remove();
		  return seen`, "cdb c"},
	} {
		got, err := chromedp.Run(b.tab, chromedp.Evaluate[string]("(() => {"+check.script+"})()"))
		ok(b.t, err)
		equal(b.t, check.script, got, check.want)
	}
}

// failOver kills the leader while it serves the page, which must move to another node.
func failOver(b *browser, own *localcluster.Cluster) {
	t := b.t
	old, err := own.Settle(patient(t))
	ok(t, err)
	page := "#/queue?name=" + url.QueryEscape(oddQueue)
	b.do(chromedp.Navigate(fmt.Sprintf("http://%s/console/?again%s", own.Addresses()[old], page)))
	b.sees("#bar .leader", "Leader "+own.Name(old))

	// While something is being typed the page stays, and says that it is out of date.
	b.press("button", "Put a message")
	b.expectFailure("http://" + own.Addresses()[old])
	own.Kill(old)
	b.sees("#notices", "Not updated since")
	b.sees("#notices a", "Continue on")
	b.press("dialog button", "Cancel")

	b.until(`location.host !== %s && location.hash === %s`, own.Addresses()[old], page)
	b.sees("h1", oddQueue)
	b.until(`/^Leader n\d$/.test(leader = document.querySelector('#bar .leader').innerText.trim()) && leader !== %s`, "Leader "+own.Name(old))
	b.press("#nav a", "Overview")
	b.until(`[...document.querySelectorAll('tr')].some((row) => row.innerText.startsWith(%s) && row.innerText.includes('Unreachable'))`, own.Name(old))

	// With no node to move to, the page waits for its own to return.
	for i, address := range own.Addresses() {
		b.expectFailure("http://" + address)
		own.Kill(i)
	}
	b.sees("#notices", "Not updated since")
	for i := range own.Len() {
		ok(t, own.Restart(i))
	}
	b.until(`document.getElementById('notices').innerText === ''`)
	b.sees("#bar", "3 of 3 nodes in sync")
}
