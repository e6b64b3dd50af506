package mq

import "fmt"

// Reason is one of IBM MQ's reason codes. It is an error, so that
// errors.Is(err, mq.QueueFull) works.
type Reason int32

// The reason codes. Those from 3000 up answer MQSC commands.
const (
	TooManyHops                   Reason = 282
	AliasBaseQueueTypeError       Reason = 2001
	BackedOut                     Reason = 2003
	ConnectionBroken              Reason = 2009
	DataLengthError               Reason = 2010
	DynamicQueueNameError         Reason = 2011
	ExpiryError                   Reason = 2013
	GetInhibited                  Reason = 2016
	HandleNotAvailable            Reason = 2017
	ConnectionError               Reason = 2018
	HandleError                   Reason = 2019
	SyncpointLimitReached         Reason = 2024
	MaxConnectionsReached         Reason = 2025
	DescriptorError               Reason = 2026
	MissingReplyToQueue           Reason = 2027
	MessageTooBigForQueue         Reason = 2030
	MessageTooBigForQueueManager  Reason = 2031
	NoMessageAvailable            Reason = 2033
	NotAuthorized                 Reason = 2035
	NotOpenForBrowse              Reason = 2036
	NotOpenForInput               Reason = 2037
	NotOpenForInquire             Reason = 2038
	NotOpenForOutput              Reason = 2039
	ObjectChanged                 Reason = 2041
	ObjectInUse                   Reason = 2042
	OptionNotValidForType         Reason = 2045
	OptionsError                  Reason = 2046
	PersistenceError              Reason = 2047
	PriorityError                 Reason = 2050
	PutInhibited                  Reason = 2051
	QueueDeleted                  Reason = 2052
	QueueFull                     Reason = 2053
	QueueNotEmpty                 Reason = 2055
	QueueSpaceNotAvailable        Reason = 2056
	QueueTypeError                Reason = 2057
	QueueManagerNameError         Reason = 2058
	QueueManagerNotAvailable      Reason = 2059
	UnknownAliasBaseQueue         Reason = 2082
	UnknownObjectName             Reason = 2085
	UnknownRemoteQueueManager     Reason = 2087
	WaitIntervalError             Reason = 2090
	TransmissionQueueTypeError    Reason = 2091
	TransmissionQueueUsageError   Reason = 2092
	ObjectAlreadyExists           Reason = 2100
	ObjectDamaged                 Reason = 2101
	ResourceProblem               Reason = 2102
	DeadLetterHeaderError         Reason = 2141
	ObjectNameError               Reason = 2152
	UnexpectedError               Reason = 2195
	UnknownTransmissionQueue      Reason = 2196
	MessageTooBigForChannel       Reason = 2218
	QueueDepthHigh                Reason = 2224
	QueueDepthLow                 Reason = 2225
	TransmissionHeaderError       Reason = 2260
	ClusterPutInhibited           Reason = 2268
	ClientIDInUse                 Reason = 2271
	ObjectNotUnique               Reason = 2343
	BackoutThresholdReached       Reason = 2362
	TLSError                      Reason = 2393
	TopicStringError              Reason = 2425
	NoSubscription                Reason = 2428
	SubscriptionInUse             Reason = 2429
	SubscriptionAlreadyExists     Reason = 2432
	IdentityMismatch              Reason = 2434
	DurabilityNotAllowed          Reason = 2436
	NoRetainedMessage             Reason = 2437
	SubscriptionNameError         Reason = 2440
	PropertyNameError             Reason = 2442
	SelectorSyntaxError           Reason = 2459
	PropertiesTooBig              Reason = 2478
	PutNotRetained                Reason = 2479
	PublicationFailure            Reason = 2502
	SubscribeInhibited            Reason = 2503
	DurabilityNotAlterable        Reason = 2509
	TopicNotAlterable             Reason = 2510
	InvalidDestination            Reason = 2522
	SelectorNotAlterable          Reason = 2524
	PubSubInhibited               Reason = 2531
	ChannelNotAvailable           Reason = 2537
	HostNotAvailable              Reason = 2538
	UnknownChannelName            Reason = 2540
	CallInterrupted               Reason = 2549
	AdminTopicStringError         Reason = 2598
	SequenceError                 Reason = 3030
	ChannelStatusNotFound         Reason = 3065
	ClusterQueueUsageError        Reason = 3090
	SyntaxError                   Reason = 3097
	TopicStringAlreadyExists      Reason = 3300
	StreamDestinationNotSupported Reason = 3384
	StreamDestinationConflict     Reason = 3385
	StreamNotSupported            Reason = 3386
	StreamConflict                Reason = 3387
	AlreadyDefined                Reason = 4001
	ObjectWrongType               Reason = 4002
	LikeObjectWrongType           Reason = 4003
	ObjectOpen                    Reason = 4004
	AttributeValueError           Reason = 4005
	ChannelInUse                  Reason = 4031
)

var reasonNames = map[Reason]string{
	TooManyHops:                   "MQFB_MAX_ACTIVITIES",
	AliasBaseQueueTypeError:       "MQRC_ALIAS_BASE_Q_TYPE_ERROR",
	BackedOut:                     "MQRC_BACKED_OUT",
	ConnectionBroken:              "MQRC_CONNECTION_BROKEN",
	DataLengthError:               "MQRC_DATA_LENGTH_ERROR",
	DynamicQueueNameError:         "MQRC_DYNAMIC_Q_NAME_ERROR",
	ExpiryError:                   "MQRC_EXPIRY_ERROR",
	GetInhibited:                  "MQRC_GET_INHIBITED",
	HandleNotAvailable:            "MQRC_HANDLE_NOT_AVAILABLE",
	ConnectionError:               "MQRC_HCONN_ERROR",
	HandleError:                   "MQRC_HOBJ_ERROR",
	SyncpointLimitReached:         "MQRC_SYNCPOINT_LIMIT_REACHED",
	MaxConnectionsReached:         "MQRC_MAX_CONNS_LIMIT_REACHED",
	DescriptorError:               "MQRC_MD_ERROR",
	MissingReplyToQueue:           "MQRC_MISSING_REPLY_TO_Q",
	MessageTooBigForQueue:         "MQRC_MSG_TOO_BIG_FOR_Q",
	MessageTooBigForQueueManager:  "MQRC_MSG_TOO_BIG_FOR_Q_MGR",
	NoMessageAvailable:            "MQRC_NO_MSG_AVAILABLE",
	NotAuthorized:                 "MQRC_NOT_AUTHORIZED",
	NotOpenForBrowse:              "MQRC_NOT_OPEN_FOR_BROWSE",
	NotOpenForInput:               "MQRC_NOT_OPEN_FOR_INPUT",
	NotOpenForInquire:             "MQRC_NOT_OPEN_FOR_INQUIRE",
	NotOpenForOutput:              "MQRC_NOT_OPEN_FOR_OUTPUT",
	ObjectChanged:                 "MQRC_OBJECT_CHANGED",
	ObjectInUse:                   "MQRC_OBJECT_IN_USE",
	OptionNotValidForType:         "MQRC_OPTION_NOT_VALID_FOR_TYPE",
	OptionsError:                  "MQRC_OPTIONS_ERROR",
	PersistenceError:              "MQRC_PERSISTENCE_ERROR",
	PriorityError:                 "MQRC_PRIORITY_ERROR",
	PutInhibited:                  "MQRC_PUT_INHIBITED",
	QueueDeleted:                  "MQRC_Q_DELETED",
	QueueFull:                     "MQRC_Q_FULL",
	QueueNotEmpty:                 "MQRC_Q_NOT_EMPTY",
	QueueSpaceNotAvailable:        "MQRC_Q_SPACE_NOT_AVAILABLE",
	QueueTypeError:                "MQRC_Q_TYPE_ERROR",
	QueueManagerNameError:         "MQRC_Q_MGR_NAME_ERROR",
	QueueManagerNotAvailable:      "MQRC_Q_MGR_NOT_AVAILABLE",
	UnknownAliasBaseQueue:         "MQRC_UNKNOWN_ALIAS_BASE_Q",
	UnknownObjectName:             "MQRC_UNKNOWN_OBJECT_NAME",
	UnknownRemoteQueueManager:     "MQRC_UNKNOWN_REMOTE_Q_MGR",
	WaitIntervalError:             "MQRC_WAIT_INTERVAL_ERROR",
	TransmissionQueueTypeError:    "MQRC_XMIT_Q_TYPE_ERROR",
	TransmissionQueueUsageError:   "MQRC_XMIT_Q_USAGE_ERROR",
	ObjectAlreadyExists:           "MQRC_OBJECT_ALREADY_EXISTS",
	ObjectDamaged:                 "MQRC_OBJECT_DAMAGED",
	ResourceProblem:               "MQRC_RESOURCE_PROBLEM",
	DeadLetterHeaderError:         "MQRC_DLH_ERROR",
	ObjectNameError:               "MQRC_OBJECT_NAME_ERROR",
	UnexpectedError:               "MQRC_UNEXPECTED_ERROR",
	UnknownTransmissionQueue:      "MQRC_UNKNOWN_XMIT_Q",
	MessageTooBigForChannel:       "MQRC_MSG_TOO_BIG_FOR_CHANNEL",
	QueueDepthHigh:                "MQRC_Q_DEPTH_HIGH",
	QueueDepthLow:                 "MQRC_Q_DEPTH_LOW",
	TransmissionHeaderError:       "MQRC_XQH_ERROR",
	ClusterPutInhibited:           "MQRC_CLUSTER_PUT_INHIBITED",
	ClientIDInUse:                 "MQRC_CONN_TAG_IN_USE",
	ObjectNotUnique:               "MQRC_OBJECT_NOT_UNIQUE",
	BackoutThresholdReached:       "MQRC_BACKOUT_THRESHOLD_REACHED",
	TLSError:                      "MQRC_SSL_INITIALIZATION_ERROR",
	TopicStringError:              "MQRC_TOPIC_STRING_ERROR",
	NoSubscription:                "MQRC_NO_SUBSCRIPTION",
	SubscriptionInUse:             "MQRC_SUBSCRIPTION_IN_USE",
	SubscriptionAlreadyExists:     "MQRC_SUB_ALREADY_EXISTS",
	IdentityMismatch:              "MQRC_IDENTITY_MISMATCH",
	DurabilityNotAllowed:          "MQRC_DURABILITY_NOT_ALLOWED",
	NoRetainedMessage:             "MQRC_NO_RETAINED_MSG",
	SubscriptionNameError:         "MQRC_SUB_NAME_ERROR",
	PropertyNameError:             "MQRC_PROPERTY_NAME_ERROR",
	SelectorSyntaxError:           "MQRC_SELECTOR_SYNTAX_ERROR",
	PropertiesTooBig:              "MQRC_PROPERTIES_TOO_BIG",
	PutNotRetained:                "MQRC_PUT_NOT_RETAINED",
	PublicationFailure:            "MQRC_PUBLICATION_FAILURE",
	SubscribeInhibited:            "MQRC_SUB_INHIBITED",
	DurabilityNotAlterable:        "MQRC_DURABILITY_NOT_ALTERABLE",
	TopicNotAlterable:             "MQRC_TOPIC_NOT_ALTERABLE",
	InvalidDestination:            "MQRC_INVALID_DESTINATION",
	SelectorNotAlterable:          "MQRC_SELECTOR_NOT_ALTERABLE",
	PubSubInhibited:               "MQRC_PUBSUB_INHIBITED",
	ChannelNotAvailable:           "MQRC_CHANNEL_NOT_AVAILABLE",
	HostNotAvailable:              "MQRC_HOST_NOT_AVAILABLE",
	UnknownChannelName:            "MQRC_UNKNOWN_CHANNEL_NAME",
	CallInterrupted:               "MQRC_CALL_INTERRUPTED",
	AdminTopicStringError:         "MQRC_ADMIN_TOPIC_STRING_ERROR",
	SequenceError:                 "MQRCCF_MSG_SEQ_NUMBER_ERROR",
	ChannelStatusNotFound:         "MQRCCF_CHL_STATUS_NOT_FOUND",
	ClusterQueueUsageError:        "MQRCCF_CLUSTER_Q_USAGE_ERROR",
	SyntaxError:                   "MQRCCF_PARM_SYNTAX_ERROR",
	TopicStringAlreadyExists:      "MQRCCF_TOPIC_STRING_ALREADY_EXISTS",
	StreamDestinationNotSupported: "MQRCCF_STREAMQ_DEST_NOT_SUPP",
	StreamDestinationConflict:     "MQRCCF_STREAMQ_DEST_CONFLICT",
	StreamNotSupported:            "MQRCCF_STREAMQ_NOT_SUPPORTED",
	StreamConflict:                "MQRCCF_STREAMQ_CONFLICT",
	AlreadyDefined:                "MQRCCF_OBJECT_ALREADY_EXISTS",
	ObjectWrongType:               "MQRCCF_OBJECT_WRONG_TYPE",
	LikeObjectWrongType:           "MQRCCF_LIKE_OBJECT_WRONG_TYPE",
	ObjectOpen:                    "MQRCCF_OBJECT_OPEN",
	AttributeValueError:           "MQRCCF_ATTR_VALUE_ERROR",
	ChannelInUse:                  "MQRCCF_CHANNEL_IN_USE",
}

// Name returns IBM's name for the code, such as MQRC_Q_FULL.
func (r Reason) Name() string {
	if name, ok := reasonNames[r]; ok {
		return name
	}
	return fmt.Sprintf("MQRC_%d", int32(r))
}

func (r Reason) Error() string { return fmt.Sprintf("%d %s", int32(r), r.Name()) }

// Error is a call that failed. CallInterrupted means that it may have taken
// effect; with any other reason it did not.
type Error struct {
	Reason Reason
	Detail string // a sentence with the object and the cause; its wording may change
	Cause  error  // what lay beneath, such as a context's error; often nil
}

func (e *Error) Error() string {
	if e.Detail == "" {
		return e.Reason.Error()
	}
	return e.Reason.Error() + ": " + e.Detail
}

// Unwrap lets errors.Is and errors.As find the reason and the cause.
func (e *Error) Unwrap() []error {
	if e.Cause == nil {
		return []error{e.Reason}
	}
	return []error{e.Reason, e.Cause}
}
