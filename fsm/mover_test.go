package fsm

import (
	"cmp"
	"fmt"

	"raftmq/commands"
)

// pump is a mover from start to finish, by the protocol in package commands. It
// answers with what it moved, as one batch. lose=batch and lose=answer make it die
// with that lost, and to=here aims it at this log, not the other.
func (s *script) pump(c *scriptClient, st phrase) string {
	there := s.other()
	if st.options["to"] == "here" {
		there = s
	}
	remote, name := there.client("mover"), st.words[0]
	opened := s.call(c, &commands.OpenSender{Channel: name}, "")
	if opened.Refusal != nil {
		return s.show(opened, st)
	}
	sender, handle := s.sender(c, name), c.seq
	admitted := there.call(remote, &commands.OpenReceiver{
		Channel: name, From: sender.QMgr, Partner: sender.Partner, Cluster: sender.Cluster,
		State: *opened.Channel, MaxMessageBytes: sender.MaxMessageBytes,
	}, "")
	if r := admitted.Refusal; r != nil {
		problem := commands.Problem{Reason: r.Reason, Text: r.Sentence()}
		s.call(c, &commands.Report{Handle: handle, Status: commands.ChannelRetrying, Problem: problem}, "")
		return s.show(admitted, st)
	}
	intake, arrived := remote.seq, admitted.Channel.Confirmed
	report := &commands.Report{Handle: handle, Arrived: arrived, Rewind: true, Status: commands.ChannelRunning, Partner: admitted.Name}
	s.call(c, report, "")
	for ask, more := (&commands.Adverts{Handle: handle}), sender.Cluster != ""; more; {
		page := s.call(c, ask, "")
		if learnt := there.call(remote, &commands.Learn{Handle: intake, Advert: *page.Advert}, ""); learnt.Refusal != nil {
			return s.show(learnt, st)
		}
		ask.After, more = page.Next, page.More
	}

	c.inbox = nil
	s.call(c, &commands.Consume{Handle: handle, Messages: 100, Bytes: 1 << 20}, "")
	batch := c.inbox[:len(c.inbox)-1] // the last says that the queue is empty
	c.inbox = batch
	moved := s.inbox(c, st)
	s.lateBatch = func() *commands.Reply { return s.transfer(there, intake, arrived, batch, st) }
	if st.options["lose"] == "batch" {
		return moved
	}
	if answer := s.lateBatch(); answer != nil && answer.Refusal != nil {
		s.call(c, report, "")
		if s.refusal = answer.Refusal; answer.Channel.RetryAfter > 0 {
			return fmt.Sprintf("retry %d at place %d after %v", answer.Refusal.Reason, answer.Count, answer.Channel.RetryAfter)
		}
		return s.show(answer, st)
	}
	if report.Arrived, report.Batches = arrived+uint64(len(batch)), 1; st.options["lose"] != "answer" {
		s.call(c, report, "")
	}
	return moved
}

func (s *script) transfer(there *script, handle, after uint64, batch []commands.Reply, st phrase) (answer *commands.Reply) {
	for i := range batch {
		stored := &batch[i].Messages[0]
		msg := stored.Message
		msg.Body = nil
		answer = there.call(there.client("mover"), &commands.Transfer{
			Handle: handle, Number: after + uint64(i) + 1, Last: i == len(batch)-1, Attempt: st.number("attempt"), Message: msg,
		}, string(s.body(stored)))
	}
	return answer
}

func (s *script) sender(c *scriptClient, name string) Sender {
	for _, sender := range s.m.Senders() {
		if sender.Channel == name && sender.QMgr == cmp.Or(c.connect.QMgr, s.m.qmgrs[0].name) {
			return sender
		}
	}
	s.t.Fatalf("no mover is wanted for %s", name)
	return Sender{}
}

// other returns a second log, with the queue managers FAR and FAR2.
func (s *script) other() *script {
	if s.far == nil {
		s.far = newScript(s.t, "FAR", "FAR2")
		s.far.far, s.far.ids, s.far.names = s, s.ids, s.names
	}
	return s.far
}
