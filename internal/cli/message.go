package cli

import (
	"bytes"
	"os"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"raftmq/mq"
)

// messageStyle is a way to write out a message.
type messageStyle int

const (
	styleLine     messageStyle = iota // the body and a newline
	styleTerminal                     // the same, with control characters escaped
	styleRaw                          // the body alone
	styleJSON
)

// messageOutput is the flags that choose a style.
type messageOutput struct {
	json, raw bool
}

func (o *messageOutput) registerOutput(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.json, "json", false, "print a JSON object a line, with the descriptor and properties")
	cmd.Flags().BoolVar(&o.raw, "raw", false, "print the bodies untouched, with no newline after them")
	cmd.MarkFlagsMutuallyExclusive("json", "raw")
}

func (o *messageOutput) style() messageStyle {
	switch {
	case o.json:
		return styleJSON
	case o.raw:
		return styleRaw
	case term.IsTerminal(int(os.Stdout.Fd())):
		return styleTerminal
	}
	return styleLine
}

// messageJSON has either Body, when the body is UTF-8, or BodyBase64.
type messageJSON struct {
	Body         *string           `json:"body,omitempty"`
	BodyBase64   []byte            `json:"body_base64,omitempty"`
	MsgID        mq.ID             `json:"msg_id"`
	CorrelID     mq.ID             `json:"correl_id"`
	Priority     int               `json:"priority"`
	Persistent   bool              `json:"persistent"`
	Expires      *time.Time        `json:"expires"`
	BackoutCount int               `json:"backout_count"`
	Properties   mq.Properties     `json:"properties"`
	Format       string            `json:"format"`
	ReplyTo      string            `json:"reply_to"`
	ReplyToQMgr  string            `json:"reply_to_qmgr"`
	User         string            `json:"user"`
	Application  string            `json:"application"`
	PutTime      time.Time         `json:"put_time"`
	Topic        string            `json:"topic"`
	Retained     bool              `json:"retained"`
	DeadLetter   *deadLetterJSON   `json:"dead_letter"`
	Transmission *transmissionJSON `json:"transmission"`
}

type transmissionJSON struct {
	Queue    string `json:"queue"`
	QMgr     string `json:"qmgr"`
	Hops     int    `json:"hops"`
	Streamed bool   `json:"streamed"`
}

type deadLetterJSON struct {
	Reason     int32     `json:"reason"`
	ReasonName string    `json:"reason_name"`
	Queue      string    `json:"queue"`
	QMgr       string    `json:"qmgr"`
	Time       time.Time `json:"time"`
}

// print writes one message to stdout.
func (s messageStyle) print(m *mq.Message) error {
	var text bytes.Buffer
	if err := s.write(&text, m); err != nil {
		return err
	}
	_, err := text.WriteTo(os.Stdout)
	return err
}

func (s messageStyle) write(out *bytes.Buffer, m *mq.Message) error {
	switch s {
	case styleJSON:
		return jsonLines(out).Encode(jsonOf(m))
	case styleTerminal:
		out.WriteString(printable(string(m.Body)))
	default:
		out.Write(m.Body)
	}
	if s != styleRaw {
		out.WriteByte('\n')
	}
	return nil
}

func jsonOf(m *mq.Message) messageJSON {
	j := messageJSON{
		MsgID: m.MsgID, CorrelID: m.CorrelID,
		Priority: m.Priority.Level(), Persistent: m.Persistence == mq.Persistent,
		BackoutCount: m.BackoutCount, Properties: m.Properties, Format: m.Format,
		ReplyTo: m.ReplyToQ, ReplyToQMgr: m.ReplyToQMgr,
		User: m.UserIdentifier, Application: m.PutApplName, PutTime: m.PutTime.UTC(),
		Topic: m.Topic, Retained: m.Retained,
	}
	if h := m.DeadLetter; h != nil {
		j.DeadLetter = &deadLetterJSON{int32(h.Reason), h.Reason.Name(), h.Queue, h.QueueManager, h.Time.UTC()}
	}
	if h := m.Transmission; h != nil {
		j.Transmission = &transmissionJSON{h.Queue, h.QueueManager, h.Hops, h.Streamed}
	}
	if utf8.Valid(m.Body) {
		j.Body = new(string(m.Body))
	} else {
		j.BodyBase64 = m.Body
	}
	if !m.Expires.IsZero() {
		j.Expires = new(m.Expires.UTC())
	}
	if j.Properties == nil {
		j.Properties = mq.Properties{}
	}
	return j
}
