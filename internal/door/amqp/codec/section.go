package codec

// Header is a message's first section.
type Header struct {
	Durable       bool
	Priority      Optional[uint8]
	TTL           Optional[uint32] // milliseconds
	FirstAcquirer bool
	DeliveryCount uint32
}

func (*Header) descriptor() Descriptor { return DescHeader }

func (c *Header) bind(f fields) fields {
	f.bool(&c.Durable)
	optional(&f, &c.Priority)
	f.optionalUint(&c.TTL)
	f.bool(&c.FirstAcquirer)
	f.uint(&c.DeliveryCount)
	return f
}

// Properties is a message's standard properties.
type Properties struct {
	MessageID          Value // nil, uint64, UUID, []byte or string
	UserID             []byte
	To                 string
	Subject            Optional[string]
	ReplyTo            string
	CorrelationID      Value // as MessageID
	ContentType        Symbol
	ContentEncoding    Symbol
	AbsoluteExpiryTime Optional[Timestamp]
	CreationTime       Optional[Timestamp]
	GroupID            Optional[string]
	GroupSequence      Optional[uint32]
	ReplyToGroupID     Optional[string]
}

func (*Properties) descriptor() Descriptor { return DescProperties }

func (c *Properties) bind(f fields) fields {
	f.id(&c.MessageID)
	f.binary(&c.UserID)
	f.string(&c.To)
	f.optionalString(&c.Subject)
	f.string(&c.ReplyTo)
	f.id(&c.CorrelationID)
	f.symbol(&c.ContentType)
	f.symbol(&c.ContentEncoding)
	f.timestamp(&c.AbsoluteExpiryTime)
	f.timestamp(&c.CreationTime)
	f.optionalString(&c.GroupID)
	f.optionalUint(&c.GroupSequence)
	f.optionalString(&c.ReplyToGroupID)
	return f
}
