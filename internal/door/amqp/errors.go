package amqp

import (
	"errors"
	"slices"
	"strings"

	"raftmq/internal/door/amqp/codec"
	"raftmq/mq"
)

// conditions has the reasons that AMQP has a better word for than precondition-failed.
var conditions = map[codec.Symbol][]mq.Reason{
	codec.UnauthorizedAccess: {mq.NotAuthorized, mq.IdentityMismatch, mq.TLSError},
	codec.NotFound: {
		mq.UnknownObjectName, mq.UnknownAliasBaseQueue, mq.UnknownRemoteQueueManager, mq.UnknownTransmissionQueue,
		mq.NoSubscription, mq.QueueManagerNameError, mq.UnknownChannelName,
	},
	codec.ResourceDeleted: {mq.QueueDeleted},
	codec.ResourceLocked:  {mq.ObjectInUse, mq.SubscriptionInUse},
	codec.ResourceLimitExceeded: {
		mq.QueueFull, mq.QueueSpaceNotAvailable, mq.HandleNotAvailable, mq.SyncpointLimitReached, mq.MaxConnectionsReached,
		mq.ResourceProblem, mq.PropertiesTooBig,
	},
	codec.MessageSizeExceeded: {mq.MessageTooBigForQueue, mq.MessageTooBigForQueueManager},
	codec.NotAllowed: {
		mq.PutInhibited, mq.GetInhibited, mq.SubscribeInhibited, mq.PubSubInhibited, mq.ClusterPutInhibited,
		mq.DurabilityNotAllowed, mq.OptionNotValidForType,
	},
	codec.InvalidField: {
		mq.ObjectNameError, mq.TopicStringError, mq.SelectorSyntaxError, mq.SubscriptionNameError, mq.PropertyNameError,
		mq.DescriptorError, mq.ExpiryError, mq.PriorityError, mq.ClientIDInUse,
	},
	codec.ConnectionForced: {
		mq.ConnectionBroken, mq.ConnectionError, mq.QueueManagerNotAvailable, mq.HostNotAvailable, mq.ChannelNotAvailable,
	},
	codec.InternalError: {mq.ObjectDamaged, mq.UnexpectedError, mq.CallInterrupted},
}

func conditionOf(reason mq.Reason) codec.Symbol {
	for condition, reasons := range conditions {
		if slices.Contains(reasons, reason) {
			return condition
		}
	}
	return codec.PreconditionFailed
}

// describe gives an error as AMQP has it, for a client that takes frames of that size.
// A refusal's description begins with its reason code, which is in the info too.
func describe(err error, frameBytes uint32) *codec.Error {
	if err == nil {
		return nil
	}
	described := codec.Error{Condition: codec.InternalError, Description: err.Error()}
	if own, ok := errors.AsType[*codec.Error](err); ok {
		described = *own
	} else if reason, ok := errors.AsType[mq.Reason](err); ok {
		described.Condition = conditionOf(reason)
	}
	if reason, ok := errors.AsType[mq.Reason](err); ok {
		described.Info = codec.Map{{Key: codec.Symbol("reason-code"), Value: int32(reason)}, {Key: codec.Symbol("reason"), Value: reason.Name()}}
		if reason == mq.ClientIDInUse { // what Qpid JMS looks for
			described.Info = append(described.Info, codec.Entry{Key: codec.Symbol("invalid-field"), Value: codec.Symbol("container-id")})
		}
	}
	text := described.Description
	described.Description = strings.ToValidUTF8(text[:min(len(text), int(frameBytes/2))], "")
	return &described
}

// withCondition gives err another condition, and keeps its reason code.
func withCondition(condition codec.Symbol, err error) error {
	return errors.Join(&codec.Error{Condition: condition, Description: describe(err, maxFrameBytes).Description}, err)
}
