package attr

import "math"

// Type is what an MQSC command acts on. The numbers are in the log.
type Type uint8

// The object types.
const (
	QMgr   Type = 1
	QLocal Type = 2
	// AnyQueue is DISPLAY QUEUE: queues of every type.
	AnyQueue Type = 3
	QAlias   Type = 4
	QModel   Type = 5
	Topic    Type = 6
	Sub      Type = 7
	// Retained is CLEAR TOPICSTR; its name is a topic string.
	Retained Type = 8

	// These can only be displayed, or for Conn stopped.
	QStatus        Type = 9
	QHandleStatus  Type = 10
	SubStatus      Type = 11
	TopicStatus    Type = 12 // named by a topic string, which may have wildcards
	TopicSubStatus Type = 13
	TopicPubStatus Type = 14
	Conn           Type = 15 // named by 16 hex digits
	ConnHandle     Type = 16
	ConnAll        Type = 17 // each connection, then its handles

	QRemote Type = 18
	// AnyChannel is a channel of any type. DEFINE and ALTER name one of its
	// members with CHLTYPE, as DISPLAY may.
	AnyChannel      Type = 19
	Sender          Type = 20
	Receiver        Type = 21
	ClusterSender   Type = 22
	ClusterReceiver Type = 23
	// These can only be displayed.
	ChannelStatus Type = 24
	ClusterQMgr   Type = 25
	ClusterQueue  Type = 26
	// QMgrCluster is RESET CLUSTER.
	QMgrCluster Type = 27

	ServerConn Type = 28
	// AnyAuthInfo is an AUTHINFO of any type. DEFINE and ALTER name one of its members
	// with AUTHTYPE.
	AnyAuthInfo  Type = 29
	OSAuthInfo   Type = 30
	LDAPAuthInfo Type = 31
	CRLAuthInfo  Type = 32
	OCSPAuthInfo Type = 33
	ChannelRule  Type = 34 // named by a channel profile
	AuthRecord   Type = 35 // named by a profile, or blank for all
	User         Type = 36 // can only be displayed
	Security     Type = 37 // can only be refreshed
	// EntityAuthority is what a user or group may do to the object that it names. It can
	// only be displayed.
	EntityAuthority Type = 38

	// These are stored and shown, and do nothing.
	Server       Type = 39
	Requester    Type = 40
	ClientConn   Type = 41 // has a namespace apart from the other channels'
	AMQPChannel  Type = 42
	MQTTChannel  Type = 43
	Listener     Type = 44
	Service      Type = 45
	Process      Type = 46
	Namelist     Type = 47
	CommInfo     Type = 48
	StorageClass Type = 49
	Structure    Type = 50
	BufferPool   Type = 51
	PageSet      Type = 52
	// These can only be started and stopped, which does nothing.
	Initiator     Type = 53
	CommandServer Type = 54
)

// TypeDef describes an object type.
type TypeDef struct {
	Type     Type
	Keyword  string
	Synonyms []string
	// Members are the types that a DISPLAY of this one covers, when it is not
	// a type of its own.
	Members []Type
	// View is the value of DISPLAY's TYPE, or of CHLTYPE, that chooses this type among those
	// with the same Keyword. The first of them is the default.
	View string
	// NoEffect says that nothing acts on objects of the type, whatever their attributes.
	NoEffect bool
}

// Types lists every object type.
var Types = []TypeDef{
	{Type: QMgr, Keyword: "QMGR"},
	{Type: QLocal, Keyword: "QLOCAL", Synonyms: []string{"QL"}},
	{Type: QAlias, Keyword: "QALIAS", Synonyms: []string{"QA"}},
	{Type: QModel, Keyword: "QMODEL", Synonyms: []string{"QM"}},
	{Type: AnyQueue, Keyword: "QUEUE", Synonyms: []string{"Q"}, Members: queues},
	{Type: Topic, Keyword: "TOPIC"},
	{Type: Sub, Keyword: "SUB"},
	{Type: Retained, Keyword: "TOPICSTR"},
	{Type: QStatus, Keyword: "QSTATUS", Synonyms: []string{"QS"}, View: "QUEUE"},
	{Type: QHandleStatus, Keyword: "QSTATUS", View: "HANDLE"},
	{Type: SubStatus, Keyword: "SBSTATUS", Synonyms: []string{"SUBSTATUS"}},
	{Type: TopicStatus, Keyword: "TPSTATUS", Synonyms: []string{"TPS"}, View: "TOPIC"},
	{Type: TopicSubStatus, Keyword: "TPSTATUS", View: "SUB"},
	{Type: TopicPubStatus, Keyword: "TPSTATUS", View: "PUB"},
	{Type: Conn, Keyword: "CONN", View: "CONN"},
	{Type: ConnHandle, Keyword: "CONN", View: "HANDLE"},
	{Type: ConnAll, Keyword: "CONN", View: "ALL", Members: []Type{Conn, ConnHandle}},
	{Type: QRemote, Keyword: "QREMOTE", Synonyms: []string{"QR"}},
	{Type: AnyChannel, Keyword: "CHANNEL", Synonyms: []string{"CHL"}, View: "ALL", Members: allChannels},
	{Type: Sender, Keyword: "CHANNEL", View: "SDR"},
	{Type: Receiver, Keyword: "CHANNEL", View: "RCVR"},
	{Type: ClusterSender, Keyword: "CHANNEL", View: "CLUSSDR"},
	{Type: ClusterReceiver, Keyword: "CHANNEL", View: "CLUSRCVR"},
	{Type: ChannelStatus, Keyword: "CHSTATUS", Synonyms: []string{"CHS"}},
	{Type: ClusterQMgr, Keyword: "CLUSQMGR"},
	{Type: ClusterQueue, Keyword: "QCLUSTER", Synonyms: []string{"QC"}},
	{Type: QMgrCluster, Keyword: "CLUSTER"},
	{Type: ServerConn, Keyword: "CHANNEL", View: "SVRCONN"},
	{Type: AnyAuthInfo, Keyword: "AUTHINFO", View: "ALL", Members: authInfos},
	{Type: OSAuthInfo, Keyword: "AUTHINFO", View: "IDPWOS"},
	{Type: LDAPAuthInfo, Keyword: "AUTHINFO", View: "IDPWLDAP"},
	{Type: CRLAuthInfo, Keyword: "AUTHINFO", View: "CRLLDAP"},
	{Type: OCSPAuthInfo, Keyword: "AUTHINFO", View: "OCSP"},
	{Type: ChannelRule, Keyword: "CHLAUTH"},
	{Type: AuthRecord, Keyword: "AUTHREC"},
	{Type: User, Keyword: "USER"},
	{Type: Security, Keyword: "SECURITY"},
	{Type: EntityAuthority, Keyword: "ENTAUTH"},
	{Type: Server, Keyword: "CHANNEL", View: "SVR", NoEffect: true},
	{Type: Requester, Keyword: "CHANNEL", View: "RQSTR", NoEffect: true},
	{Type: ClientConn, Keyword: "CHANNEL", View: "CLNTCONN", NoEffect: true},
	{Type: AMQPChannel, Keyword: "CHANNEL", View: "AMQP", NoEffect: true},
	{Type: MQTTChannel, Keyword: "CHANNEL", View: "MQTT", NoEffect: true},
	{Type: Listener, Keyword: "LISTENER", Synonyms: []string{"LSTR"}, NoEffect: true},
	{Type: Service, Keyword: "SERVICE", NoEffect: true},
	{Type: Process, Keyword: "PROCESS", Synonyms: []string{"PRO"}, NoEffect: true},
	{Type: Namelist, Keyword: "NAMELIST", Synonyms: []string{"NL"}, NoEffect: true},
	{Type: CommInfo, Keyword: "COMMINFO", NoEffect: true},
	{Type: StorageClass, Keyword: "STGCLASS", Synonyms: []string{"STC"}, NoEffect: true},
	{Type: Structure, Keyword: "CFSTRUCT", NoEffect: true},
	{Type: BufferPool, Keyword: "BUFFPOOL", Synonyms: []string{"BP"}, NoEffect: true},
	{Type: PageSet, Keyword: "PSID", NoEffect: true},
	{Type: Initiator, Keyword: "CHINIT", Synonyms: []string{"CHI"}, NoEffect: true},
	{Type: CommandServer, Keyword: "CMDSERV", Synonyms: []string{"CS"}, NoEffect: true},
}

var typeDefs = func() (defs [math.MaxUint8 + 1]TypeDef) {
	for _, def := range Types {
		defs[def.Type] = def
	}
	return defs
}()

func (t Type) def() *TypeDef { return &typeDefs[t] }

// String returns the type's MQSC keyword, or "" if there is no such type.
func (t Type) String() string { return t.def().Keyword }

// Covers returns the types that a DISPLAY of t shows.
func (t Type) Covers() []Type {
	if members := t.def().Members; members != nil {
		return members
	}
	return []Type{t}
}

// NoEffect reports whether objects of the type are only stored.
func (t Type) NoEffect() bool { return t.def().NoEffect }

// View returns the value of DISPLAY's TYPE that chooses t, or "".
func (t Type) View() string { return t.def().View }
