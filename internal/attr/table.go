package attr

import (
	"slices"

	"raftmq/mq"
)

// maxCount is the top of most of IBM's ranges.
const maxCount = 999_999_999

// MaxLongText is IBM's limit on a topic string, a selector or a subscription's name.
const MaxLongText = 10240

// Words that several attributes share.
var (
	Enabled  = Word("ENABLED")
	Disabled = Word("DISABLED")
	Yes      = Word("YES")
	No       = Word("NO")
	AsParent = Word("ASPARENT")

	enabledOrNot = []string{Enabled.Text, Disabled.Text}
	yesOrNo      = []string{Yes.Text, No.Text}
)

// Groups of object types.
var (
	qmgr     = []Type{QMgr}
	local    = []Type{QLocal}
	model    = []Type{QModel}
	alias    = []Type{QAlias}
	stores   = []Type{QLocal, QModel} // queues that hold messages, and their templates
	queues   = []Type{QLocal, QAlias, QModel, QRemote}
	readable = []Type{QLocal, QAlias, QModel}
	topic    = []Type{Topic}
	topics   = []Type{Topic, TopicStatus}
	sub      = []Type{Sub}
	subs     = []Type{Sub, SubStatus, TopicSubStatus}
	objects  = slices.Concat(qmgr, queues, topic, sub, allChannels, authInfos, rule, []Type{Listener, Service, Process, Namelist, CommInfo, StorageClass, Structure})

	remote       = []Type{QRemote}
	advertised   = []Type{QLocal, QAlias, QRemote, ClusterQueue}
	channels     = []Type{Sender, Receiver, ClusterSender, ClusterReceiver, Server, Requester}
	allChannels  = []Type{Sender, Receiver, ClusterSender, ClusterReceiver, ServerConn, Server, Requester, ClientConn, AMQPChannel, MQTTChannel}
	authInfos    = []Type{OSAuthInfo, LDAPAuthInfo, CRLAuthInfo, OCSPAuthInfo}
	receivers    = []Type{Receiver, ClusterReceiver, Requester}
	dialled      = []Type{Sender, ClusterSender, ClusterReceiver, Server} // a CLUSRCVR says how others are to dial it
	weighted     = []Type{ClusterSender, ClusterReceiver, ClusterQMgr}
	chstatus     = []Type{ChannelStatus}
	member       = []Type{ClusterQMgr}
	clusterQueue = []Type{ClusterQueue}

	qstatus     = []Type{QStatus}
	qhandle     = []Type{QHandleStatus}
	conn        = []Type{Conn}
	connHandle  = []Type{ConnHandle}
	users       = []Type{Conn, QHandleStatus}
	subStatus   = []Type{SubStatus, TopicSubStatus}
	topicStatus = []Type{TopicStatus}
	publisher   = []Type{TopicPubStatus}
)

var table = slices.Concat(queueRows, pubSubRows, statusRows, networkRows, securityRows, storedRows)

var queueRows = []Def{
	// Any object.
	{ID: Descr, Keyword: "DESCR", On: objects, Kind: Text, Max: 64},
	{ID: CreatedDate, Keyword: "CRDATE", On: objects, Kind: Text, ReadOnly: true},
	{ID: CreatedTime, Keyword: "CRTIME", On: objects, Kind: Text, ReadOnly: true},
	{ID: AlteredDate, Keyword: "ALTDATE", On: objects, Kind: Text, ReadOnly: true},
	{ID: AlteredTime, Keyword: "ALTTIME", On: objects, Kind: Text, ReadOnly: true},

	// Queues of any type.
	{ID: QueueType, Keyword: "QTYPE", Synonyms: []string{"TYPE"}, On: queues, Kind: Choice, Words: []string{"QLOCAL", "QALIAS", "QMODEL", "QREMOTE"}, ReadOnly: true, Unshown: true},
	{ID: Put, Keyword: "PUT", On: queues, Kind: Choice, Words: enabledOrNot, Default: Enabled},
	{ID: Get, Keyword: "GET", On: readable, Kind: Choice, Words: enabledOrNot, Default: Enabled},
	{ID: DefPriority, Keyword: "DEFPRTY", On: queues, Max: mq.MaxPriority},
	{ID: DefPersistence, Keyword: "DEFPSIST", On: queues, Kind: Choice, Words: yesOrNo, Default: No},
	{ID: CapExpiry, Keyword: "CAPEXPRY", On: queues, Kind: Tenths, Min: 1, Max: maxCount, Words: []string{"NOLIMIT"}, Default: Word("NOLIMIT")},

	// Local and model queues.
	{ID: MaxDepth, Keyword: "MAXDEPTH", On: stores, Max: maxCount, Default: Int(5000)},
	{ID: MaxMsgLength, Keyword: "MAXMSGL", On: stores, Max: mq.MaxMessageBytes, Default: Int(4 << 20)},
	{ID: DeliverySequence, Keyword: "MSGDLVSQ", On: stores, Kind: Choice, Words: []string{"PRIORITY", "FIFO"}, Default: Word("PRIORITY")},
	{ID: Share, Keyword: "SHARE", On: local, Kind: Flag, Words: []string{"SHARE", "NOSHARE"}, Default: Word("SHARE")},
	{ID: Share, Keyword: "SHARE", On: model, Kind: Flag, Words: []string{"SHARE", "NOSHARE"}, Default: Word("NOSHARE")},
	{ID: DefShareOption, Keyword: "DEFSOPT", On: local, Kind: Choice, Words: []string{"SHARED", "EXCL"}, Default: Word("SHARED")},
	{ID: DefShareOption, Keyword: "DEFSOPT", On: model, Kind: Choice, Words: []string{"SHARED", "EXCL"}, Default: Word("EXCL")},
	{ID: Usage, Keyword: "USAGE", On: stores, Kind: Choice, Words: []string{"NORMAL", "XMITQ"}, Default: Word("NORMAL")},
	{ID: StreamQueue, Keyword: "STREAMQ", On: stores, Kind: Name},
	{ID: StreamQoS, Keyword: "STRMQOS", On: stores, Kind: Choice, Words: []string{"BESTEF", "MUSTDUP"}, Default: Word("BESTEF")},
	{ID: DefType, Keyword: "DEFTYPE", On: local, Kind: Choice, Words: []string{"PREDEFINED", "TEMPDYN", "PERMDYN"}, Default: Word("PREDEFINED"), ReadOnly: true},
	{ID: DefType, Keyword: "DEFTYPE", On: model, Kind: Choice, Words: []string{"TEMPDYN", "PERMDYN", "SHAREDYN"}, Default: Word("TEMPDYN")},
	{ID: NonPersistentClass, Keyword: "NPMCLASS", On: stores, Kind: Choice, Words: []string{"HIGH", "NORMAL"}, Default: Word("HIGH")},
	{ID: BackoutThreshold, Keyword: "BOTHRESH", On: stores, Max: maxCount},
	{ID: BackoutQueue, Keyword: "BOQNAME", On: stores, Kind: Name},
	{ID: HardenBackout, Keyword: "HARDENBO", On: stores, Kind: Flag, Words: []string{"HARDENBO", "NOHARDENBO"}, Default: Word("HARDENBO"), NoEffect: true},
	{ID: DepthHigh, Keyword: "QDEPTHHI", On: stores, Max: 100, Default: Int(80)},
	{ID: DepthLow, Keyword: "QDEPTHLO", On: stores, Max: 100, Default: Int(20)},
	{ID: DepthHighEvent, Keyword: "QDPHIEV", On: stores, Kind: Choice, Words: enabledOrNot, Default: Disabled},
	{ID: DepthLowEvent, Keyword: "QDPLOEV", On: stores, Kind: Choice, Words: enabledOrNot, Default: Disabled},
	{ID: DepthMaxEvent, Keyword: "QDPMAXEV", On: stores, Kind: Choice, Words: enabledOrNot, Default: Enabled},
	{ID: Trigger, Keyword: "TRIGGER", On: stores, Kind: Flag, Words: []string{"TRIGGER", "NOTRIGGER"}, Default: Word("NOTRIGGER"), NoEffect: true},
	{ID: TriggerType, Keyword: "TRIGTYPE", On: stores, Kind: Choice, Words: []string{"FIRST", "EVERY", "DEPTH", "NONE"}, Default: Word("FIRST"), NoEffect: true},
	{ID: TriggerDepth, Keyword: "TRIGDPTH", On: stores, Min: 1, Max: maxCount, Default: Int(1), NoEffect: true},
	{ID: TriggerPriority, Keyword: "TRIGMPRI", On: stores, Max: mq.MaxPriority, NoEffect: true},
	{ID: TriggerData, Keyword: "TRIGDATA", On: stores, Kind: Text, Max: 64, NoEffect: true},
	{ID: InitiationQueue, Keyword: "INITQ", On: stores, Kind: Name, NoEffect: true},
	{ID: ProcessName, Keyword: "PROCESS", On: stores, Kind: Name, NoEffect: true},
	{ID: CurDepth, Keyword: "CURDEPTH", On: []Type{QLocal, QStatus}, ReadOnly: true},
	{ID: InputHandles, Keyword: "IPPROCS", On: []Type{QLocal, QStatus}, ReadOnly: true},
	{ID: OutputHandles, Keyword: "OPPROCS", On: []Type{QLocal, QStatus}, ReadOnly: true},

	// Alias queues.
	{ID: Target, Keyword: "TARGET", Synonyms: []string{"TARGQ"}, On: alias, Kind: Name},
	{ID: TargetType, Keyword: "TARGTYPE", On: alias, Kind: Choice, Words: []string{"QUEUE", "TOPIC"}, Default: Word("QUEUE")},

	// The queue manager.
	{ID: MaxMsgLength, Keyword: "MAXMSGL", On: qmgr, Min: 32 << 10, Max: mq.MaxMessageBytes, Default: Int(4 << 20)},
	{ID: MaxUncommitted, Keyword: "MAXUMSGS", On: qmgr, Min: 1, Max: maxCount, Default: Int(10000)},
	{ID: MaxHandles, Keyword: "MAXHANDS", On: qmgr, Max: maxCount, Default: Int(256)},
	{ID: MaxPriority, Keyword: "MAXPRTY", On: qmgr, Default: Int(mq.MaxPriority), ReadOnly: true},
	{ID: CommandLevel, Keyword: "CMDLEVEL", On: qmgr, Default: Int(940), ReadOnly: true},
	{ID: Platform, Keyword: "PLATFORM", On: qmgr, Kind: Text, Default: Word("UNIX"), ReadOnly: true},
	{ID: DeadLetterQueue, Keyword: "DEADQ", On: qmgr, Kind: Name, Guarded: true},
	{ID: KeyLifetime, Keyword: "IDEMPTTL", On: qmgr, Kind: Tenths, Min: 1, Max: maxCount, Default: Int(24 * 60 * 60 * 10)},
	{ID: PubSubMode, Keyword: "PSMODE", On: qmgr, Kind: Choice, Words: []string{"ENABLED", "COMPAT", "DISABLED"}, Default: Word("ENABLED")},
	{ID: PerformanceEvents, Keyword: "PERFMEV", On: qmgr, Kind: Choice, Words: enabledOrNot, Default: Disabled},
	{ID: ConfigEvents, Keyword: "CONFIGEV", On: qmgr, Kind: Choice, Words: enabledOrNot, Default: Disabled},
	{ID: AuthorityEvents, Keyword: "AUTHOREV", On: qmgr, Kind: Choice, Words: enabledOrNot, Default: Disabled, NoEffect: true},
	{ID: InhibitEvents, Keyword: "INHIBTEV", On: qmgr, Kind: Choice, Words: enabledOrNot, Default: Disabled, NoEffect: true},
	{ID: LocalEvents, Keyword: "LOCALEV", On: qmgr, Kind: Choice, Words: enabledOrNot, Default: Disabled, NoEffect: true},
	{ID: RemoteEvents, Keyword: "REMOTEEV", On: qmgr, Kind: Choice, Words: enabledOrNot, Default: Disabled, NoEffect: true},
	{ID: ChannelEvents, Keyword: "CHLEV", On: qmgr, Kind: Choice, Words: []string{"DISABLED", "ENABLED", "EXCEPTION"}, Default: Word("DISABLED"), NoEffect: true},
	{ID: CommandEvents, Keyword: "CMDEV", On: qmgr, Kind: Choice, Words: []string{"DISABLED", "ENABLED", "NODISPLAY"}, Default: Word("DISABLED"), NoEffect: true},
	{ID: StartStopEvents, Keyword: "STRSTPEV", On: qmgr, Kind: Choice, Words: enabledOrNot, Default: Enabled, NoEffect: true},
	{ID: TriggerInterval, Keyword: "TRIGINT", On: qmgr, Max: maxCount, Default: Int(maxCount), NoEffect: true},
}

var pubSubRows = []Def{
	// Topics. ASPARENT takes the nearest ancestor's value, and in the end SYSTEM.BASE.TOPIC's.
	{ID: TopicStr, Keyword: "TOPICSTR", On: topic, Kind: TopicString, Max: MaxLongText, Fixed: true},
	{ID: Publish, Keyword: "PUB", On: topics, Kind: Choice, Words: []string{"ASPARENT", "ENABLED", "DISABLED"}, Default: Word("ASPARENT")},
	{ID: Subscribe, Keyword: "SUB", On: topics, Kind: Choice, Words: []string{"ASPARENT", "ENABLED", "DISABLED"}, Default: Word("ASPARENT")},
	{ID: DurableSubs, Keyword: "DURSUB", On: topics, Kind: Choice, Words: []string{"ASPARENT", "YES", "NO"}, Default: Word("ASPARENT")},
	{ID: DefPriority, Keyword: "DEFPRTY", On: topics, Max: mq.MaxPriority, Words: []string{"ASPARENT"}, Default: AsParent},
	{ID: DefPersistence, Keyword: "DEFPSIST", On: topics, Kind: Choice, Words: []string{"ASPARENT", "YES", "NO"}, Default: Word("ASPARENT")},
	{ID: CapExpiry, Keyword: "CAPEXPRY", On: topics, Kind: Tenths, Min: 1, Max: maxCount, Words: []string{"ASPARENT", "NOLIMIT"}, Default: AsParent},
	{ID: PersistentDelivery, Keyword: "PMSGDLV", On: topics, Kind: Choice, Words: []string{"ASPARENT", "ALL", "ALLDUR", "ALLAVAIL"}, Default: Word("ASPARENT")},
	{ID: NonPersistentDelivery, Keyword: "NPMSGDLV", On: topics, Kind: Choice, Words: []string{"ASPARENT", "ALL", "ALLDUR", "ALLAVAIL"}, Default: Word("ASPARENT")},
	{ID: UseDeadLetterQueue, Keyword: "USEDLQ", On: topics, Kind: Choice, Words: []string{"ASPARENT", "YES", "NO"}, Default: Word("ASPARENT")},
	{ID: PublishScope, Keyword: "PUBSCOPE", On: topics, Kind: Choice, Words: []string{"ASPARENT", "ALL", "QMGR"}, Default: Word("ASPARENT")},
	{ID: SubscribeScope, Keyword: "SUBSCOPE", On: topics, Kind: Choice, Words: []string{"ASPARENT", "ALL", "QMGR"}, Default: Word("ASPARENT")},
	{ID: DurableModel, Keyword: "MDURMDL", On: topics, Kind: Name},
	{ID: NonDurableModel, Keyword: "MNDURMDL", On: topics, Kind: Name},
	{ID: Wildcard, Keyword: "WILDCARD", On: topic, Kind: Choice, Words: []string{"PASSTHRU", "BLOCK"}, Default: Word("PASSTHRU")},

	// Subscriptions.
	{ID: TopicStr, Keyword: "TOPICSTR", On: []Type{Sub, SubStatus}, Kind: TopicString, Max: MaxLongText, Fixed: true},
	{ID: TopicObject, Keyword: "TOPICOBJ", On: sub, Kind: Name, Fixed: true},
	{ID: Destination, Keyword: "DEST", On: sub, Kind: Name},
	{ID: DestinationClass, Keyword: "DESTCLAS", On: sub, Kind: Choice, Words: []string{"PROVIDED", "MANAGED"}, Default: Word("PROVIDED"), Fixed: true},
	{ID: DestinationCorrelID, Keyword: "DESTCORL", On: sub, Kind: Hex, Max: 24},
	{ID: SubSelector, Keyword: "SELECTOR", On: sub, Kind: Selector, Max: MaxLongText, Fixed: true},
	{ID: SubExpiry, Keyword: "EXPIRY", On: sub, Kind: Tenths, Min: 1, Max: maxCount, Words: []string{"UNLIMITED"}, Default: Word("UNLIMITED")},
	{ID: PublishPriority, Keyword: "PUBPRTY", On: sub, Max: mq.MaxPriority, Words: []string{"ASPUB", "ASQDEF"}, Default: Word("ASPUB")},
	{ID: RequestOnly, Keyword: "REQONLY", On: sub, Kind: Choice, Words: yesOrNo, Default: No, NoEffect: true},
	{ID: SubscribeScope, Keyword: "SUBSCOPE", On: sub, Kind: Choice, Words: []string{"ALL", "QMGR"}, Default: Word("ALL"), Fixed: true},
	{ID: WildcardScheme, Keyword: "WSCHEMA", On: sub, Kind: Choice, Words: []string{"TOPIC", "CHAR"}, Default: Word("TOPIC"), Fixed: true},
	{ID: VariableUser, Keyword: "VARUSER", On: sub, Kind: Choice, Words: []string{"ANY", "FIXED"}, Default: Word("ANY")},
	{ID: SubUser, Keyword: "SUBUSER", On: subs, Kind: Text, Max: 256},
	{ID: UserData, Keyword: "USERDATA", On: sub, Kind: Text, Max: MaxLongText},
	{ID: Durable, Keyword: "DURABLE", On: subs, Kind: Choice, Words: yesOrNo, Default: Yes, ReadOnly: true},

	// IBM rejects these on DEFINE SUB, but articles about it use them. Each can only
	// say what is so anyway.
	{ID: SubType, Keyword: "SUBTYPE", On: subs, Kind: Choice, Words: []string{"ADMIN", "API"}, Default: Word("ADMIN")},
	{ID: DurableSubs, Keyword: "DURSUB", On: sub, Kind: Choice, Words: []string{"YES"}, Default: Word("YES"), Unshown: true},
	{ID: DestinationType, Keyword: "DESTTYPE", On: sub, Kind: Choice, Words: []string{"QUEUE"}, Default: Word("QUEUE"), Unshown: true},
}

var statusRows = []Def{
	// QSTATUS. UNCOM is NO or a count, and MSGAGE is in seconds.
	{ID: Uncommitted, Keyword: "UNCOM", On: qstatus, Words: []string{"NO"}, ReadOnly: true},
	{ID: MessageAge, Keyword: "MSGAGE", On: qstatus, ReadOnly: true},
	{ID: LastPutDate, Keyword: "LPUTDATE", On: qstatus, Kind: Text, ReadOnly: true},
	{ID: LastPutTime, Keyword: "LPUTTIME", On: qstatus, Kind: Text, ReadOnly: true},
	{ID: LastGetDate, Keyword: "LGETDATE", On: qstatus, Kind: Text, ReadOnly: true},
	{ID: LastGetTime, Keyword: "LGETTIME", On: qstatus, Kind: Text, ReadOnly: true},
	{ID: Skipped, Keyword: "SKIPPED", On: []Type{QStatus, SubStatus, TopicSubStatus}, ReadOnly: true},

	// Handles and connections.
	{ID: OpenForInput, Keyword: "INPUT", On: qhandle, Kind: Choice, Words: []string{"NO", "SHARED", "EXCL"}, ReadOnly: true},
	{ID: OpenForOutput, Keyword: "OUTPUT", On: qhandle, Kind: Choice, Words: yesOrNo, ReadOnly: true},
	{ID: OpenForBrowse, Keyword: "BROWSE", On: qhandle, Kind: Choice, Words: yesOrNo, ReadOnly: true},
	{ID: OpenForInquire, Keyword: "INQUIRE", On: qhandle, Kind: Choice, Words: yesOrNo, ReadOnly: true},
	{ID: HandleState, Keyword: "HSTATE", On: []Type{QHandleStatus, ConnHandle}, Kind: Choice, Words: []string{"ACTIVE", "INACTIVE"}, ReadOnly: true},
	{ID: ObjectName, Keyword: "OBJNAME", On: connHandle, Kind: Text, ReadOnly: true},
	{ID: ObjectType, Keyword: "OBJTYPE", On: connHandle, Kind: Choice, Words: []string{"QUEUE", "TOPIC", "CHANNEL"}, ReadOnly: true},
	{ID: OpenOptions, Keyword: "OPENOPTS", On: connHandle, Kind: Text, ReadOnly: true},
	{ID: SubName, Keyword: "SUBNAME", On: connHandle, Kind: Text, ReadOnly: true},
	{ID: TopicStr, Keyword: "TOPICSTR", On: connHandle, Kind: Text, ReadOnly: true},
	{ID: Application, Keyword: "APPLTAG", On: users, Kind: Text, ReadOnly: true},
	{ID: ConnectionName, Keyword: "CONNAME", On: users, Kind: Text, ReadOnly: true},
	{ID: UserID, Keyword: "USERID", On: users, Kind: Text, ReadOnly: true},
	{ID: ConnectionID, Keyword: "CONN", On: qhandle, Kind: Text, ReadOnly: true},
	{ID: ClientID, Keyword: "CLIENTID", On: conn, Kind: Text, ReadOnly: true},
	{ID: UOWState, Keyword: "UOWSTATE", On: conn, Kind: Choice, Words: []string{"NONE", "ACTIVE"}, ReadOnly: true},
	{ID: UOWStartDate, Keyword: "UOWSTDA", On: conn, Kind: Text, ReadOnly: true},
	{ID: UOWStartTime, Keyword: "UOWSTTI", On: conn, Kind: Text, ReadOnly: true},

	// Subscriptions and topics.
	{ID: SubID, Keyword: "SUBID", On: subs, Kind: Text, ReadOnly: true},
	{ID: ActiveConnection, Keyword: "ACTCONN", On: []Type{SubStatus, TopicSubStatus, TopicPubStatus}, Kind: Text, ReadOnly: true},
	{ID: Messages, Keyword: "NUMMSGS", On: subStatus, ReadOnly: true},
	{ID: LastMessageDate, Keyword: "LMSGDATE", On: subStatus, Kind: Text, ReadOnly: true},
	{ID: LastMessageTime, Keyword: "LMSGTIME", On: subStatus, Kind: Text, ReadOnly: true},
	{ID: ResumedDate, Keyword: "RESMDATE", On: subStatus, Kind: Text, ReadOnly: true},
	{ID: ResumedTime, Keyword: "RESMTIME", On: subStatus, Kind: Text, ReadOnly: true},
	{ID: SubName, Keyword: "SUBNAME", On: []Type{TopicSubStatus}, Kind: Text, ReadOnly: true},
	{ID: AdminTopic, Keyword: "ADMIN", On: topicStatus, Kind: Text, ReadOnly: true},
	{ID: Publishers, Keyword: "PUBCOUNT", On: topicStatus, ReadOnly: true},
	{ID: Subscribers, Keyword: "SUBCOUNT", On: topicStatus, ReadOnly: true},
	{ID: HasRetained, Keyword: "RETAINED", On: topicStatus, Kind: Choice, Words: yesOrNo, ReadOnly: true},
	{ID: Publications, Keyword: "NUMPUBS", On: publisher, ReadOnly: true},
	{ID: LastPublishDate, Keyword: "LPUBDATE", On: publisher, Kind: Text, ReadOnly: true},
	{ID: LastPublishTime, Keyword: "LPUBTIME", On: publisher, Kind: Text, ReadOnly: true},
}

var networkRows = []Def{
	// Remote queues, and the sharing group.
	{ID: RemoteName, Keyword: "RNAME", On: remote, Kind: Name},
	{ID: RemoteQMgr, Keyword: "RQMNAME", On: remote, Kind: Name},
	{ID: TransmissionQueue, Keyword: "XMITQ", On: remote, Kind: Name},
	{ID: TransmissionQueue, Keyword: "XMITQ", On: []Type{Sender, Server}, Kind: Name, Guarded: true},
	{ID: DefTransmissionQueue, Keyword: "DEFXMITQ", On: qmgr, Kind: Name, Guarded: true},
	{ID: DestinationQMgr, Keyword: "DESTQMGR", On: sub, Kind: Name},
	{ID: Disposition, Keyword: "QSGDISP", On: queues, Kind: Choice, Words: []string{"QMGR", "COPY", "GROUP", "SHARED"}, Default: Word("QMGR"), ReadOnly: true},

	// Queue manager clusters.
	{ID: Cluster, Keyword: "CLUSTER", On: []Type{QLocal, QAlias, QRemote, Topic, TopicStatus, ClusterSender, ClusterReceiver, ClusterQMgr, ClusterQueue}, Kind: Name, Guarded: true},
	{ID: Repository, Keyword: "REPOS", On: qmgr, Kind: Name, Guarded: true},
	{ID: PubSubClusters, Keyword: "PSCLUS", On: qmgr, Kind: Choice, Words: enabledOrNot, Default: Enabled, Guarded: true},
	{ID: DefBind, Keyword: "DEFBIND", On: advertised, Kind: Choice, Words: []string{"OPEN", "NOTFIXED", "GROUP"}, Default: Word("OPEN")},
	{ID: WorkloadUseQueue, Keyword: "CLWLUSEQ", On: local, Kind: Choice, Words: []string{"QMGR", "LOCAL", "ANY"}, Default: Word("QMGR")},
	{ID: WorkloadUseQueue, Keyword: "CLWLUSEQ", On: qmgr, Kind: Choice, Words: []string{"LOCAL", "ANY"}, Default: Word("LOCAL")},
	{ID: WorkloadPriority, Keyword: "CLWLPRTY", On: slices.Concat(advertised, weighted), Max: 9},
	{ID: WorkloadRank, Keyword: "CLWLRANK", On: slices.Concat(advertised, weighted), Max: 9},
	{ID: WorkloadWeight, Keyword: "CLWLWGHT", On: weighted, Min: 1, Max: 99, Default: Int(50)},
	{ID: ClusterHost, Keyword: "CLUSQMGR", On: clusterQueue, Kind: Text, ReadOnly: true},
	{ID: ClusterQueueType, Keyword: "CLUSQT", On: clusterQueue, Kind: Choice, Words: []string{"QLOCAL", "QALIAS", "QREMOTE", "QMGR"}, Default: Word("QLOCAL"), ReadOnly: true},
	{ID: Put, Keyword: "PUT", On: clusterQueue, Kind: Choice, Words: enabledOrNot, Default: Enabled, ReadOnly: true},
	{ID: DefPriority, Keyword: "DEFPRTY", On: clusterQueue, ReadOnly: true},
	{ID: DefPersistence, Keyword: "DEFPSIST", On: clusterQueue, Kind: Choice, Words: yesOrNo, Default: No, ReadOnly: true},
	{ID: ChannelName, Keyword: "CHANNEL", On: member, Kind: Text, ReadOnly: true},
	{ID: MemberType, Keyword: "QMTYPE", On: member, Kind: Choice, Words: []string{"NORMAL", "REPOS"}, Default: Word("NORMAL"), ReadOnly: true},
	{ID: MemberID, Keyword: "QMID", On: []Type{QMgr, ClusterQMgr}, Kind: Text, ReadOnly: true},
	{ID: Suspended, Keyword: "SUSPEND", On: member, Kind: Choice, Words: yesOrNo, ReadOnly: true},
	{ID: DefType, Keyword: "DEFTYPE", On: member, Kind: Choice, Words: []string{"CLUSRCVR", "CLUSSDRA", "CLUSSDRB"}, Default: Word("CLUSRCVR"), ReadOnly: true},

	// Channels. MRTMR and BATCHINT are in milliseconds, other timers in seconds, and BATCHLIM in KiB.
	{ID: ChannelType, Keyword: "CHLTYPE", On: append([]Type{ChannelStatus}, allChannels...), Kind: Choice, Words: []string{"SDR", "RCVR", "CLUSSDR", "CLUSRCVR", "SVRCONN", "SVR", "RQSTR", "CLNTCONN", "AMQP", "MQTT"}, Default: Word("SDR"), ReadOnly: true},
	{ID: ConnectionName, Keyword: "CONNAME", On: append([]Type{ChannelStatus, ClusterQMgr}, dialled...), Kind: Addresses, Max: 1024, Guarded: true},
	{ID: TransportType, Keyword: "TRPTYPE", On: allChannels, Kind: Choice, Words: []string{"TCP", "LU62", "NETBIOS", "SPX"}, Default: Word("TCP"), Guarded: true, Blocks: true},
	{ID: MaxMsgLength, Keyword: "MAXMSGL", On: channels, Max: mq.MaxMessageBytes, Default: Int(4 << 20)},
	{ID: BatchSize, Keyword: "BATCHSZ", On: channels, Min: 1, Max: 9999, Default: Int(50)},
	{ID: BatchLimit, Keyword: "BATCHLIM", On: dialled, Max: 999_999, Default: Int(5000)},
	{ID: BatchInterval, Keyword: "BATCHINT", On: dialled, Max: maxCount, NoEffect: true},
	{ID: DisconnectInterval, Keyword: "DISCINT", On: dialled, Max: 999_999, Default: Int(6000), NoEffect: true},
	{ID: ShortRetries, Keyword: "SHORTRTY", On: dialled, Max: maxCount, Default: Int(10)},
	{ID: ShortRetryInterval, Keyword: "SHORTTMR", On: dialled, Max: maxCount, Default: Int(60)},
	{ID: LongRetries, Keyword: "LONGRTY", On: dialled, Max: maxCount, Default: Int(maxCount)},
	{ID: LongRetryInterval, Keyword: "LONGTMR", On: dialled, Max: maxCount, Default: Int(1200)},
	{ID: HeartbeatInterval, Keyword: "HBINT", On: allChannels, Max: 999_999, Default: Int(300), NoEffect: true},
	{ID: SequenceWrap, Keyword: "SEQWRAP", On: channels, Min: 100, Max: maxCount, Default: Int(maxCount), NoEffect: true},
	{ID: NonPersistentSpeed, Keyword: "NPMSPEED", On: channels, Kind: Choice, Words: []string{"FAST", "NORMAL"}, Default: Word("FAST"), NoEffect: true},
	{ID: UseDeadLetterQueue, Keyword: "USEDLQ", On: channels, Kind: Choice, Words: yesOrNo, Default: Yes},
	{ID: MessageRetries, Keyword: "MRRTY", On: receivers, Max: maxCount, Default: Int(10)},
	{ID: MessageRetryInterval, Keyword: "MRTMR", On: receivers, Max: maxCount, Default: Int(1000)},

	// CHSTATUS.
	{ID: Status, Keyword: "STATUS", On: []Type{ChannelStatus, ClusterQMgr}, Kind: Choice, Words: []string{"INACTIVE", "STARTING", "RUNNING", "PAUSED", "RETRYING", "STOPPED"}, Default: Word("INACTIVE"), ReadOnly: true},
	{ID: RemoteQMgr, Keyword: "RQMNAME", On: chstatus, Kind: Text, ReadOnly: true},
	{ID: TransmissionQueue, Keyword: "XMITQ", On: chstatus, Kind: Text, ReadOnly: true},
	{ID: WaitingMessages, Keyword: "XQMSGSA", On: chstatus, ReadOnly: true},
	{ID: ChannelMessages, Keyword: "MSGS", On: chstatus, ReadOnly: true},
	{ID: Batches, Keyword: "BATCHES", On: chstatus, ReadOnly: true},
	{ID: CurrentSequence, Keyword: "CURSEQNO", On: chstatus, ReadOnly: true},
	{ID: LastSequence, Keyword: "LSTSEQNO", On: chstatus, ReadOnly: true},
	{ID: InDoubt, Keyword: "INDOUBT", On: chstatus, Kind: Choice, Words: yesOrNo, ReadOnly: true},
	{ID: LastTransferDate, Keyword: "LSTMSGDA", On: chstatus, Kind: Text, ReadOnly: true},
	{ID: LastTransferTime, Keyword: "LSTMSGTI", On: chstatus, Kind: Text, ReadOnly: true},
	{ID: ProblemReason, Keyword: "REASON", On: chstatus, ReadOnly: true},
	{ID: Problem, Keyword: "PROBLEM", On: chstatus, Kind: Text, ReadOnly: true},
}
