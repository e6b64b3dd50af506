package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"raftmq/client"
	"raftmq/mq"
)

// amqsbcg's exit codes.
const (
	exitBrowseConnect = 1
	exitBrowseOpen    = 2
	exitBrowseGet     = 3
	exitBrowseUsage   = 4
)

func amqsbcgCommand() *cobra.Command {
	var s sample
	cmd := &cobra.Command{
		Use:   "amqsbcg QUEUE [QMGR [PROPERTY_OPTION]]",
		Short: "Browse a queue, and print each descriptor and body",
		Long: `Browse a queue, and print each descriptor and body. Properties are listed too,
unless PROPERTY_OPTION, which is from 0 to 4, is 2.`,
		Example: "  raftmq amqsbcg ORDERS QM1",
	}
	return s.command(cmd, 1, func(ctx context.Context, extras []string) error {
		fmt.Print("\nAMQSBCG0 - starts here\n**********************\n")
		switch {
		case s.object == "":
			fmt.Println(missingQueue)
			return exitError{exitBrowseUsage}
		case len(extras) > 0 && !slices.Contains([]string{"0", "1", "2", "3", "4"}, extras[0]):
			return s.exit(exitBrowseUsage, fmt.Errorf("the property option %q is not from 0 to 4", extras[0]))
		}
		conn, err := s.connect(ctx, s.program)
		if err != nil {
			return s.browseFailed("MQCONNX", exitBrowseConnect, err)
		}
		defer conn.Close() // a browse leaves nothing to settle
		fmt.Printf(" \n MQOPEN - '%s'\n", printable(s.object))
		queue, err := conn.Open(ctx, s.object, mq.Browse)
		if err != nil {
			return s.browseFailed("MQOPEN", exitBrowseOpen, err)
		}
		return s.browse(ctx, queue, !slices.Contains(extras, "2"))
	})
}

func (s *sample) browseFailed(call string, code int, err error) error {
	fmt.Printf(" %s failed with CompCode:2, Reason:%d\n", call, int32(reasonOf(err)))
	return s.exit(code, err)
}

func (s *sample) browse(ctx context.Context, queue *client.Queue, properties bool) error {
	out := bufio.NewWriter(os.Stdout)
	number := 0
	for message, err := range queue.Browse(ctx) {
		if err != nil {
			return s.browseFailed("MQGET", exitBrowseGet, err)
		}
		if number++; number == 1 {
			fmt.Fprint(out, " \n")
		}
		fmt.Fprintf(out, " \n MQGET of message number %d, CompCode:0 Reason:0\n", number)
		writeDescriptor(out, message)
		writeHeaders(out, message)
		if properties {
			writeProperties(out, message.Properties)
		}
		writeBodyDump(out, message.Body)
		if err := out.Flush(); err != nil {
			return s.exit(exitBrowseGet, err)
		}
	}
	_, err := fmt.Print(" \n \n \n No more messages\n MQCLOSE\n MQDISC\n")
	return err
}

func writeDescriptor(w io.Writer, m *mq.Message) {
	const tenth = 100 * time.Millisecond
	expiry, persistence := int64(-1), 0
	if m.Expiry > 0 {
		expiry = int64((m.Expiry + tenth - 1) / tenth)
	}
	if m.Persistence == mq.Persistent {
		persistence = 1
	}
	line := func(format string, args ...any) { fmt.Fprintf(w, "  "+format+"\n", args...) }
	fmt.Fprint(w, "****Message descriptor****\n \n")
	line("StrucId  : 'MD  '  Version : 2")
	line("Report   : %d  MsgType : %d", m.Report, m.Type)
	line("Expiry   : %d  Feedback : %d", expiry, m.Feedback)
	line("Encoding : %d  CodedCharSetId : %d", m.Encoding, m.CodedCharSetID)
	line("Format : '%-8s'", printable(m.Format))
	line("Priority : %d  Persistence : %d", m.Priority.Level(), persistence)
	line("MsgId : X'%X'", m.MsgID[:])
	line("CorrelId : X'%X'", m.CorrelID[:])
	line("BackoutCount : %d", m.BackoutCount)
	line("ReplyToQ       : '%-48s'", printable(m.ReplyToQ))
	line("ReplyToQMgr    : '%-48s'", printable(m.ReplyToQMgr))
	line("** Identity Context")
	line("UserIdentifier : '%-12s'", printable(m.UserIdentifier))
	line("AccountingToken :")
	line(" X'%X'", m.AccountingToken[:])
	line("ApplIdentityData : '%-32s'", printable(m.ApplIdentityData))
	line("** Origin Context")
	line("PutApplType    : '%d'", m.PutApplType)
	line("PutApplName    : '%-28s'", printable(m.PutApplName))
	line("%s", putDateAndTime(m.PutTime))
	line("ApplOriginData : '%-4s'", printable(m.ApplOriginData))
	fmt.Fprint(w, " \n")
	line("GroupId : X'%X'", m.GroupID[:])
	line("MsgSeqNumber   : '%d'", m.MsgSeqNumber)
	line("Offset         : '%d'", m.Offset)
	line("MsgFlags       : '%d'", m.MsgFlags)
	line("OriginalLength : '%d'", m.OriginalLength)
}

// writeHeaders gives what IBM keeps in a property or at the start of the body.
func writeHeaders(w io.Writer, m *mq.Message) {
	line := func(format string, args ...any) { fmt.Fprintf(w, "  "+format+"\n", args...) }
	if m.Topic != "" {
		fmt.Fprint(w, " \n****Publication****\n \n")
		line("MQTopicString : '%s'", printable(m.Topic))
		line("MQIsRetained : %t", m.Retained)
	}
	if h := m.Transmission; h != nil {
		fmt.Fprint(w, " \n****Transmission header****\n \n")
		line("RemoteQName    : '%-48s'", printable(h.Queue))
		line("RemoteQMgrName : '%-48s'", printable(h.QueueManager))
		line("Hops : %d", h.Hops)
	}
	if h := m.DeadLetter; h != nil {
		fmt.Fprint(w, " \n****Dead-letter header****\n \n")
		line("Reason : %d (%s)", int32(h.Reason), h.Reason.Name())
		line("DestQName      : '%-48s'", printable(h.Queue))
		line("DestQMgrName   : '%-48s'", printable(h.QueueManager))
		line("%s", putDateAndTime(h.Time))
	}
}

func putDateAndTime(t time.Time) string {
	t = t.UTC()
	return fmt.Sprintf("PutDate  : '%s'    PutTime  : '%s%02d'", t.Format("20060102"), t.Format("150405"), t.Nanosecond()/int(10*time.Millisecond))
}

func writeProperties(w io.Writer, properties mq.Properties) {
	if len(properties) > 0 {
		fmt.Fprint(w, " \n****Message properties****\n \n")
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		value := printable(properties[name].String())
		switch held := properties[name].Any().(type) {
		case string:
			value = "'" + value + "'"
		case []byte:
			value = fmt.Sprintf("X'%X'", held)
		}
		fmt.Fprintf(w, "  %s : %s\n", printable(name), value)
	}
}

// writeBodyDump gives each row of the body in hex, and then in ASCII.
func writeBodyDump(w io.Writer, body []byte) {
	const rowBytes, groupBytes = 16, 2
	fmt.Fprintf(w, " \n****   Message      ****\n \n length - %d of %[1]d bytes\n \n", len(body))
	offset := 0
	var digits, text []byte
	for row := range slices.Chunk(body, rowBytes) {
		digits, text = digits[:0], text[:0]
		for group := range slices.Chunk(row, groupBytes) {
			digits = fmt.Appendf(digits, "%X ", group)
		}
		for _, b := range row {
			if b < ' ' || b > '~' {
				b = '.'
			}
			text = append(text, b)
		}
		fmt.Fprintf(w, "%08X:  %-50s'%-16s'\n", offset, digits, text)
		offset += rowBytes
	}
}
