package codec

// SASLCode is the result of authentication.
type SASLCode uint8

// The results.
const (
	SASLOK SASLCode = iota
	SASLAuth
	SASLSys
	SASLSysPerm
	SASLSysTemp
)

// SASLMechanisms is the server's offer.
type SASLMechanisms struct {
	Mechanisms []Symbol
}

func (*SASLMechanisms) descriptor() Descriptor { return DescSASLMechanisms }
func (*SASLMechanisms) performative()          {}

func (c *SASLMechanisms) bind(f fields) fields {
	f.must("mechanisms").symbols(&c.Mechanisms)
	return f
}

// SASLInit is the client's choice.
type SASLInit struct {
	Mechanism       Symbol
	InitialResponse []byte // nil when absent
	Hostname        string
}

func (*SASLInit) descriptor() Descriptor { return DescSASLInit }
func (*SASLInit) performative()          {}

func (c *SASLInit) bind(f fields) fields {
	f.must("mechanism").symbol(&c.Mechanism)
	f.binary(&c.InitialResponse)
	f.string(&c.Hostname)
	return f
}

// SASLChallenge asks the client for more.
type SASLChallenge struct {
	Challenge []byte
}

func (*SASLChallenge) descriptor() Descriptor { return DescSASLChallenge }
func (*SASLChallenge) performative()          {}

func (c *SASLChallenge) bind(f fields) fields {
	f.must("challenge").binary(&c.Challenge)
	return f
}

// SASLResponse answers a challenge.
type SASLResponse struct {
	Response []byte
}

func (*SASLResponse) descriptor() Descriptor { return DescSASLResponse }
func (*SASLResponse) performative()          {}

func (c *SASLResponse) bind(f fields) fields {
	f.must("response").binary(&c.Response)
	return f
}

// SASLOutcome ends authentication.
type SASLOutcome struct {
	Code           SASLCode
	AdditionalData []byte
}

func (*SASLOutcome) descriptor() Descriptor { return DescSASLOutcome }
func (*SASLOutcome) performative()          {}

func (c *SASLOutcome) bind(f fields) fields {
	choice(f.must("code"), &c.Code, SASLOK, SASLSysTemp)
	f.binary(&c.AdditionalData)
	return f
}
