package codec

import "fmt"

// The error conditions.
const (
	DecodeError           Symbol = "amqp:decode-error"
	FrameSizeTooSmall     Symbol = "amqp:frame-size-too-small"
	IllegalState          Symbol = "amqp:illegal-state"
	InternalError         Symbol = "amqp:internal-error"
	InvalidField          Symbol = "amqp:invalid-field"
	NotAllowed            Symbol = "amqp:not-allowed"
	NotFound              Symbol = "amqp:not-found"
	NotImplemented        Symbol = "amqp:not-implemented"
	PreconditionFailed    Symbol = "amqp:precondition-failed"
	ResourceDeleted       Symbol = "amqp:resource-deleted"
	ResourceLimitExceeded Symbol = "amqp:resource-limit-exceeded"
	ResourceLocked        Symbol = "amqp:resource-locked"
	UnauthorizedAccess    Symbol = "amqp:unauthorized-access"
	ConnectionForced      Symbol = "amqp:connection:forced"
	FramingError          Symbol = "amqp:connection:framing-error"
	MessageSizeExceeded   Symbol = "amqp:link:message-size-exceeded"
	TransferLimitExceeded Symbol = "amqp:link:transfer-limit-exceeded"
	HandleInUse           Symbol = "amqp:session:handle-in-use"
	UnattachedHandle      Symbol = "amqp:session:unattached-handle"
	TransactionRollback   Symbol = "amqp:transaction:rollback"
	UnknownTransaction    Symbol = "amqp:transaction:unknown-id"
)

// Error is AMQP's error, and the error that this package returns for bad input.
type Error struct {
	Condition   Symbol
	Description string
	Info        Map
}

// Errorf returns an error with that condition.
func Errorf(condition Symbol, format string, args ...any) *Error {
	return &Error{Condition: condition, Description: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return string(e.Condition) + ": " + e.Description }

func (*Error) descriptor() Descriptor { return DescError }

func (e *Error) bind(f fields) fields {
	f.must("condition").symbol(&e.Condition)
	f.string(&e.Description)
	f.entries(&e.Info)
	return f
}
