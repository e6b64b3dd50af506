package mqsc

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"raftmq/commands"
	"raftmq/mq"
)

const (
	valueError    = "AMQ8425E: Attribute value error."
	inUse         = "AMQ8148E: IBM MQ object in use."
	alreadyExists = "AMQ8150E: IBM MQ object already exists."
	wrongType     = "AMQ8151E: IBM MQ object has wrong subtype."
	wrongUsage    = "AMQ9531E: Transmission queue specification error."
)

var failures = map[mq.Reason]string{
	mq.SyntaxError:                   "AMQ8405I: Syntax error detected at or near end of command segment below:-",
	mq.AttributeValueError:           valueError,
	mq.ObjectNameError:               valueError,
	mq.StreamDestinationNotSupported: valueError,
	mq.StreamDestinationConflict:     valueError,
	mq.StreamNotSupported:            valueError,
	mq.StreamConflict:                valueError,
	mq.SelectorSyntaxError:           valueError,
	mq.SelectorNotAlterable:          valueError,
	mq.TopicStringError:              valueError,
	mq.AdminTopicStringError:         valueError,
	mq.TopicStringAlreadyExists:      valueError,
	mq.TopicNotAlterable:             valueError,
	mq.DurabilityNotAllowed:          valueError,
	mq.DurabilityNotAlterable:        valueError,
	mq.SubscriptionNameError:         valueError,
	mq.InvalidDestination:            valueError,
	mq.ClusterQueueUsageError:        valueError,
	mq.ObjectNotUnique:               alreadyExists,
	mq.ChannelInUse:                  "AMQ9514E: Channel is in use.",
	mq.ChannelStatusNotFound:         "AMQ8420I: Channel Status not found.",
	mq.UnknownChannelName:            "AMQ9520E: Channel not defined remotely.",
	mq.ChannelNotAvailable:           "AMQ9558E: The remote channel is not currently available.",
	mq.SequenceError:                 "AMQ9526E: Message sequence number error for channel.",
	mq.TransmissionQueueTypeError:    wrongUsage,
	mq.TransmissionQueueUsageError:   wrongUsage,
	mq.UnknownTransmissionQueue:      "AMQ9509E: Program cannot open queue manager object.",
	mq.QueueTypeError:                wrongType,
	mq.ObjectWrongType:               wrongType,
	mq.LikeObjectWrongType:           wrongType,
	mq.SubscriptionAlreadyExists:     alreadyExists,
	mq.SubscriptionInUse:             inUse,
	mq.AlreadyDefined:                alreadyExists,
	mq.ObjectOpen:                    inUse,
	mq.ObjectInUse:                   inUse,
	mq.QueueNotEmpty:                 "AMQ8143E: IBM MQ queue not empty.",
	mq.NotAuthorized:                 "AMQ8135E: Not authorized.",
	mq.QueueManagerNameError:         "AMQ8118E: IBM MQ queue manager does not exist.",
	mq.QueueManagerNotAvailable:      "AMQ8146E: IBM MQ queue manager not available.",
	mq.HostNotAvailable:              "AMQ8146E: IBM MQ queue manager not available.",
}

// Headline returns runmqsc's line for the reply to an admin command.
func Headline(reply *commands.Reply) string {
	refusal := reply.Refusal
	switch {
	case refusal == nil:
		return objects[reply.Type].done[reply.Command]
	case refusal.Reason == mq.UnknownObjectName, refusal.Reason == mq.NoSubscription, refusal.Reason == mq.NoRetainedMessage:
		return fmt.Sprintf("AMQ8147E: IBM MQ object %s not found.", Excerpt(refusal.Object))
	case refusal.Reason == mq.HostNotAvailable && reply.Command == commands.KindPing:
		return "AMQ9202E: Remote host not available."
	default:
		return FailureLine(refusal.Reason)
	}
}

// FailureLine returns runmqsc's line for a failure that names no object.
func FailureLine(reason mq.Reason) string {
	if line, ok := failures[reason]; ok {
		return line
	}
	return fmt.Sprintf("AMQ8101S: IBM MQ error (%X) has occurred.", int32(reason))
}

// Echo returns a line of a script as runmqsc repeats it.
func Echo(line Line) string {
	if line.Ordinal == 0 {
		return "       : " + Printable(line.Text) + "\n"
	}
	return fmt.Sprintf("%6d : %s\n", line.Ordinal, Printable(line.Text))
}

// Columns lays out an object's attributes as DISPLAY does, two to a line.
func Columns(object mq.Object) string {
	const (
		indent    = "   "
		cellWidth = 40
		loneWidth = 38 // a cell this wide has a line to itself
	)
	var out strings.Builder
	padding := "" // after a left cell whose line is still open
	for _, attribute := range object.Attributes {
		text := cell(attribute)
		width := utf8.RuneCountInString(text)
		if width >= loneWidth && padding != "" {
			out.WriteString("\n")
			padding = ""
		}
		switch {
		case width >= loneWidth:
			out.WriteString(indent + text + "\n")
		case padding == "":
			out.WriteString(indent + text)
			padding = strings.Repeat(" ", cellWidth-width)
		default:
			out.WriteString(padding + text + "\n")
			padding = ""
		}
	}
	if padding != "" {
		out.WriteString("\n")
	}
	return out.String()
}

func cell(attribute mq.Attribute) string {
	switch {
	case attribute.Flag:
		return Printable(attribute.Value)
	case attribute.Value == "":
		return Printable(attribute.Keyword + "( )")
	default:
		return Printable(attribute.Keyword + "(" + attribute.Value + ")")
	}
}

// Tally counts a script's commands.
type Tally struct {
	Read, SyntaxErrors, Failed int

	inert []string // what had no effect, sorted
}

// Summary returns what had no effect, and then the three lines with which runmqsc ends.
func (t Tally) Summary() string {
	counted := func(n int, none, one, many string) string {
		switch n {
		case 0:
			return none + "\n"
		case 1:
			return one + "\n"
		default:
			return fmt.Sprintf("%d %s\n", n, many)
		}
	}
	return t.inertSummary() + counted(t.Read, "No MQSC commands read.", "One MQSC command read.", "MQSC commands read.") +
		counted(t.SyntaxErrors, "No commands have a syntax error.", "One command has a syntax error.", "commands have a syntax error.") +
		counted(t.Failed, "All valid MQSC commands were processed.",
			"One valid MQSC command could not be processed.", "valid MQSC commands could not be processed.")
}
