package codec

// Composite is a pointer to one of the structs that AMQP sends as a described
// list.
type Composite interface {
	descriptor() Descriptor
	// bind names the fields in order, once for both directions. They pass by
	// value so that they stay off the heap.
	bind(f fields) fields
}

// AppendComposite appends c, without its trailing absent fields.
func AppendComposite(dst []byte, c Composite) []byte {
	dst = AppendDescriptor(dst, c.descriptor())
	start := len(dst)
	dst = beginCompound(dst)
	f := c.bind(fields{out: dst, keptBytes: len(dst)})
	if f.keptFields == 0 {
		return append(f.out[:start], codeList0)
	}
	return endCompound(f.out[:f.keptBytes], start, codeList8, f.keptFields)
}

// composite returns nil after a failure.
func (d *decoder) composite() Composite {
	descriptor := d.descriptor()
	c := newComposite(descriptor)
	if c == nil {
		d.fail("%v is not known here", descriptor)
		return nil
	}
	d.fieldsOf(c)
	return c
}

// fieldsOf reads the list that follows c's descriptor.
func (d *decoder) fieldsOf(c Composite) {
	code := d.byte()
	if code != codeList0 && code&^wide != codeList8 {
		d.fail("%v must be a list, and has format code %#02x", c.descriptor(), code)
		return
	}
	count, after := d.enter(code)
	f := c.bind(fields{reading: true, in: *d, left: count, of: c.descriptor()})
	*d = f.in
	// A later version of the protocol may add fields.
	for ; f.left > 0 && d.err == nil; f.left-- {
		d.skip()
	}
	d.leave(after)
}

func newComposite(d Descriptor) Composite {
	switch d {
	case DescOpen:
		return new(Open)
	case DescBegin:
		return new(Begin)
	case DescAttach:
		return new(Attach)
	case DescFlow:
		return new(Flow)
	case DescTransfer:
		return new(Transfer)
	case DescDisposition:
		return new(Disposition)
	case DescDetach:
		return new(Detach)
	case DescEnd:
		return new(End)
	case DescClose:
		return new(Close)
	case DescError:
		return new(Error)
	case DescReceived:
		return new(Received)
	case DescAccepted:
		return new(Accepted)
	case DescRejected:
		return new(Rejected)
	case DescReleased:
		return new(Released)
	case DescModified:
		return new(Modified)
	case DescSource:
		return new(Source)
	case DescTarget:
		return new(Target)
	case DescCoordinator:
		return new(Coordinator)
	case DescDeclare:
		return new(Declare)
	case DescDischarge:
		return new(Discharge)
	case DescDeclared:
		return new(Declared)
	case DescTransactionalState:
		return new(TransactionalState)
	case DescSASLMechanisms:
		return new(SASLMechanisms)
	case DescSASLInit:
		return new(SASLInit)
	case DescSASLChallenge:
		return new(SASLChallenge)
	case DescSASLResponse:
		return new(SASLResponse)
	case DescSASLOutcome:
		return new(SASLOutcome)
	case DescHeader:
		return new(Header)
	case DescProperties:
		return new(Properties)
	default:
		return nil
	}
}
