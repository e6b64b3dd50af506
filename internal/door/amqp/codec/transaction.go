package codec

// A coordinator's capabilities.
const (
	LocalTransactions   Symbol = "amqp:local-transactions"
	MultiTxnsPerSession Symbol = "amqp:multi-txns-per-ssn"
	MultiSessionsPerTxn Symbol = "amqp:multi-ssns-per-txn"
)

// Control is a *Declare or a *Discharge.
type Control interface {
	Composite
	control()
}

// DecodeControl reads a whole message that was sent to a coordinator.
func DecodeControl(payload []byte) (Control, error) {
	m, err := ParseMessage(payload)
	if err != nil {
		return nil, err
	}
	if m.BodyKind != DescAMQPValue {
		return nil, Errorf(DecodeError, "a message to a coordinator must have an amqp-value as its body")
	}
	d := newDecoder(m.Body)
	d.descriptor()
	c, ok := d.composite().(Control)
	if !ok {
		d.fail("a message to a coordinator must be a declare or a discharge")
	}
	if d.err != nil {
		return nil, d.err
	}
	return c, nil
}

// AppendControl appends a whole message for a coordinator.
func AppendControl(dst []byte, c Control) []byte {
	return AppendComposite(AppendDescriptor(dst, DescAMQPValue), c)
}

// Coordinator is the target of a link that controls transactions.
type Coordinator struct {
	Capabilities []Symbol
}

func (*Coordinator) descriptor() Descriptor { return DescCoordinator }

func (c *Coordinator) bind(f fields) fields {
	f.symbols(&c.Capabilities)
	return f
}

// Declare begins a transaction.
type Declare struct {
	GlobalID Value
}

func (*Declare) descriptor() Descriptor { return DescDeclare }
func (*Declare) control()               {}

func (c *Declare) bind(f fields) fields {
	f.value(&c.GlobalID)
	return f
}

// Discharge commits a transaction or, with Fail, rolls it back.
type Discharge struct {
	TxnID []byte
	Fail  bool
}

func (*Discharge) descriptor() Descriptor { return DescDischarge }
func (*Discharge) control()               {}

func (c *Discharge) bind(f fields) fields {
	f.must("txn-id").binary(&c.TxnID)
	f.bool(&c.Fail)
	return f
}

// Declared answers a Declare.
type Declared struct {
	TxnID []byte
}

func (*Declared) descriptor() Descriptor { return DescDeclared }
func (*Declared) deliveryState()         {}
func (*Declared) outcome()               {}

func (c *Declared) bind(f fields) fields {
	f.must("txn-id").binary(&c.TxnID)
	return f
}

// TransactionalState makes a transfer or an outcome part of a transaction.
type TransactionalState struct {
	TxnID   []byte
	Outcome Outcome
}

func (*TransactionalState) descriptor() Descriptor { return DescTransactionalState }
func (*TransactionalState) deliveryState()         {}

func (c *TransactionalState) bind(f fields) fields {
	f.must("txn-id").binary(&c.TxnID)
	nested(&f, &c.Outcome)
	return f
}
