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
