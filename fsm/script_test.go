package fsm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// TestScripts runs testdata/*.txt. A line is
//
//	[far] [connection:] step [-> expected]
//
// where a step is an MQSC command in capitals, or a verb of script.run with its
// words and key=value options. With no arrow a step must answer "ok". A refusal
// is its reason code, which may be followed by part of its sentence. "===" starts
// afresh, and "far" runs a line on a second log.
// Every entry is also applied to a machine restored from a checkpoint.
func TestScripts(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s := newScript(t)
			for n, line := range strings.Split(string(text), "\n") {
				if line = strings.TrimSpace(line); strings.HasPrefix(line, "===") {
					s = newScript(t)
				} else if line != "" && !strings.HasPrefix(line, "#") {
					s.check(fmt.Sprintf("%s:%d", file, n+1), line)
				}
			}
		})
	}
}

var variable = regexp.MustCompile(`\$\w+`)

type script struct {
	*rig
	clients map[string]*scriptClient
	ids     map[string]mq.ID  // of the message with that body
	names   map[string]string // of the queues that handles were opened on
	events  []Event
	refusal *commands.Refusal // the last that was shown

	far       *script                // the other log
	lateBatch func() *commands.Reply // sends the last mover's batch, perhaps again
}

type scriptClient struct {
	id        commands.ConnID
	user      string
	connect   commands.Connect
	seq       uint64
	received  uint64
	handles   map[string]uint64
	waiter    uint64            // the last get or consumer
	delivered map[string]uint64 // by body
	inbox     []commands.Reply  // what no step has shown yet
}

// phrase is a line's words and options.
type phrase struct {
	words   []string
	options map[string]string
}

func newScript(t failer, qmgrs ...string) *script {
	return &script{rig: newRig(t, qmgrs...), clients: map[string]*scriptClient{}, ids: map[string]mq.ID{}, names: map[string]string{}}
}

func (s *script) check(place, line string) {
	if rest, ok := strings.CutPrefix(line, "far "); ok {
		s.other().check(place, rest)
		return
	}
	line = variable.ReplaceAllStringFunc(line, func(name string) string { return cmp.Or(s.names[name[1:]], name) })
	line, want, hasWant := strings.Cut(line, " -> ")
	if want = strings.TrimSpace(want); !hasWant {
		want = "ok"
	}
	name := "a"
	if first, rest, _ := strings.Cut(line, " "); strings.HasSuffix(first, ":") {
		name, line = strings.TrimSuffix(first, ":"), rest
	}
	s.refusal = nil
	got := s.run(s.client(name), strings.TrimSpace(line))
	if code, words, _ := strings.Cut(want, " "); s.refusal != nil && got == code {
		sentence := s.refusal.Sentence()
		if strings.Contains(sentence, words) && strings.Contains(sentence, " ") && !strings.Contains(sentence, "{") {
			return
		}
		got += " " + sentence
	}
	if got != want {
		s.t.Fatalf("%s: %s\n got: %s\nwant: %s", place, line, got, want)
	}
}

// client connects on first use; "name@QM2" chooses the queue manager.
func (s *script) client(name string) *scriptClient {
	if s.clients[name] == nil {
		user, qmgr, _ := strings.Cut(name, "@")
		hash := commands.HashSecret([]byte(name))
		c := &scriptClient{
			id: commands.ConnIDOf(hash), connect: commands.Connect{SecretHash: hash, User: user, App: "script", QMgr: qmgr, Login: s.usualLogin(user)},
			user:    user,
			handles: map[string]uint64{}, delivered: map[string]uint64{},
		}
		s.clients[name], s.names[name] = c, c.id.String()
		s.submit(commands.Envelope{Conn: c.id, Command: &c.connect})
		c.inbox, c.connect.Resume = nil, true
	}
	return s.clients[name]
}

func (s *script) submit(e commands.Envelope) {
	effects := s.applyTwice(e)
	s.events = append(s.events, effects.Events...)
	for _, reply := range effects.Replies {
		for _, c := range s.clients {
			if c.id == reply.Conn {
				c.inbox, c.received = append(c.inbox, reply), max(c.received, reply.Number)
				if reply.Number != 0 && len(reply.Messages) > 0 {
					c.delivered[string(s.body(&reply.Messages[0]))] = reply.Number
				}
			}
		}
	}
}

// call sends a command, and returns its answer, or nil if there is none yet.
func (s *script) call(c *scriptClient, cmd commands.Command, body string) *commands.Reply {
	e, kind := commands.Envelope{Conn: c.id, Command: cmd, Body: []byte(body)}, commands.ReadAnswer
	if !commands.IsRead(cmd) {
		c.seq++
		e.Seq, e.Confirm, kind = c.seq, c.received, commands.Answer
	}
	s.submit(e)
	for i, reply := range c.inbox {
		if reply.Seq == e.Seq && (reply.Kind == kind || reply.Kind == commands.Goodbye) {
			c.inbox = append(c.inbox[:i], c.inbox[i+1:]...)
			return &reply
		}
	}
	return nil
}

func (s *script) run(c *scriptClient, line string) string {
	if line[0] >= 'A' && line[0] <= 'Z' {
		cmd, refused := mqsc.Parse(line)
		if refused != nil {
			return s.show(&commands.Reply{Refusal: refused}, phrase{})
		}
		return s.show(s.call(c, cmd, ""), phrase{})
	}
	verb, rest, _ := strings.Cut(line, " ")
	st := parseStep(rest)
	switch verb {
	case "open":
		return s.show(s.open(c, st), st)
	case "close":
		return s.close(c, st)
	case "subscribe":
		return s.subscribe(c, st)
	case "pump":
		return s.pump(c, st)
	case "late-batch":
		return s.show(s.lateBatch(), st)
	case "movers":
		var names []string
		for _, sender := range s.m.Senders() {
			names = append(names, sender.QMgr+":"+sender.Channel+":"+sender.Addresses)
		}
		return cmp.Or(strings.Join(names, " "), "nothing")
	case "pinged":
		return s.show(s.call(c, &commands.Pinged{Channel: st.words[0], Problem: commands.Problem{Reason: mq.Reason(st.number("reason")), Text: "nobody answers"}}, ""), st)
	case "create-qmgr":
		return s.show(s.call(c, &commands.CreateQueueManager{Name: st.words[0]}, ""), st)
	case "delete-qmgr":
		return s.show(s.call(c, &commands.DeleteQueueManager{Name: st.words[0], Force: st.has("force")}, ""), st)
	case "peek":
		return s.show(new(s.m.Peek(st.options["qmgr"], st.words[0], &commands.Browse{})), st)
	case "move":
		return s.move(c, st)
	case "put", "publish":
		return s.put(c, verb == "publish", st)
	case "get", "browse", "consume", "inquire":
		return s.read(c, verb, st)
	case "credit":
		then := map[string]commands.CreditUse{"drain": commands.Drain, "revoke": commands.Revoke}[st.options["then"]]
		s.call(c, &commands.Credit{Consumer: c.waiter, Messages: number(st.words[0]), Bytes: int64(st.number("bytes")), Then: then}, "")
		return s.inbox(c, st)
	case "ack", "fail", "release", "reject":
		as := map[string]commands.Settlement{"fail": commands.Fail, "release": commands.Release, "reject": commands.Reject}[verb]
		settle := &commands.Settle{As: as, UOW: st.uow(), NotHere: st.options["for"] == "others"}
		for _, body := range st.words {
			settle.Deliveries = append(settle.Deliveries, c.delivered[body])
		}
		return s.show(s.call(c, settle, ""), st)
	case "cancel":
		return s.show(s.call(c, &commands.Cancel{Seq: c.waiter, Seen: c.delivered[st.options["seen"]]}, ""), st)
	case "commit":
		return s.show(s.call(c, &commands.Commit{UOW: st.uow(), Key: st.options["key"]}, ""), st)
	case "backout":
		return s.show(s.call(c, &commands.Backout{UOW: st.uow()}, ""), st)
	case "inbox":
		return s.inbox(c, st)
	case "events":
		return s.showEvents()
	}
	return s.runFault(c, verb, st)
}

// runFault has the steps that are about time, connections and users.
func (s *script) runFault(c *scriptClient, verb string, st phrase) string {
	switch verb {
	case "advance":
		s.clock += int64(duration(st.words[0]))
		s.submit(commands.Envelope{Command: &commands.Tick{}})
	case "restart":
		s.submit(commands.Envelope{Command: &commands.Restarted{}})
	case "due":
		if due, ok := s.m.Due(); ok {
			return time.Duration(due - s.clock).String()
		}
		return "never"
	case "confirm":
		s.call(c, &commands.Confirm{}, "")
	case "disconnect":
		return s.show(s.call(c, &commands.Disconnect{}, ""), st)
	case "lease-ends":
		s.submit(commands.Envelope{Conn: c.id, Command: &commands.EndLease{Epoch: uint64(cmp.Or(st.number("epoch"), 1))}})
	case "reconnect":
		connect := c.connect
		connect.Received = c.received - uint64(st.number("lost"))
		connect.SecretHash[0] += byte(st.number("forged"))
		s.submit(commands.Envelope{Conn: c.id, Command: &connect})
		return s.inbox(c, st)
	case "login":
		return s.login(c, st)
	case "resume":
		return s.resume(c, st)
	case "user":
		return s.changeUser(c, st)
	case "permit":
		return s.permit(c, st)
	case "renumber":
		c.seq += uint64(number(st.words[0]))
	default:
		s.t.Fatalf("unknown step %q", verb)
	}
	return "ok"
}

func (s *script) open(c *scriptClient, st phrase) *commands.Reply {
	open := &commands.Open{Name: st.words[0], DynamicName: st.options["name"], QMgr: st.options["qmgr"]}
	if st.has("topic") {
		open.Name, open.Topic = "", st.topic()
	}
	for _, word := range st.words[1:] {
		open.Options |= map[string]mq.OpenOptions{
			"input": mq.Input, "shared": mq.InputShared, "exclusive": mq.InputExclusive, "browse": mq.Browse,
			"output": mq.Output, "inquire": mq.Inquire, "stop": mq.StopAtRefusal,
		}[word]
	}
	reply := s.call(c, open, "")
	if reply.Refusal == nil {
		s.opened(c, cmp.Or(st.options["as"], st.words[0]), reply.Name)
	}
	return reply
}

// opened names the last handle. $NAME in later lines is its queue's real name.
func (s *script) opened(c *scriptClient, as, name string) {
	c.handles[as], s.names[as] = c.seq, name
}

func (s *script) close(c *scriptClient, st phrase) string {
	cmd := &commands.Close{Handle: c.handles[st.words[0]]}
	for _, word := range st.words[1:] {
		cmd.Options |= map[string]commands.CloseOptions{"delete": commands.CloseDelete, "purge": commands.ClosePurge, "remove": commands.CloseRemove}[word]
	}
	reply := s.call(c, cmd, "")
	if reply.Refusal == nil {
		delete(c.handles, st.words[0])
	}
	return s.show(reply, st)
}

// subscribe opens the handle S, unless as= names another. "-" is no topic string.
func (s *script) subscribe(c *scriptClient, st phrase) string {
	cmd := &commands.Subscribe{
		Topic: st.topic(), Name: st.options["name"], ClientID: st.options["client"], Selector: st.options["selector"],
		Destination: st.options["dest"], Expiry: duration(st.options["expiry"]),
		Durable: st.has("durable"), Shared: st.has("shared"), NewOnly: st.has("newonly"), CharWildcards: st.has("char"),
		Mode: map[string]commands.SubscribeMode{"create": commands.CreateOnly, "resume": commands.ResumeOnly}[st.options["mode"]],
	}
	reply := s.call(c, cmd, "")
	if reply.Refusal == nil {
		s.opened(c, cmp.Or(st.options["as"], "S"), reply.Name)
	}
	return s.show(reply, st)
}

// move goes on batch by batch, and gives the count.
func (s *script) move(c *scriptClient, st phrase) string {
	cmd, total := &commands.Move{From: st.words[0], To: st.options["to"], Match: s.match(st), Limit: st.number("batch")}, 0
	for {
		reply := s.call(c, cmd, "")
		if total += reply.Count; reply.Refusal != nil {
			return s.show(reply, st)
		} else if !reply.More {
			return strconv.Itoa(total)
		}
		cmd.After, cmd.Horizon = reply.Cursor, reply.Horizon
	}
}

// put uses the handle of that name, or else puts one. "a+b" goes as two chunks.
func (s *script) put(c *scriptClient, publish bool, st phrase) string {
	parts := strings.Split(st.words[1], "+")
	if size := st.number("size"); size > 0 {
		parts = []string{strings.Repeat(st.words[1], size)}
	}
	put := &commands.Put{Handle: c.handles[st.words[0]], UOW: st.uow(), Chunks: len(parts) - 1, Message: s.message(st)}
	if put.Retain, put.Key = st.has("retain"), st.options["key"]; publish {
		put.Topic = st.topic()
	} else if put.Handle == 0 {
		put.Queue, put.QMgr = st.words[0], st.options["qmgr"]
	}
	for _, chunk := range parts[:put.Chunks] {
		s.call(c, &commands.Chunk{}, chunk)
	}
	reply := s.call(c, put, parts[put.Chunks])
	if reply != nil {
		s.ids[st.words[1]] = reply.MsgID
	}
	return s.show(reply, st)
}

func (s *script) message(st phrase) mq.Message {
	match := s.match(st)
	msg := mq.Message{
		MsgID: match.MsgID, CorrelID: match.CorrelID, Expiry: duration(st.options["expiry"]),
		Report: int32(st.number("report")), ReplyToQ: st.options["replyto"],
		Persistence: map[string]mq.Persistence{"yes": mq.Persistent, "no": mq.NotPersistent}[st.options["persistent"]],
	}
	if _, ok := st.options["priority"]; ok {
		msg.Priority = mq.PriorityOf(st.number("priority"))
	}
	for key, value := range st.options {
		if name, ok := strings.CutPrefix(key, "."); ok {
			if msg.Properties == nil {
				msg.Properties = mq.Properties{}
			}
			msg.Properties[name] = mq.ValueOf(value)
			if n, err := strconv.Atoi(value); err == nil {
				msg.Properties[name] = mq.ValueOf(n)
			}
		}
	}
	return msg
}

// match reads msgid= and correl=, and idof=BODY for the id that a put returned.
func (s *script) match(st phrase) commands.Match {
	match := commands.Match{MsgID: s.ids[st.options["idof"]], Selector: st.options["selector"]}
	copy(match.MsgID[:], st.options["msgid"])
	copy(match.CorrelID[:], st.options["correl"])
	return match
}

// read uses the handle of that name. Failing that it opens the queue, and
// closes it again unless something is left waiting.
func (s *script) read(c *scriptClient, verb string, st phrase) string {
	name := st.words[0]
	_, wasOpen := c.handles[name]
	if !wasOpen {
		option := cmp.Or(map[string]string{"get": "input", "consume": "input"}[verb], verb)
		if reply := s.open(c, phrase{[]string{name, option}, st.options}); reply.Refusal != nil {
			return s.show(reply, st)
		}
	}
	var reply *commands.Reply
	switch handle := c.handles[name]; verb {
	case "get":
		c.waiter = c.seq + 1
		reply = s.call(c, &commands.Get{Handle: handle, UOW: st.uow(), Match: s.match(st), Wait: duration(st.options["wait"])}, "")
	case "browse":
		reply = s.call(c, &commands.Browse{Handle: handle, Match: s.match(st)}, "")
	case "inquire":
		reply = s.call(c, &commands.Inquire{Handle: handle}, "")
	case "consume":
		c.waiter = c.seq + 1
		reply = s.call(c, &commands.Consume{
			Handle: handle, Match: s.match(st), Messages: st.number("credit"),
			Bytes: int64(cmp.Or(st.number("bytes"), 1<<20)), Idle: duration(cmp.Or(st.options["idle"], "forever")),
		}, "")
		if reply.Refusal == nil {
			return s.inbox(c, st)
		}
	}
	if !wasOpen && reply != nil {
		s.run(c, "close "+name)
	}
	if verb == "browse" && reply.Refusal == nil && len(reply.Messages) == 0 {
		return "nothing"
	}
	return s.show(reply, st)
}

func (s *script) inbox(c *scriptClient, st phrase) string {
	var shown []string
	for i := range c.inbox {
		shown = append(shown, s.show(&c.inbox[i], st))
	}
	c.inbox = nil
	return cmp.Or(strings.Join(shown, " "), "nothing")
}

func (s *script) show(reply *commands.Reply, st phrase) string {
	if reply == nil {
		return "no answer"
	}
	if reply.Refusal != nil {
		s.refusal = reply.Refusal
		return strconv.Itoa(int(reply.Refusal.Reason))
	}
	var shown []string
	if reply.Duplicate {
		return "duplicate"
	}
	if reply.Kind == commands.Drained {
		return "drained"
	}
	for i := range reply.Messages {
		shown = append(shown, s.showMessage(&reply.Messages[i], st.options["show"]))
	}
	for _, o := range reply.Objects {
		for _, a := range o.Attributes {
			if only := st.options["show"]; a.Keyword == only || only == "" && !unpredictable(o, a) {
				shown = append(shown, fmt.Sprintf("%s(%s)", a.Keyword, a.Value))
			}
		}
	}
	return cmp.Or(strings.Join(shown, " "), "ok")
}

// unpredictable leaves out what a script cannot or need not spell.
func unpredictable(o mq.Object, a mq.Attribute) bool {
	return a.Keyword == "TYPE" || a.Keyword == "SUBID" || a.Keyword == "CONN" && o.Get("TYPE") != "CONN"
}

// showMessage gives the body, then each field that show= lists, after a colon.
// A BackoutCount is always shown, as that many exclamation marks.
func (s *script) showMessage(stored *commands.Stored, fields string) string {
	msg, body := &stored.Message, string(s.body(stored))
	if msg.Body != nil && fields == "reason" {
		var n noticeBody
		if err := json.Unmarshal(msg.Body, &n); err != nil {
			s.t.Fatalf("%s: %v", msg.Body, err)
		}
		return fmt.Sprintf("%d:%s", n.Reason.Value, n.Data.Queue+n.Data.ObjectName)
	}
	text := body + strings.Repeat("!", msg.BackoutCount)
	for field := range strings.FieldsFuncSeq(fields, func(r rune) bool { return r == ',' }) {
		text += ":" + map[string]string{
			"priority":   strconv.Itoa(msg.Priority.Level()),
			"persistent": strconv.FormatBool(msg.Persistence == mq.Persistent),
			"expiry":     msg.Expiry.String(),
			"report":     strconv.Itoa(int(msg.Report)),
			"user":       msg.UserIdentifier,
			"replyto":    msg.ReplyToQ + "@" + msg.ReplyToQMgr,
			"correl":     strings.TrimRight(string(msg.CorrelID[:]), "\x00"),
			"idprefix":   strings.ReplaceAll(string(msg.MsgID[:16]), " ", "_"),
			"sameid":     strconv.FormatBool(msg.MsgID == s.ids[body]),
			"bound":      fmt.Sprint(*cmp.Or(msg.Transmission, new(mq.Transmission))),
			"topic":      msg.Topic,
			"retained":   strconv.FormatBool(msg.Retained),
			"dead":       deadLetter(msg.DeadLetter),
			"properties": fmt.Sprint(msg.Properties),
		}[field]
	}
	return text
}

func deadLetter(h *mq.DeadLetter) string {
	if h == nil {
		return "none"
	}
	return fmt.Sprintf("%d@%s", h.Reason, h.Queue)
}

func (s *script) showEvents() string {
	var shown []string
	for _, e := range s.events {
		text := e.Kind.String() + ":" + e.Queue + e.Topic
		if e.Refusal != nil {
			text += ":" + strconv.Itoa(int(e.Refusal.Reason))
		}
		shown = append(shown, text)
	}
	s.events = nil
	return cmp.Or(strings.Join(shown, " "), "nothing")
}

// parseStep splits at blanks, except between double quotes.
func parseStep(text string) phrase {
	st, quoted := phrase{options: map[string]string{}}, false
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == ' ' && !quoted
	}) {
		if key, value, ok := strings.Cut(word, "="); ok {
			st.options[key] = strings.Trim(value, `"`)
		} else {
			st.words = append(st.words, word)
		}
	}
	return st
}

func (st phrase) has(word string) bool { return slices.Contains(st.words[1:], word) }

func (st phrase) topic() commands.Topic {
	return commands.Topic{Object: st.options["object"], String: strings.TrimPrefix(st.words[0], "-")}
}

func (st phrase) number(key string) int { return number(cmp.Or(st.options[key], "0")) }
func (st phrase) uow() uint64           { return uint64(st.number("uow")) }

func number(text string) int { return int(must(strconv.ParseInt(text, 0, 64))) }

func duration(text string) time.Duration {
	if text == "forever" {
		return commands.Forever
	}
	return must(time.ParseDuration(cmp.Or(text, "0s")))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
