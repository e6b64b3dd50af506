package codec

// Durability says how much of a terminus outlives its link.
type Durability uint32

// The kinds of durability.
const (
	DurableNone Durability = iota
	DurableConfiguration
	DurableUnsettledState
)

// The expiry policies and distribution modes.
const (
	ExpireLinkDetach      Symbol = "link-detach"
	ExpireSessionEnd      Symbol = "session-end"
	ExpireConnectionClose Symbol = "connection-close"
	ExpireNever           Symbol = "never"

	DistributeCopy Symbol = "copy"
)

// Source is where a link's messages come from.
type Source struct {
	Address               string // blank when null
	Durable               Durability
	ExpiryPolicy          Symbol // blank means ExpireSessionEnd
	Timeout               uint32 // seconds
	Dynamic               bool
	DynamicNodeProperties Map
	DistributionMode      Symbol
	Filter                Map
	DefaultOutcome        Outcome
	Outcomes              []Symbol
	Capabilities          []Symbol
}

func (*Source) descriptor() Descriptor { return DescSource }

func (c *Source) bind(f fields) fields {
	f.string(&c.Address)
	choice(&f, &c.Durable, DurableNone, DurableUnsettledState)
	f.symbol(&c.ExpiryPolicy)
	f.uint(&c.Timeout)
	f.bool(&c.Dynamic)
	f.entries(&c.DynamicNodeProperties)
	f.symbol(&c.DistributionMode)
	f.entries(&c.Filter)
	nested(&f, &c.DefaultOutcome)
	f.symbols(&c.Outcomes)
	f.symbols(&c.Capabilities)
	return f
}

// Target is where a link's messages go.
type Target struct {
	Address               string // blank when null
	Durable               Durability
	ExpiryPolicy          Symbol // blank means ExpireSessionEnd
	Timeout               uint32 // seconds
	Dynamic               bool
	DynamicNodeProperties Map
	Capabilities          []Symbol
}

func (*Target) descriptor() Descriptor { return DescTarget }

func (c *Target) bind(f fields) fields {
	f.string(&c.Address)
	choice(&f, &c.Durable, DurableNone, DurableUnsettledState)
	f.symbol(&c.ExpiryPolicy)
	f.uint(&c.Timeout)
	f.bool(&c.Dynamic)
	f.entries(&c.DynamicNodeProperties)
	f.symbols(&c.Capabilities)
	return f
}
