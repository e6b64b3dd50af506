package compat

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// A capture has a line for each frame: who sent it, and its bytes in hex. The
// magic begins each socket.
const (
	byClient    = "client"
	byNode      = "node"
	lineFormat  = "%s %x\n"
	headerBytes = 5
)

type frame struct {
	sender  string
	typ     wire.Type
	raw     []byte
	payload []byte
}

func frameOf(sender string, raw []byte) frame {
	return frame{sender, wire.Type(raw[headerBytes-1]), raw, raw[headerBytes:]}
}

// conversations returns the frames of each socket.
func (v version) conversations(t *testing.T) (all [][]frame) {
	for _, line := range v.lines(t, captureFile) {
		var sender string
		var raw []byte
		_, err := fmt.Sscanf(line+"\n", lineFormat, &sender, &raw)
		if ok(t, err); string(raw) == wire.Magic {
			all = append(all, nil)
		} else {
			all[len(all)-1] = append(all[len(all)-1], frameOf(sender, raw))
		}
	}
	return all
}

// socket frames by itself, so that it does not change when the wire package does.
type socket struct {
	t    *testing.T
	conn net.Conn
	log  io.Writer
}

func dial(t *testing.T, address string, log io.Writer) *socket {
	conn, err := net.Dial("tcp", address)
	ok(t, err)
	t.Cleanup(func() { conn.Close() })
	ok(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	s := &socket{t, conn, log}
	s.write([]byte(wire.Magic))
	return s
}

func (s *socket) write(raw []byte) {
	fmt.Fprintf(s.log, lineFormat, byClient, raw)
	_, err := s.conn.Write(raw)
	ok(s.t, err)
}

// next passes over pongs unless one is wanted, since a busy node sends them unasked.
func (s *socket) next(want wire.Type) frame {
	s.t.Helper()
	raw := make([]byte, headerBytes)
	_, err := io.ReadFull(s.conn, raw)
	ok(s.t, err)
	raw = append(raw, make([]byte, binary.BigEndian.Uint32(raw))...)
	_, err = io.ReadFull(s.conn, raw[headerBytes:])
	ok(s.t, err)
	f := frameOf(byNode, raw)
	if f.typ == wire.TypePong && want != wire.TypePong {
		return s.next(want)
	}
	if f.typ != want {
		s.t.Fatalf("got a frame of type %d, want %d: %q", f.typ, want, f.payload)
	}
	fmt.Fprintf(s.log, lineFormat, byNode, raw)
	return f
}

// meaning decodes a frame, and returns the part of it that is the same at any time.
func (f frame) meaning(t *testing.T) string {
	t.Helper()
	decode := func(record wire.Record) { ok(t, wire.Decode(f.typ, f.payload, record)) }
	switch f.typ {
	case wire.TypeHello:
		decode(new(wire.Hello))
	case wire.TypeConnect:
		decode(new(wire.Connect))
	case wire.TypeLogin:
		decode(new(wire.Login))
	case wire.TypeCall:
		decode(new(wire.CallRequest))
	case wire.TypeRequest:
		_, err := commands.DecodeRequest(f.payload)
		ok(t, err)
	case wire.TypeGreeting:
		var greeting wire.Greeting
		decode(&greeting)
		return fmt.Sprint(greeting.Version, greeting.Node, greeting.Cluster)
	case wire.TypeFault:
		var fault wire.Fault
		decode(&fault)
		return fmt.Sprint(fault.Final, fault.Reason)
	case wire.TypeEnd:
		var end wire.End
		decode(&end)
		return fmt.Sprint(end.Failure == "", end.Reason)
	case wire.TypeReply:
		return replyMeaning(t, f.payload)
	case wire.TypeItem:
		var status struct{ Cluster string }
		ok(t, json.Unmarshal(f.payload, &status))
		return status.Cluster
	case wire.TypeBody:
		return string(f.payload)
	}
	return ""
}

func replyMeaning(t *testing.T, payload []byte) string {
	var r commands.Reply
	_, err := commands.DecodeReply(payload, &r)
	ok(t, err)
	text, err := json.Marshal([]any{r.Kind, r.Number, r.Seq, r.Applied, cmp.Or(r.Refusal, new(commands.Refusal)).Reason, r.MsgID, r.Name, r.Messages, r.Objects, r.More})
	ok(t, err)
	return string(text)
}

func TestNodeAnswersAnOldClient(t *testing.T) {
	eachVersion(t, func(t *testing.T, v version) {
		address := v.serveDamaged(t)
		awaitLeader(t, address)
		for _, conversation := range v.conversations(t) {
			s := dial(t, address, io.Discard)
			for i, f := range conversation {
				if want := f.meaning(t); f.sender == byClient {
					s.write(f.raw)
				} else if got := s.next(f.typ).meaning(t); got != want {
					t.Fatalf("frame %d:\ngot  %s\nwant %s", i+1, got, want)
				}
			}
		}
	})
}

func TestCapturesHaveEveryFrame(t *testing.T) {
	t.Parallel()
	seen := map[uint64]bool{}
	for _, v := range versions(t) {
		for _, f := range slices.Concat(v.conversations(t)...) {
			seen[uint64(f.typ)] = true
		}
	}
	for name, number := range numbered(t, "../internal/wire/frame.go", "Type") {
		if !seen[number] {
			t.Errorf("no version's capture has a frame of %s", name)
		}
	}
}

// numbered returns the constants of a type that a source file declares.
func numbered(t *testing.T, file, typeName string) map[string]uint64 {
	constants := map[string]uint64{}
	for _, match := range regexp.MustCompile(`(?m)^\t(\w+) +`+typeName+` = (\d+)`).FindAllStringSubmatch(string(read(t, file)), -1) {
		number, err := strconv.ParseUint(match[2], 10, 64)
		ok(t, err)
		constants[match[1]] = number
	}
	if len(constants) == 0 {
		t.Fatalf("%s declares no %s", file, typeName)
	}
	return constants
}

func (s *socket) send(record wire.Record) {
	var raw bytes.Buffer
	ok(s.t, wire.NewWriter(&raw).Send(record))
	s.write(raw.Bytes())
}

func (s *socket) sendEmpty(typ wire.Type) { s.write([]byte{0, 0, 0, 0, byte(typ)}) }

// capture holds conversations in which each side waits for the other, so that they can be repeated.
func capture(t *testing.T, address string) []byte {
	var log bytes.Buffer
	awaitLeader(t, address)
	greeted := func() *socket {
		s := dial(t, address, &log)
		s.send(&wire.Hello{Version: wire.Version})
		s.next(wire.TypeGreeting)
		return s
	}
	login := wire.Login{User: userName, Password: password}

	s := greeted()
	s.send(&wire.Connect{Secret: [32]byte{1}, QMgr: "QM1", App: "captured", Lease: commands.MaxLease, Login: login})
	s.next(wire.TypeReply)
	var seq uint64
	const reply, body = wire.TypeReply, wire.TypeBody
	ask := func(cmd commands.Command, data string, answers ...wire.Type) uint64 {
		if !commands.IsRead(cmd) {
			seq++
		}
		s.write(wire.AppendRequest(nil, &commands.Envelope{Seq: seq, Command: cmd, Body: []byte(data)}, 0))
		for _, typ := range answers {
			s.next(typ)
		}
		return seq
	}
	ask(&commands.MQSC{Text: "DEFINE QLOCAL(NEW) MAXDEPTH(7)"}, "", reply)
	ask(&commands.MQSC{Text: "DISPLAY QLOCAL(NEW) MAXDEPTH"}, "", reply)
	ask(&commands.ChangeUser{UserChange: commands.UserChange{Name: "newcomer", NoPassword: true}}, "", reply)
	ask(&commands.Open{Name: "MISSING", Options: mq.Output}, "", reply)
	ask(&commands.Put{Queue: "NEW", UOW: 1, Message: kept[0]}, "hello", reply)
	queue := ask(&commands.Open{Name: keptQueue, Options: mq.InputShared | mq.Browse}, "", reply)
	ask(&commands.Browse{Handle: queue, Limit: 2}, "", reply, body, body, body)
	ask(&commands.Get{Handle: queue, UOW: 1}, "", reply, body)
	ask(&commands.Commit{UOW: 1}, "", reply)
	ask(&commands.Consume{Handle: queue, Messages: 1, Bytes: 1 << 20, Idle: commands.Forever}, "", reply, reply, body, body)
	ask(&commands.Browse{Handle: ask(&commands.Open{Name: damagedQueue, Options: mq.Browse}, "", reply)}, "", reply, wire.TypeDamaged)
	s.sendEmpty(wire.TypePing)
	s.next(wire.TypePong)
	ask(&commands.Disconnect{}, "", reply)

	s = greeted()
	s.send(&wire.Connect{Secret: [32]byte{2}, App: "relayed", Login: login})
	s.next(wire.TypeReply)
	s.sendEmpty(wire.TypeHangUp)

	s = greeted()
	s.send(&login)
	s.send(&wire.CallRequest{Name: wire.CallStatus, Args: "null"})
	s.next(wire.TypeItem)
	s.next(wire.TypeEnd)

	s = dial(t, address, &log)
	s.send(&wire.Hello{Version: 1 << 30})
	s.next(wire.TypeFault)
	return log.Bytes()
}

// awaitLeader does the waiting that a real client would.
func awaitLeader(t *testing.T, address string) {
	conn, err := client.Connect(t.Context(), address, client.WithUser(userName), client.WithPassword(password))
	ok(t, err)
	ok(t, conn.Close())
}
