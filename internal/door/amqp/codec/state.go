package codec

// DeliveryState is an Outcome, a *Received or a *TransactionalState.
type DeliveryState interface {
	Composite
	deliveryState()
}

// Outcome is an *Accepted, *Rejected, *Released, *Modified or *Declared.
type Outcome interface {
	DeliveryState
	outcome()
}

// Received says how much of a message has arrived.
type Received struct {
	SectionNumber uint32
	SectionOffset uint64
}

func (*Received) descriptor() Descriptor { return DescReceived }
func (*Received) deliveryState()         {}

func (c *Received) bind(f fields) fields {
	f.must("section-number").uint(&c.SectionNumber)
	number(f.must("section-offset"), &c.SectionOffset, 0)
	return f
}

// Accepted says that the message was taken.
type Accepted struct{}

func (*Accepted) descriptor() Descriptor { return DescAccepted }
func (*Accepted) deliveryState()         {}
func (*Accepted) outcome()               {}
func (*Accepted) bind(f fields) fields   { return f }

// Rejected says that the message is invalid.
type Rejected struct {
	Error *Error
}

func (*Rejected) descriptor() Descriptor { return DescRejected }
func (*Rejected) deliveryState()         {}
func (*Rejected) outcome()               {}

func (c *Rejected) bind(f fields) fields {
	nested(&f, &c.Error)
	return f
}

// Released returns a message untouched.
type Released struct{}

func (*Released) descriptor() Descriptor { return DescReleased }
func (*Released) deliveryState()         {}
func (*Released) outcome()               {}
func (*Released) bind(f fields) fields   { return f }

// Modified returns a message, with changes.
type Modified struct {
	DeliveryFailed     bool
	UndeliverableHere  bool
	MessageAnnotations Map
}

func (*Modified) descriptor() Descriptor { return DescModified }
func (*Modified) deliveryState()         {}
func (*Modified) outcome()               {}

func (c *Modified) bind(f fields) fields {
	f.bool(&c.DeliveryFailed)
	f.bool(&c.UndeliverableHere)
	f.entries(&c.MessageAnnotations)
	return f
}
