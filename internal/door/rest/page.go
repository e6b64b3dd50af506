package rest

import (
	"encoding/hex"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf8"

	"raftmq/client"
	"raftmq/internal/door/web"
	"raftmq/internal/forms"
	"raftmq/mq"
)

const (
	usualPageMessages, maxPageMessages = 50, 500
	usualShownBytes, maxShownBytes     = 4 << 10, 1 << 20 // of each body
	// A page ends early once it shows so many bytes, or has had to read so many.
	maxPageShownBytes, maxPageReadBytes = 8 << 20, 64 << 20
	// maxPageBrowses bounds the work of a selector that matches next to nothing.
	maxPageBrowses = 32
)

// shownMessage is the command line's JSON with the rest of the descriptor, and the
// start of the body.
type shownMessage struct {
	forms.Message
	Length          int             `json:"length"`
	Truncated       bool            `json:"truncated"`
	TypedProperties []typedProperty `json:"typed_properties"`
	Descriptor      shownDescriptor `json:"descriptor"`
}

// typedProperty has its value as text, since JavaScript's numbers cannot hold an int64.
type typedProperty struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Value string `json:"value"`
}

type shownDescriptor struct {
	Type            mq.MessageType `json:"type"`
	Report          int32          `json:"report"`
	Feedback        int32          `json:"feedback"`
	Encoding        int32          `json:"encoding"`
	CCSID           int32          `json:"ccsid"`
	GroupID         mq.ID          `json:"group_id"`
	SequenceNumber  int32          `json:"sequence_number"`
	Offset          int32          `json:"offset"`
	Flags           int32          `json:"flags"`
	OriginalLength  int32          `json:"original_length"`
	AccountingToken string         `json:"accounting_token"`
	IdentityData    string         `json:"identity_data"`
	OriginData      string         `json:"origin_data"`
	ApplicationType int32          `json:"application_type"`
}

// messagePage gathers the answer to a browse, now or in the past.
type messagePage struct {
	Messages []shownMessage `json:"messages"`
	Next     string         `json:"next,omitempty"`
	Warnings []string       `json:"warnings"`

	after           uint64
	msgID, correlID mq.ID
	selector        string
	limit, bodySize int
	shown, read     int // bytes
}

func newMessagePage(q *web.Query) *messagePage {
	return &messagePage{
		Messages: []shownMessage{}, Warnings: []string{},
		after: web.Parsed(q, "after", func(text string) (uint64, error) {
			cursor, err := strconv.ParseUint(text, 10, 64)
			if err != nil {
				return 0, errors.New("give the next of an earlier page")
			}
			return cursor, nil
		}),
		msgID: queryID(q, "msg_id"), correlID: queryID(q, "correl_id"), selector: q.Text("selector"),
		limit:    q.Number("limit", usualPageMessages, 1, maxPageMessages),
		bodySize: q.Number("body_bytes", usualShownBytes, 0, maxShownBytes),
	}
}

func (p *messagePage) full() bool {
	return len(p.Messages) >= p.limit || p.shown >= maxPageShownBytes || p.read >= maxPageReadBytes
}

func (p *messagePage) add(m mq.Message) {
	whole, end := m.Body, min(len(m.Body), p.bodySize)
	isText := utf8.Valid(whole)
	for isText && end < len(whole) && !utf8.RuneStart(whole[end]) {
		end--
	}
	m.Body = slices.Clone(whole[:end]) // lets the rest be collected
	shown := shownMessage{
		Message: forms.MessageOf(&m), Length: len(whole), Truncated: end < len(whole), TypedProperties: []typedProperty{},
		Descriptor: shownDescriptor{
			m.Type, m.Report, m.Feedback, m.Encoding, m.CodedCharSetID, m.GroupID, m.MsgSeqNumber, m.Offset, m.MsgFlags, m.OriginalLength,
			hex.EncodeToString(m.AccountingToken[:]), m.ApplIdentityData, m.ApplOriginData, m.PutApplType,
		},
	}
	if !isText && end > 0 { // although its start may pass for text
		shown.Body, shown.BodyBase64 = nil, m.Body
	}
	p.shown, p.read = p.shown+end, p.read+len(whole)
	for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
		property := typedProperty{name, forms.TypeOf(m.Properties[name]), m.Properties[name].String()}
		shown.TypedProperties = append(shown.TypedProperties, property)
		p.shown += len(name) + len(property.Value)
	}
	p.Messages = append(p.Messages, shown)
}

func matching(msgID, correlID mq.ID, selector string) []client.GetOption {
	return []client.GetOption{client.MatchMsgID(msgID), client.MatchCorrelID(correlID), client.Selector(selector)}
}

func browsePage(w http.ResponseWriter, r *web.Request) error {
	q := r.Query()
	page := newMessagePage(q)
	if err := q.Done(); err != nil {
		return err
	}
	if err := withPathQueue(w, r, mq.Browse, func(queue *client.Queue) error { return page.fill(r, queue) }); err != nil {
		return err
	}
	return web.WriteJSON(w, http.StatusOK, page)
}

func (p *messagePage) fill(r *web.Request, queue *client.Queue) error {
	for browses := 0; !p.full() && browses < maxPageBrowses; browses++ {
		options := append(matching(p.msgID, p.correlID, p.selector), client.Limit(p.limit-len(p.Messages)))
		part, err := queue.BrowsePage(r.Context(), p.after, options...)
		if err != nil {
			return err
		}
		for _, m := range part.Messages {
			p.add(*m)
		}
		for _, damage := range part.Damaged {
			p.Warnings = append(p.Warnings, damage.Error())
		}
		if !part.More {
			return nil
		}
		p.after = part.Next
	}
	p.Next = strconv.FormatUint(p.after, 10)
	return nil
}
