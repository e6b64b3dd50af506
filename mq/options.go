package mq

// OpenOptions say what a queue is opened for. Combine them with |. Where IBM
// has the same option, it has the same value.
type OpenOptions uint32

// The open options.
const (
	Input          OpenOptions = 0x1 // shared or exclusive, as the queue's DEFSOPT says
	InputShared    OpenOptions = 0x2
	InputExclusive OpenOptions = 0x4
	Browse         OpenOptions = 0x8
	Output         OpenOptions = 0x10
	Inquire        OpenOptions = 0x20

	// SetAllContext makes puts through the handle keep the message's UserIdentifier,
	// PutApplName, PutTime, Topic, Retained and DeadLetter. It needs SETALL authority.
	SetAllContext OpenOptions = 0x800

	// StopAtRefusal makes the first refused put through the handle refuse all
	// later ones, with BackedOut, so that a pipeline never leaves a gap.
	StopAtRefusal OpenOptions = 1 << 30
)

// CloseOptions say what else a close does. They have IBM's values.
type CloseOptions uint32

// The close options. Use one at most.
const (
	Delete             CloseOptions = 0x1 // a permanent dynamic queue, if it is empty
	DeletePurge        CloseOptions = 0x2 // a permanent dynamic queue, with its messages
	RemoveSubscription CloseOptions = 0x8 // a durable subscription, with its managed queue
)

// Object is what DISPLAY or an inquiry shows of one object.
type Object struct {
	// Attributes are in display order: what names the object comes first.
	Attributes []Attribute
}

// Attribute is one MQSC keyword and its value.
type Attribute struct {
	Keyword string
	Value   string
	Number  bool // Value is a decimal integer
	Flag    bool // MQSC shows Value alone, as in SHARE or NOSHARE
}

// Get returns the value of the attribute with that keyword, or "".
func (o Object) Get(keyword string) string {
	for _, a := range o.Attributes {
		if a.Keyword == keyword {
			return a.Value
		}
	}
	return ""
}
