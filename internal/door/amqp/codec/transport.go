package codec

import "math"

// Performative is the body of a frame: a pointer to one of this file's types,
// or to one of the SASL types.
type Performative interface {
	Composite
	performative()
}

// Role says which end of a link speaks.
type Role bool

// The roles.
const (
	Sender   Role = false
	Receiver Role = true
)

// SenderSettleMode says whether a link's transfers are sent settled.
type SenderSettleMode uint8

// The sender's modes. An attach without one decodes as SendMixed.
const (
	SendUnsettled SenderSettleMode = iota
	SendSettled
	SendMixed
)

// ReceiverSettleMode says whether the receiver settles before or after the sender.
type ReceiverSettleMode uint8

// The receiver's modes.
const (
	SettleFirst ReceiverSettleMode = iota
	SettleSecond
)

// Open begins a connection.
type Open struct {
	ContainerID         string
	Hostname            string
	MaxFrameSize        uint32 // the largest possible when absent
	ChannelMax          uint16 // likewise
	IdleTimeout         uint32 // milliseconds; zero for none
	OutgoingLocales     []Symbol
	IncomingLocales     []Symbol
	OfferedCapabilities []Symbol
	DesiredCapabilities []Symbol
	Properties          Map
}

func (*Open) descriptor() Descriptor { return DescOpen }
func (*Open) performative()          {}

func (c *Open) bind(f fields) fields {
	f.must("container-id").string(&c.ContainerID)
	f.string(&c.Hostname)
	number(&f, &c.MaxFrameSize, math.MaxUint32)
	number(&f, &c.ChannelMax, math.MaxUint16)
	f.uint(&c.IdleTimeout)
	f.symbols(&c.OutgoingLocales)
	f.symbols(&c.IncomingLocales)
	f.symbols(&c.OfferedCapabilities)
	f.symbols(&c.DesiredCapabilities)
	f.entries(&c.Properties)
	return f
}

// Begin begins a session.
type Begin struct {
	RemoteChannel       Optional[uint16]
	NextOutgoingID      uint32
	IncomingWindow      uint32
	OutgoingWindow      uint32
	HandleMax           uint32 // the largest possible when absent
	OfferedCapabilities []Symbol
	DesiredCapabilities []Symbol
	Properties          Map
}

func (*Begin) descriptor() Descriptor { return DescBegin }
func (*Begin) performative()          {}

func (c *Begin) bind(f fields) fields {
	optional(&f, &c.RemoteChannel)
	f.must("next-outgoing-id").uint(&c.NextOutgoingID)
	f.must("incoming-window").uint(&c.IncomingWindow)
	f.must("outgoing-window").uint(&c.OutgoingWindow)
	number(&f, &c.HandleMax, math.MaxUint32)
	f.symbols(&c.OfferedCapabilities)
	f.symbols(&c.DesiredCapabilities)
	f.entries(&c.Properties)
	return f
}

// Attach begins a link.
type Attach struct {
	Name                 string
	Handle               uint32
	Role                 Role
	SenderSettleMode     SenderSettleMode
	ReceiverSettleMode   ReceiverSettleMode
	Source               *Source
	Target               *Target
	Coordinator          *Coordinator // in place of Target
	Unsettled            Map
	IncompleteUnsettled  bool
	InitialDeliveryCount Optional[uint32]
	MaxMessageSize       uint64 // zero for no limit
	OfferedCapabilities  []Symbol
	DesiredCapabilities  []Symbol
	Properties           Map
}

func (*Attach) descriptor() Descriptor { return DescAttach }
func (*Attach) performative()          {}

func (c *Attach) bind(f fields) fields {
	f.must("name").string(&c.Name)
	f.must("handle").uint(&c.Handle)
	f.must("role").role(&c.Role)
	choice(&f, &c.SenderSettleMode, SendMixed, SendMixed)
	choice(&f, &c.ReceiverSettleMode, SettleFirst, SettleSecond)
	nested(&f, &c.Source)
	f.target(&c.Target, &c.Coordinator)
	f.entries(&c.Unsettled)
	f.bool(&c.IncompleteUnsettled)
	f.optionalUint(&c.InitialDeliveryCount)
	number(&f, &c.MaxMessageSize, 0)
	f.symbols(&c.OfferedCapabilities)
	f.symbols(&c.DesiredCapabilities)
	f.entries(&c.Properties)
	return f
}

// Flow updates a session's windows and, with a Handle, a link's credit.
type Flow struct {
	NextIncomingID Optional[uint32]
	IncomingWindow uint32
	NextOutgoingID uint32
	OutgoingWindow uint32
	Handle         Optional[uint32]
	DeliveryCount  Optional[uint32]
	LinkCredit     Optional[uint32]
	Available      Optional[uint32]
	Drain          bool
	Echo           bool
	Properties     Map
}

func (*Flow) descriptor() Descriptor { return DescFlow }
func (*Flow) performative()          {}

func (c *Flow) bind(f fields) fields {
	f.optionalUint(&c.NextIncomingID)
	f.must("incoming-window").uint(&c.IncomingWindow)
	f.must("next-outgoing-id").uint(&c.NextOutgoingID)
	f.must("outgoing-window").uint(&c.OutgoingWindow)
	f.optionalUint(&c.Handle)
	f.optionalUint(&c.DeliveryCount)
	f.optionalUint(&c.LinkCredit)
	f.optionalUint(&c.Available)
	f.bool(&c.Drain)
	f.bool(&c.Echo)
	f.entries(&c.Properties)
	return f
}

// Transfer carries a message, or part of one, as its frame's payload.
type Transfer struct {
	Handle             uint32
	DeliveryID         Optional[uint32]
	DeliveryTag        []byte
	MessageFormat      Optional[uint32]
	Settled            bool
	More               bool
	ReceiverSettleMode Optional[ReceiverSettleMode]
	State              DeliveryState
	Resume             bool
	Aborted            bool
	Batchable          bool
}

func (*Transfer) descriptor() Descriptor { return DescTransfer }
func (*Transfer) performative()          {}

func (c *Transfer) bind(f fields) fields {
	f.must("handle").uint(&c.Handle)
	f.optionalUint(&c.DeliveryID)
	f.binary(&c.DeliveryTag)
	f.optionalUint(&c.MessageFormat)
	f.bool(&c.Settled)
	f.bool(&c.More)
	optional(&f, &c.ReceiverSettleMode)
	nested(&f, &c.State)
	f.bool(&c.Resume)
	f.bool(&c.Aborted)
	f.bool(&c.Batchable)
	return f
}

// Disposition gives the state of the deliveries from First to Last.
type Disposition struct {
	Role      Role
	First     uint32
	Last      Optional[uint32] // First when absent
	Settled   bool
	State     DeliveryState
	Batchable bool
}

func (*Disposition) descriptor() Descriptor { return DescDisposition }
func (*Disposition) performative()          {}

func (c *Disposition) bind(f fields) fields {
	f.must("role").role(&c.Role)
	f.must("first").uint(&c.First)
	f.optionalUint(&c.Last)
	f.bool(&c.Settled)
	nested(&f, &c.State)
	f.bool(&c.Batchable)
	return f
}

// Detach ends a link.
type Detach struct {
	Handle uint32
	Closed bool
	Error  *Error
}

func (*Detach) descriptor() Descriptor { return DescDetach }
func (*Detach) performative()          {}

func (c *Detach) bind(f fields) fields {
	f.must("handle").uint(&c.Handle)
	f.bool(&c.Closed)
	nested(&f, &c.Error)
	return f
}

// End ends a session.
type End struct {
	Error *Error
}

func (*End) descriptor() Descriptor { return DescEnd }
func (*End) performative()          {}

func (c *End) bind(f fields) fields {
	nested(&f, &c.Error)
	return f
}

// Close ends a connection.
type Close struct {
	Error *Error
}

func (*Close) descriptor() Descriptor { return DescClose }
func (*Close) performative()          {}

func (c *Close) bind(f fields) fields {
	nested(&f, &c.Error)
	return f
}
