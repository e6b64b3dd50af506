package commands

import (
	"strconv"
	"strings"

	"raftmq/mq"
)

// Cause refines a reason code. The zero Cause is the reason's usual one. The
// numbers are in checkpoints: add at the end.
type Cause uint8

// The causes.
const (
	CauseLeaseEnded Cause = iota + 1
	CauseWrongSecret
	CauseOutboxFull
	CauseConnectionEnded
	CauseTooManyUOWs
	CauseTooManyWaits
	CauseCredit
	CauseNoDelivery
	CauseHandleClosed
	CauseUOWEnded
	CauseUncommitted
	CauseNeedsForce
	CauseDefaultObject
	CauseTargetStreams
	CauseAlreadyTarget
	CauseSelfStream
	CauseCaseDiffers
	CauseWrongCommand
	CauseTooManyObjects
	CauseTopic
	CauseCopyOfCopy
	CauseBadEscape
	CauseNoModel
	CauseTemporary
	CauseNotPermanent
	CauseNoDeadLetterQueue
	CauseSameQueue
	CauseTooManyKeys
	CauseKeyInUOW
	CauseFixed
	CauseNoMatch
	CauseOwnConnection
	CauseStopped
	CauseDestination
	CauseNotSubscription
	CauseCloseOptions
	CauseModel
	CauseDynamic
	CauseLoop
	CauseNotRemote
	CauseCluster
	CauseChannel
	CauseHostedElsewhere
	CauseTooManyMembers
	CauseRequired
	CauseReceiver
	CauseRebuilt
	CauseOlderMover
	CauseOutOfTurn
	CauseQMgr
	CauseOwnQMgr
	CauseScope
	CauseSibling
	CauseFanOut
	CauseRolledBack
	CauseLogin
	CauseUser
	CauseFirstUser
	CauseLastUser
	CauseAdminOnly
	CausePasswordRequired
	CauseExit
	CausePeerName
	CausePartner
	CauseRule
	CauseRecord
	CauseInstances
	CauseScriptCommands
	CauseScriptBytes
	CauseScriptsStaged
	CauseScriptIncomplete
	CauseNotInScript
	CauseRehearsals
	CausePlanBytes
	CauseScriptsKept
	CauseScriptDiverged
	CauseRejected
	CauseCertificate
	CauseOnlyStored
	CauseReported
)

type situation struct {
	reason mq.Reason
	cause  Cause
}

const wayBackIn = "; an administrator can always get in on a node, with --server unix:DATA"

const fixedSentence = "{other} of {object} cannot change; delete the object and define it again"

var sentences = map[situation]string{
	{mq.ResourceProblem, CauseScriptCommands}: "the script has more than {limit} commands, the most that can be taken as one: split it",
	{mq.ResourceProblem, CauseScriptBytes}:    "the script has more than {limit} bytes, the most that can be taken as one: split it",
	{mq.ResourceProblem, CauseScriptsStaged}:  "too many other scripts are being sent to the cluster: try again when they have ended",
	{mq.ResourceProblem, CauseRehearsals}:     "users who are not administrators may start {limit} scripts at once, and then one a second: try again",
	{mq.ResourceProblem, CausePlanBytes}:      "the plan has more than {limit} bytes: split the script",
	{mq.ResourceProblem, CauseScriptsKept}:    "the cluster already keeps track of {limit} scripts, which is the limit",
	{mq.OptionsError, CauseScriptIncomplete}:  "the connection holds {actual} commands of the script, and not {limit}: send it again",
	{mq.OptionsError, CauseNotInScript}:       "{object} is no change of configuration, and cannot be part of a script that runs as one command: run it apart",
	{mq.UnexpectedError, CauseScriptDiverged}: "a fault in raftmq: this command passed its rehearsal and then failed, and the {actual} before it have been applied",

	{mq.ConnectionBroken, CauseLeaseEnded}:      "the connection was silent for longer than its lease, and has been ended",
	{mq.ConnectionBroken, CauseOutboxFull}:      "the connection left more than {limit} replies unconfirmed, and has been ended",
	{mq.ConnectionBroken, CauseConnectionEnded}: "the connection has ended; most likely its lease ran out",
	{mq.ConnectionBroken, CauseRolledBack}:      "the cluster has lost work that it did for this connection, as after a restore or a recovery from a lost quorum",
	{mq.NotAuthorized, CauseWrongSecret}:        "the connection belongs to another client",
	{mq.ClientIDInUse, 0}:                       "another connection has the client id '{object}', and it or this one asked to be the only one; a connection that was cut off keeps its id until its lease ends",
	{mq.MaxConnectionsReached, 0}:               "the cluster has its limit of {limit} connections",
	{mq.QueueManagerNameError, 0}:               "there is no queue manager {object}; this cluster has {other}",
	{mq.QueueManagerNotAvailable, 0}:            "the cluster has no queue manager yet",

	{mq.UnknownObjectName, 0}:                "{object} is not defined",
	{mq.UnknownObjectName, CauseCaseDiffers}: "{object} is not defined, but {other} is: names are case-sensitive, and MQSC folds them to upper case unless they are quoted",
	{mq.OptionsError, 0}:                     "open {object} for output, browse, inquire or one kind of input, with no unknown option",
	{mq.OptionsError, CauseCredit}:           "credit must not be negative, and one connection may have {limit} messages held or asked for",
	{mq.HandleNotAvailable, 0}:               "the connection has {limit} handles open, which is the queue manager's MAXHANDS",
	{mq.HandleError, 0}:                      "the handle is not open",
	{mq.HandleError, CauseHandleClosed}:      "the handle on {object} was closed",
	{mq.HandleError, CauseNoDelivery}:        "delivery {actual} is not held; it may have been settled already",
	{mq.ObjectInUse, 0}:                      "{object} is open for input elsewhere, and one of the two wants it alone",
	{mq.ObjectChanged, 0}:                    "{object} was altered with FORCE; open it again",
	{mq.NotOpenForOutput, 0}:                 "{object} was not opened for output",
	{mq.NotOpenForInput, 0}:                  "{object} was not opened for input",
	{mq.NotOpenForBrowse, 0}:                 "{object} was not opened for browse",
	{mq.NotOpenForInquire, 0}:                "{object} was not opened for inquire",

	{mq.PriorityError, 0}:                "a message for {object} has a priority that is not from 0 to 9",
	{mq.ExpiryError, 0}:                  "a message for {object} has an expiry that is negative or too long",
	{mq.PutInhibited, 0}:                 "{object} has PUT(DISABLED)",
	{mq.QueueFull, 0}:                    "{object} is full: CURDEPTH({actual}) MAXDEPTH({limit})",
	{mq.MessageTooBigForQueue, 0}:        "the message has {actual} bytes, and {object} has MAXMSGL({limit})",
	{mq.MessageTooBigForQueueManager, 0}: "the message has {actual} bytes, and queue manager {object} has MAXMSGL({limit}); ALTER QMGR MAXMSGL raises it, up to 104857600",
	{mq.DataLengthError, 0}:              "the put names {actual} chunks, and {limit} were kept for it",
	{mq.BackedOut, 0}:                    "an earlier put to {object} was refused, and the handle stops at a refusal",

	{mq.GetInhibited, 0}:                         "{object} has GET(DISABLED)",
	{mq.NoMessageAvailable, 0}:                   "{object} has no message to give",
	{mq.CallInterrupted, 0}:                      "the get from {object} was cancelled, and took nothing",
	{mq.CallInterrupted, CauseUOWEnded}:          "the unit of work ended while the get from {object} was waiting, and it took nothing",
	{mq.ResourceProblem, CauseTooManyWaits}:      "the connection has its limit of {limit} waiting gets and consumers",
	{mq.ResourceProblem, CauseTooManyObjects}:    "the queue manager has its limit of {limit} objects of this kind",
	{mq.SyncpointLimitReached, 0}:                "the unit of work has {limit} messages, which is the queue manager's MAXUMSGS",
	{mq.SyncpointLimitReached, CauseTooManyUOWs}: "the connection has its limit of {limit} units of work open",

	{mq.ObjectNameError, 0}:               "{object} is not a valid name",
	{mq.SyntaxError, CauseWrongCommand}:   "this command does not apply to objects of type {object}",
	{mq.AttributeValueError, 0}:           "attribute {other} of {object} cannot be set to that value",
	{mq.AlreadyDefined, 0}:                "{object} exists; add REPLACE to redefine it, or use ALTER",
	{mq.QueueNotEmpty, 0}:                 "{object} has CURDEPTH({actual}); add PURGE, or the close option that purges, to delete it with its messages",
	{mq.ObjectOpen, 0}:                    "{object} is open; open handles: {actual}",
	{mq.ObjectOpen, CauseUncommitted}:     "{object} has messages that are uncommitted or held by a client: {actual}",
	{mq.ObjectOpen, CauseNeedsForce}:      "{object} is in use, so changing {other} needs ALTER with FORCE",
	{mq.ObjectOpen, CauseDefaultObject}:   "{object} gives new objects their defaults, and cannot be deleted",
	{mq.StreamDestinationNotSupported, 0}: "{object} cannot stream to {other}, which is a SYSTEM queue",
	{mq.StreamNotSupported, 0}:            "{object} is a SYSTEM queue that cannot have a STREAMQ",
	{mq.StreamConflict, 0}:                "{object} cannot have both USAGE(XMITQ) and a STREAMQ",

	{mq.StreamDestinationConflict, CauseSelfStream}:    "{object} cannot stream to itself",
	{mq.StreamDestinationConflict, CauseTargetStreams}: "{object} cannot stream to {other}, which has a STREAMQ of its own: chains and loops are not allowed",
	{mq.StreamDestinationConflict, CauseAlreadyTarget}: "{object} cannot have a STREAMQ, because {other} streams to it: chains and loops are not allowed",

	{mq.UnknownAliasBaseQueue, 0}:                 "{object} is an alias of '{other}', which is not defined",
	{mq.AliasBaseQueueTypeError, 0}:               "{object} is an alias of {other}, which is an alias or a model queue",
	{mq.OptionNotValidForType, 0}:                 "{object} is not a local queue, so it can only be put to",
	{mq.QueueTypeError, 0}:                        "{object} is a model queue, which holds no messages; opening it makes a queue that does",
	{mq.DynamicQueueNameError, 0}:                 "'{object}' cannot name a dynamic queue: give a valid name, or up to 32 characters and then *",
	{mq.ObjectAlreadyExists, 0}:                   "a queue named {object} exists; end the dynamic name with * to make it unique",
	{mq.QueueDeleted, 0}:                          "the dynamic queue {object} has been deleted; a temporary one goes when its creator closes it or disconnects",
	{mq.OptionNotValidForType, CauseNotPermanent}: "a close can delete only a permanent dynamic queue, and {object} is not one",
	{mq.QueueNotEmpty, CauseUncommitted}:          "{object} has messages that are uncommitted or held by a client: {actual}",
	{mq.OptionsError, CauseCloseOptions}:          "close {object} with one known option at most",
	{mq.ObjectWrongType, 0}:                       "{object} has the type {other}",
	{mq.LikeObjectWrongType, 0}:                   "LIKE needs an object of the same type, and {object} has the type {other}",
	{mq.UnknownObjectName, CauseNoMatch}:          "there is nothing of that type to show for {object}",
	{mq.ObjectOpen, CauseOwnConnection}:           "{object} is the connection that this command came on",
	{mq.ConnectionBroken, CauseStopped}:           "the connection was ended by STOP CONN, from user {other}",

	{mq.StreamDestinationNotSupported, CauseModel}:  "{object} cannot stream to {other}, which is a model queue",
	{mq.StreamNotSupported, CauseDynamic}:           "{object} is a dynamic queue, and keeps its model's STREAMQ",
	{mq.StreamDestinationConflict, CauseCopyOfCopy}: "{object} needs a MUSTDUP copy of each message, and a streamed copy is never streamed again",

	{mq.TopicStringError, 0}:                  "a topic string is needed, in UTF-8, of up to {limit} bytes and {actual} levels",
	{mq.TopicStringError, CauseBadEscape}:     "'{object}' is not a WSCHEMA(CHAR) pattern: % must be followed by *, ? or %, and with a wildcard it may have 1024 characters",
	{mq.TopicStringAlreadyExists, 0}:          "the topic string '{object}' already has an object, {other}",
	{mq.AdminTopicStringError, 0}:             "'{object}' is under $SYS/MQ/, where only the queue manager publishes",
	{mq.PubSubInhibited, 0}:                   "queue manager {object} has PSMODE(DISABLED)",
	{mq.PutInhibited, CauseTopic}:             "the topic '{object}' has PUB(DISABLED)",
	{mq.SubscribeInhibited, 0}:                "the topic '{object}' has SUB(DISABLED)",
	{mq.DurabilityNotAllowed, 0}:              "the topic '{object}' has DURSUB(NO)",
	{mq.PublicationFailure, 0}:                "nobody was given the publication on '{object}', since the subscription '{other}' must have it and cannot",
	{mq.OptionsError, CauseTopic}:             "only a publication can be retained, and {object} is a queue",
	{mq.PutNotRetained, 0}:                    "'{object}' would be more than the limit of {limit} retained publications",
	{mq.NoRetainedMessage, 0}:                 "the topic '{object}' has no retained publication",
	{mq.SubscriptionNameError, 0}:             "a durable, shared or resumed subscription needs a name of its own, of up to 10240 bytes",
	{mq.SubscriptionAlreadyExists, 0}:         "the subscription '{object}' exists",
	{mq.NoSubscription, 0}:                    "there is no subscription '{object}' to resume",
	{mq.NoSubscription, CauseNotSubscription}: "the handle on {object} has no subscription",
	{mq.SubscriptionInUse, 0}:                 "the subscription '{object}' is open elsewhere; only subscribers that all ask to share it can have it at once",
	{mq.IdentityMismatch, 0}:                  "the subscription '{object}' has VARUSER(FIXED), and belongs to {other}",
	{mq.DurabilityNotAlterable, 0}:            "the subscription '{object}' has DURABLE({other}), which cannot change",
	{mq.TopicNotAlterable, 0}:                 "the subscription '{object}' is on '{other}'; remove it to subscribe to another topic under that name",
	{mq.SelectorNotAlterable, 0}:              "the subscription '{object}' has the selector '{other}'; remove it to use another under that name",
	{mq.TopicNotAlterable, CauseFixed}:        fixedSentence,
	{mq.SelectorNotAlterable, CauseFixed}:     fixedSentence,
	{mq.AttributeValueError, CauseFixed}:      fixedSentence,
	{mq.SelectorSyntaxError, 0}:               "the selector is not valid at position {actual}",
	{mq.InvalidDestination, 0}:                "the subscription '{object}' needs a DEST, or DESTCLAS(MANAGED)",
	{mq.InvalidDestination, CauseFixed}:       "the subscription '{object}' has another destination, {other}; remove it, or use ALTER SUB, to change that",
	{mq.InvalidDestination, CauseTopic}:       "{object} leads to a topic, and a queue is needed",
	{mq.InvalidDestination, CauseTemporary}:   "{object} is a temporary queue, which a durable subscription would outlive",
	{mq.InvalidDestination, CauseNoModel}:     "the topic's MDURMDL or MNDURMDL is {object}, which is not a model queue",
	{mq.ObjectOpen, CauseDestination}:         "{object} is the destination of the subscription '{other}'",

	{mq.BackedOut, CauseRejected}:                  "a consumer of {object} has rejected the message",
	{mq.BackoutThresholdReached, 0}:                "the message has reached BOTHRESH({limit}) of {object}",
	{mq.UnknownObjectName, CauseNoDeadLetterQueue}: "queue manager {object} has no DEADQ",
	{mq.InvalidDestination, CauseSameQueue}:        "the message is on {object} already",
	{mq.DeadLetterHeaderError, 0}:                  "message {other} on {object} has no dead-letter header to say where it was bound; name a queue",
	{mq.ResourceProblem, CauseTooManyKeys}:         "the cluster remembers its limit of {limit} idempotency keys; lower IDEMPTTL",
	{mq.OptionsError, CauseKeyInUOW}:               "a put to {object} in a unit of work cannot have an idempotency key; give the key to the commit",

	{mq.UnknownRemoteQueueManager, 0}:              "{other} has no way to queue manager {object}: no transmission queue or alias of that name, no such member of a cluster, and no DEFXMITQ",
	{mq.UnknownRemoteQueueManager, CauseNotRemote}: "{object} cannot be used as a queue: it needs an RNAME, and an RQMNAME other than this queue manager",
	{mq.UnknownRemoteQueueManager, CauseLoop}:      "{object} leads through more than {limit} aliases and remote definitions, so they form a loop",
	{mq.UnknownTransmissionQueue, 0}:               "the transmission queue {object} is not defined",
	{mq.TransmissionQueueTypeError, 0}:             "{object} is a {other}, and a transmission queue must be a local queue",
	{mq.TransmissionQueueUsageError, 0}:            "{object} needs USAGE(XMITQ) to be a transmission queue",
	{mq.TransmissionHeaderError, 0}:                "the message for {object} does not say where it is bound: put to a remote queue, or name a queue manager",
	{mq.QueueNotEmpty, CauseChannel}:               "{object} cannot become a transmission queue while it has messages, which are bound for nowhere",
	{mq.TooManyHops, 0}:                            "the message for {object} at {other} has crossed {limit} channels, so its route is a loop",

	{mq.AttributeValueError, CauseRequired}: "{object} needs a {other}",
	{mq.ObjectWrongType, CauseChannel}:      "{object} is a template or a receiver, and this command does not apply to it",
	{mq.HandleError, CauseChannel}:          "the handle is not on such a channel; a newer mover may have taken over",
	{mq.ChannelInUse, 0}:                    "channel {object} is started; STOP it first",
	{mq.ChannelInUse, CauseUncommitted}:     "channel {object} has messages in flight: {actual}. START it, and it settles them with its receiver; or, if that is gone for good, RESOLVE it",
	{mq.ChannelNotAvailable, 0}:             "the channel for {object} is not started",
	{mq.ChannelNotAvailable, CauseReceiver}: "channel {object} has been stopped on {other}",
	{mq.ChannelStatusNotFound, 0}:           "no channel that matches {object} has been started or used",
	{mq.ResourceProblem, CauseChannel}:      "channel {object} can have {limit} pings waiting, and none with CMDSCOPE(*)",
	{mq.UnknownChannelName, 0}:              "no queue manager there has a channel {object} with CHLTYPE({other})",
	{mq.UnknownChannelName, CauseChannel}:   "the channel {object} there does not match: it needs CHLTYPE({other}), and the same CLUSTER as its sender",
	{mq.ObjectNotUnique, CauseReceiver}:     "several queue managers there have a receiver {object}; name the transmission queue after the one that is meant",
	{mq.MessageTooBigForChannel, 0}:         "the message has {actual} bytes, and channel {object} has MAXMSGL({limit})",
	{mq.UnknownObjectName, CauseChannel}:    "channel {object} has USEDLQ(NO)",
	{mq.SequenceError, 0}:                   "the receiver of {object} has had {actual} messages, and the sender has {limit} on record, so one end was rebuilt or restored; check for lost or repeated messages, then RESET CHANNEL and START it",
	{mq.SequenceError, CauseRebuilt}:        "the sender of {object} on {other} is not the one that sent the last {actual} messages, so it was rebuilt; check for lost or repeated messages, then RESET CHANNEL and START it",
	{mq.SequenceError, CauseOlderMover}:     "the receiver of {object} has heard from a later state of this sender; if that was restored from a backup, RESET CHANNEL and START it",
	{mq.SequenceError, CauseOutOfTurn}:      "the batch does not follow message {actual} of channel {object}",

	{mq.UnknownObjectName, CauseHostedElsewhere}: "{object} is a cluster queue on another log, so it can only be put to from here; get from it on {other}",
	{mq.UnknownObjectName, CauseCluster}:         "{other} has no CLUSRCVR in the cluster {object}",
	{mq.ClusterPutInhibited, 0}:                  "{object} has PUT(DISABLED) on each of its hosts: {other}",
	{mq.ClusterQueueUsageError, 0}:               "{object} cannot have both USAGE(XMITQ) and a CLUSTER",
	{mq.TopicStringError, CauseCluster}:          "a cluster topic's string may have {limit} bytes",
	{mq.ResourceProblem, CauseCluster}:           "the queue manager has its limit of {limit} cluster queues and topics",
	{mq.ResourceProblem, CauseTooManyMembers}:    "this log knows its limit of {limit} cluster members",
	{mq.AttributeValueError, CauseCluster}:       "what {object} advertises is not valid on channel {other}",
	{mq.ObjectNotUnique, CauseCluster}:           "the cluster {other} has another queue manager named {object}; each needs its own name",
	{mq.ObjectNotUnique, CauseChannel}:           "the CLUSRCVR {object} is already that of {other}; each member needs its own channel name",
	{mq.PublicationFailure, CauseCluster}:        "nobody was given the publication on '{object}', since the cluster member {other} must have it and cannot",

	{mq.ObjectNotUnique, 0}:              "{object} exists on {other}, and a name can have only one disposition",
	{mq.UnknownObjectName, CauseScope}:   "{object} has QSGDISP({other})",
	{mq.AttributeValueError, CauseScope}: "the whole group has one {object}, so the command takes no CMDSCOPE(*)",
	{mq.AlreadyDefined, CauseQMgr}:       "queue manager {object} exists",
	{mq.ResourceProblem, CauseQMgr}:      "the cluster has its limit of {limit} queue managers",
	{mq.ObjectOpen, CauseOwnQMgr}:        "{object} can be deleted only through another queue manager",
	{mq.ObjectOpen, CauseQMgr}:           "queue manager {object} has connections or running channels; force the deletion to end them",
	{mq.QueueNotEmpty, CauseQMgr}:        "queue manager {object} has messages, {actual} of them on {other}; force the deletion to drop them",
	{mq.ConnectionBroken, CauseQMgr}:     "queue manager {object} has been deleted",

	{0, CauseOnlyStored}: "A channel of type {object} is only stored in raftmq, so nothing has started.",

	{mq.UnknownObjectName, CauseSibling}: "that name leads to {object} on {other}; ask that queue manager for that queue",
	{mq.ObjectOpen, CauseSibling}:        "{object} is on this log; to take it out of the cluster, delete its CLUSRCVR",

	{mq.ResourceProblem, CauseFanOut}:       "the batch makes more than {limit} copies, and goes in parts",
	{mq.SyncpointLimitReached, CauseFanOut}: "the unit of work has {limit} messages, counting streamed and published copies",

	{mq.NotAuthorized, 0}:                     "user '{user}' lacks the authority {other} on {object}",
	{mq.NotAuthorized, CauseAdminOnly}:        "user '{user}' is not in the group mqm, and {object} is for administrators",
	{mq.NotAuthorized, CauseLogin}:            "the login failed: give a user's name and password, or a user's certificate",
	{mq.NotAuthorized, CausePasswordRequired}: "channel {object} is under CHCKCLNT({other}), so this login needs a user's name and password" + wayBackIn,
	{mq.NotAuthorized, CauseRule}:             "{other} keeps '{user}' off channel {object}" + wayBackIn,
	{mq.NotAuthorized, CauseExit}:             "channel {object} is subject to {other}, which raftmq cannot honour and will not ignore, so it admits nobody",
	{mq.NotAuthorized, CauseCertificate}:      "the queue manager has {other}, which raftmq cannot honour and will not ignore, so channel {object} takes no certificate" + wayBackIn,
	{mq.NotAuthorized, CausePeerName}:         "the certificate's subject, '{other}', does not match the SSLPEER of channel {object}",
	{mq.NotAuthorized, CausePartner}:          "the receiving cluster is secured, so the sender needs SSLCIPH, and a certificate from a CA that it trusts",
	{mq.NotAuthorized, CauseReceiver}:         "to admit '{other}', the receiver {object} needs an SSLPEER or an SSLPEERMAP rule that names it, and an MCAUSER to put as",
	{mq.NotAuthorized, CauseWrongCommand}:     "the connection is a channel's, and cannot send the command {object}",
	{mq.NotAuthorized, CauseLastUser}:         "{object} is the last user, and without users nearby clients are administrators; remove it through the admin socket",
	{mq.TLSError, CauseChannel}:               "channel {object} has SSLCIPH({other}), so it needs TLS of at least that version",
	{mq.TLSError, CauseRequired}:              "channel {object} has SSLCAUTH(REQUIRED), so it needs a client certificate from a CA that the node trusts",
	{mq.QueueManagerNameError, CauseLogin}:    "there is no queue manager {object}",
	{mq.UnknownChannelName, CauseLogin}:       "queue manager {other} has no channel {object} with CHLTYPE(SVRCONN)",
	{mq.ChannelNotAvailable, CauseInstances}:  "channel {object} has reached its {other}({limit})",
	{mq.MaxConnectionsReached, CauseUser}:     "user '{object}' has {limit} connections, which is the queue manager's MAXUCONN",
	{mq.ConnectionBroken, CauseChannel}:       "channel {object} has been stopped",
	{mq.ConnectionBroken, CauseUser}:          "user '{object}' has been removed",
	{mq.ConnectionBroken, CauseFirstUser}:     "the cluster has its first user, so every client must now log in",
	{mq.AlreadyDefined, CauseUser}:            "user '{object}' exists",
	{mq.UnknownObjectName, CauseUser}:         "there is no user '{object}'",
	{mq.ResourceProblem, CauseUser}:           "the cluster has its limit of {limit} users",
	{mq.AttributeValueError, CauseRule}:       "that is not a valid rule for CHLAUTH('{object}')",
	{mq.AlreadyDefined, CauseRule}:            "CHLAUTH('{object}') has that {other} rule; add ACTION(REPLACE) to change it",
	{mq.UnknownObjectName, CauseRule}:         "CHLAUTH('{object}') has no such {other} rule",
	{mq.AttributeValueError, CauseRecord}:     "that is not a valid authority record for the profile '{object}'",
	{mq.UnknownObjectName, CauseRecord}:       "the profile '{object}' has no record of that type for '{other}'",
}

// Sentence names the object and the cause.
func (r *Refusal) Sentence() string {
	if r.Text != "" {
		return r.Text
	}
	if r.Cause == CauseReported { // by a mover, which gave no words
		return r.Reason.Name()
	}
	template, ok := sentences[situation{r.Reason, r.Cause}]
	if !ok {
		return r.Object
	}
	if r.StreamedFrom != "" {
		template += " (it is the STREAMQ of {from})"
	}
	sentence := strings.NewReplacer(
		"{object}", r.Object, "{other}", r.Other, "{from}", r.StreamedFrom, "{user}", r.User,
		"{limit}", strconv.FormatInt(r.Limit, 10), "{actual}", strconv.FormatInt(r.Actual, 10),
	).Replace(template)
	if r.OnQMgr != "" {
		sentence = "on " + r.OnQMgr + ", " + sentence
	}
	if r.Because != nil {
		sentence += "; " + r.Because.Err().Error()
	}
	return sentence
}
