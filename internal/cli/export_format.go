package cli

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"raftmq/commands"
	"raftmq/internal/forms"
	"raftmq/mq"
)

const (
	exportVersion = 1
	// maxTextBody is the longest body that is written as text, which JSON's escapes
	// can make six times as long.
	maxTextBody = 1 << 20
	// maxExportLine holds the longest body in base64, and the rest of its message.
	maxExportLine = mq.MaxMessageBytes/3*4 + 1<<20
)

// exportHeading is a file's first line, and exportEnd its last.
type exportHeading struct {
	Version int    `json:"raftmq_export"`
	Queue   string `json:"queue"`
	QMgr    string `json:"qmgr"`
}

type exportEnd struct {
	Messages *int `json:"end"`
}

// exportedMessage loses nothing of a message, unlike forms.Message, which is for
// reading. It has either Body or BodyBase64.
type exportedMessage struct {
	Body             *string             `json:"body,omitzero"`
	BodyBase64       []byte              `json:"body_base64,omitzero"`
	MsgID            mq.ID               `json:"msg_id,omitzero"`
	CorrelID         mq.ID               `json:"correl_id,omitzero"`
	Type             mq.MessageType      `json:"type,omitzero"`
	Format           exactText           `json:"format,omitzero"`
	Priority         *int                `json:"priority"`
	Persistent       *bool               `json:"persistent"`
	Expiry           string              `json:"expiry,omitzero"`
	ReplyTo          exactText           `json:"reply_to,omitzero"`
	ReplyToQMgr      exactText           `json:"reply_to_qmgr,omitzero"`
	Report           int32               `json:"report,omitzero"`
	Feedback         int32               `json:"feedback,omitzero"`
	Encoding         int32               `json:"encoding,omitzero"`
	CCSID            int32               `json:"ccsid,omitzero"`
	GroupID          mq.ID               `json:"group_id,omitzero"`
	SeqNumber        int32               `json:"seq_number,omitzero"`
	Offset           int32               `json:"offset,omitzero"`
	Flags            int32               `json:"flags,omitzero"`
	OriginalLength   int32               `json:"original_length,omitzero"`
	AccountingToken  accountingToken     `json:"accounting_token,omitzero"`
	ApplIdentityData exactText           `json:"appl_identity_data,omitzero"`
	ApplOriginData   exactText           `json:"appl_origin_data,omitzero"`
	Properties       []exportedProperty  `json:"properties,omitzero"`
	User             exactText           `json:"user,omitzero"`
	Application      exactText           `json:"application,omitzero"`
	PutTime          time.Time           `json:"put_time,omitzero"`
	Topic            exactText           `json:"topic,omitzero"`
	Retained         bool                `json:"retained,omitzero"`
	DeadLetter       *forms.DeadLetter   `json:"dead_letter,omitzero"`
	BackoutCount     int                 `json:"backout_count,omitzero"`
	Transmission     *forms.Transmission `json:"transmission,omitzero"`
}

// exactText is a JSON string, or base64 in an object if it is not UTF-8.
type exactText string

type base64Text struct {
	Bytes []byte `json:"base64"`
}

func (t exactText) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(base64Text{[]byte(t)})
}

func (t *exactText) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return json.Unmarshal(text, (*string)(t))
	}
	var encoded base64Text
	err := decodeStrictly(text, &encoded)
	*t = exactText(encoded.Bytes)
	return err
}

type accountingToken [32]byte

func (a accountingToken) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, a[:]), nil }

func (a *accountingToken) UnmarshalText(text []byte) error {
	if len(text) != 2*len(a) {
		return fmt.Errorf("accounting_token must have %d hex digits", 2*len(a))
	}
	_, err := hex.Decode(a[:], text)
	return err
}

type exportedProperty struct {
	Name  exactText `json:"name"`
	Type  string    `json:"type"`
	Value exactText `json:"value"`
}

// nanPrefix comes before the bits of a NaN, in hex, since there are many.
const nanPrefix = "NaN:"

func exportProperty(name string, value mq.Value) exportedProperty {
	text := value.String()
	switch held := value.Any().(type) {
	case nil:
		text = ""
	case float32:
		if math.IsNaN(float64(held)) {
			text = fmt.Sprintf("%s%x", nanPrefix, math.Float32bits(held))
		}
	case float64:
		if math.IsNaN(held) {
			text = fmt.Sprintf("%s%x", nanPrefix, math.Float64bits(held))
		}
	}
	return exportedProperty{exactText(name), forms.TypeOf(value), exactText(text)}
}

func (p exportedProperty) value() (mq.Value, error) {
	switch digits, isNaN := strings.CutPrefix(string(p.Value), nanPrefix); {
	case p.Type == "null" && p.Value != "":
		return mq.Value{}, errors.New("a null has no value")
	case p.Type == "null":
		return mq.Value{}, nil
	case isNaN && p.Type == "float32":
		bits, err := strconv.ParseUint(digits, 16, 32)
		return mq.ValueOf(math.Float32frombits(uint32(bits))), err
	case isNaN && p.Type == "float64":
		bits, err := strconv.ParseUint(digits, 16, 64)
		return mq.ValueOf(math.Float64frombits(bits)), err
	}
	return parseProperty(p.Type, string(p.Value))
}

func exportMessage(m *mq.Message) exportedMessage {
	headers := forms.MessageOf(&mq.Message{DeadLetter: m.DeadLetter, Transmission: m.Transmission})
	e := exportedMessage{
		MsgID: m.MsgID, CorrelID: m.CorrelID, Type: m.Type, Format: exactText(m.Format),
		Priority: new(m.Priority.Level()), Persistent: new(m.Persistence == mq.Persistent),
		ReplyTo: exactText(m.ReplyToQ), ReplyToQMgr: exactText(m.ReplyToQMgr),
		Report: m.Report, Feedback: m.Feedback, Encoding: m.Encoding, CCSID: m.CodedCharSetID,
		GroupID: m.GroupID, SeqNumber: m.MsgSeqNumber, Offset: m.Offset, Flags: m.MsgFlags, OriginalLength: m.OriginalLength,
		AccountingToken: m.AccountingToken, ApplIdentityData: exactText(m.ApplIdentityData), ApplOriginData: exactText(m.ApplOriginData),
		User: exactText(m.UserIdentifier), Application: exactText(m.PutApplName), PutTime: m.PutTime.UTC(),
		Topic: exactText(m.Topic), Retained: m.Retained, BackoutCount: m.BackoutCount,
		DeadLetter: headers.DeadLetter, Transmission: headers.Transmission,
	}
	if len(m.Body) <= maxTextBody && utf8.Valid(m.Body) {
		e.Body = new(string(m.Body))
	} else {
		e.BodyBase64 = m.Body
	}
	if m.Expiry != 0 {
		e.Expiry = m.Expiry.String()
	}
	for name, value := range m.Properties {
		e.Properties = append(e.Properties, exportProperty(name, value))
	}
	slices.SortFunc(e.Properties, func(a, b exportedProperty) int { return strings.Compare(string(a.Name), string(b.Name)) })
	return e
}

// message returns a message that a put's own checks will pass.
func (e *exportedMessage) message() (_ *mq.Message, err error) {
	m := &mq.Message{
		Body: e.BodyBase64, MsgID: e.MsgID, CorrelID: e.CorrelID, Type: e.Type, Format: string(e.Format),
		ReplyToQ: string(e.ReplyTo), ReplyToQMgr: string(e.ReplyToQMgr),
		Report: e.Report, Feedback: e.Feedback, Encoding: e.Encoding, CodedCharSetID: e.CCSID,
		GroupID: e.GroupID, MsgSeqNumber: e.SeqNumber, Offset: e.Offset, MsgFlags: e.Flags, OriginalLength: e.OriginalLength,
		AccountingToken: e.AccountingToken, ApplIdentityData: string(e.ApplIdentityData), ApplOriginData: string(e.ApplOriginData),
		UserIdentifier: string(e.User), PutApplName: string(e.Application), PutTime: e.PutTime,
		Topic: string(e.Topic), Retained: e.Retained, BackoutCount: e.BackoutCount,
	}
	if (e.Body == nil) == (e.BodyBase64 == nil) {
		return nil, errors.New("a message needs either body or body_base64")
	} else if e.Body != nil {
		m.Body = []byte(*e.Body)
	}
	if len(m.Body) > mq.MaxMessageBytes {
		return nil, errTooLong
	}
	if e.Priority != nil {
		m.Priority = mq.PriorityOf(*e.Priority)
	}
	if e.Persistent != nil {
		if m.Persistence = mq.NotPersistent; *e.Persistent {
			m.Persistence = mq.Persistent
		}
	}
	if e.Expiry != "" {
		if m.Expiry, err = time.ParseDuration(e.Expiry); err != nil {
			return nil, fmt.Errorf("expiry %.64q is not a duration such as 1h30m", e.Expiry)
		}
	}
	if h := e.DeadLetter; h != nil {
		m.DeadLetter = &mq.DeadLetter{Reason: mq.Reason(h.Reason), Queue: h.Queue, QueueManager: h.QMgr, Time: h.Time}
	}
	if h := e.Transmission; h != nil {
		m.Transmission = &mq.Transmission{Queue: h.Queue, QueueManager: h.QMgr, Hops: h.Hops, Streamed: h.Streamed}
	}
	if m.Properties, err = importProperties(e.Properties); err != nil {
		return nil, err
	}
	if refusal := commands.Check(&commands.Put{Handle: 1, Message: *m, SetContext: true}); refusal != nil {
		return nil, refusal.Err()
	}
	return m, nil
}

func importProperties(list []exportedProperty) (mq.Properties, error) {
	properties := mq.Properties{}
	for _, p := range list {
		value, err := p.value()
		if _, twice := properties[string(p.Name)]; twice {
			err = errors.New("it is given twice")
		}
		if err != nil {
			return nil, fmt.Errorf("property %.64q: %w", p.Name, err)
		}
		properties[string(p.Name)] = value
	}
	return properties, nil
}

// decodeStrictly refuses what encoding/json would drop or replace in silence.
func decodeStrictly(line []byte, into any) error {
	if !utf8.Valid(line) {
		return errors.New("it is not UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		if _, bad := errors.AsType[base64.CorruptInputError](err); bad {
			return fmt.Errorf("its base64 is damaged: %w", err)
		}
		return err
	}
	if len(bytes.TrimSpace(line[decoder.InputOffset():])) > 0 {
		return errors.New("more follows its JSON object")
	}
	return nil
}

var errCutShort = errors.New("the file was cut short")

// readExport calls each for the messages of a file, and returns how many there
// were. If the file was cut short, that is how many are whole.
func readExport(input io.Reader, each func(line int, m *mq.Message) error) (count int, err error) {
	var (
		heading *exportHeading
		end     exportEnd
		torn    error // the line before stopped inside its object
		number  int
	)
	for line, err := range messageLines(input, maxExportLine) {
		number++
		var next struct {
			exportedMessage
			exportEnd
		}
		switch {
		case errors.Is(err, errTooLong):
			err = fmt.Errorf("it is longer than the limit of %d bytes", maxExportLine)
		case err != nil:
		case len(bytes.TrimSpace(line)) == 0:
			continue
		case torn != nil:
			return count, torn
		case end.Messages != nil:
			err = errors.New("it follows the end line: import each export by itself")
		case heading == nil:
			if decodeStrictly(line, &heading) != nil || heading == nil || heading.Version != exportVersion {
				err = fmt.Errorf(`it is not the heading that raftmq export writes, {"raftmq_export":%d,...}`, exportVersion)
			} else {
				continue
			}
		case errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(struct{})), io.ErrUnexpectedEOF):
			torn = fmt.Errorf("line %d: it stops inside its JSON object", number)
			continue
		default:
			err = decodeStrictly(line, &next)
		}
		if end = next.exportEnd; err == nil && end.Messages != nil {
			if *end.Messages == count {
				continue
			}
			err = fmt.Errorf("it counts %d messages, and the file has %d: correct it if you changed the file on purpose", *end.Messages, count)
		}
		var m *mq.Message
		if err == nil {
			m, err = next.message()
		}
		if err != nil {
			return count, fmt.Errorf("line %d: %w", number, err)
		}
		if err := each(number, m); err != nil {
			return count, err
		}
		count++
	}
	switch {
	case heading == nil:
		return 0, errors.New("the file is empty")
	case end.Messages == nil:
		return count, fmt.Errorf("%w: it stops at line %d, with no end line", errCutShort, number)
	}
	return count, nil
}
