package attr

import (
	"errors"
	"slices"
	"strings"
)

// These are the rest of what IBM's dumps carry, on any platform. No code names most of
// them, so their numbers stand here, from 300 up, and are as fixed as those in ids.go.

// Groups of object types.
var (
	listener   = []Type{Listener}
	service    = []Type{Service}
	process    = []Type{Process}
	commInfo   = []Type{CommInfo}
	structure  = []Type{Structure}
	clientConn = []Type{ClientConn}
	amqp       = []Type{AMQPChannel}
	mqtt       = []Type{MQTTChannel}
	portable   = []Type{QLocal, QAlias, QRemote}

	// ibmChannels are all but AMQP and MQTT.
	ibmChannels = slices.Concat(channels, serverConn, clientConn)
	addressed   = slices.Concat(dialled, []Type{Requester, ClientConn})
	agents      = slices.Concat(dialled, []Type{Requester})
	served      = slices.Concat(channels, serverConn)
)

// The rows that these make have no effect. A choice's first word is its default.

func storedChoice(id ID, keyword string, on []Type, words string) Def {
	list := strings.Fields(words)
	return Def{ID: id, Keyword: keyword, On: on, Kind: Choice, Words: list, Default: Word(list[0]), NoEffect: true}
}

func storedChoices(id ID, keyword string, on []Type, words string) Def {
	def := storedChoice(id, keyword, on, words)
	def.Kind, def.Max = List, 256
	return def
}

// storedNumber has a word as its default if it has any.
func storedNumber(id ID, keyword string, on []Type, least, most, usual int64, words ...string) Def {
	def := Def{ID: id, Keyword: keyword, On: on, Min: least, Max: most, Words: words, Default: Int(usual), NoEffect: true}
	if len(words) > 0 {
		def.Default = Word(words[0])
	}
	return def
}

func storedText(id ID, keyword string, on []Type, most int64) Def {
	return Def{ID: id, Keyword: keyword, On: on, Kind: Text, Max: most, NoEffect: true}
}

func storedList(id ID, keyword string, on []Type) Def {
	return Def{ID: id, Keyword: keyword, On: on, Kind: List, Max: 1024, NoEffect: true}
}

func storedName(id ID, keyword string, on []Type) Def {
	return Def{ID: id, Keyword: keyword, On: on, Kind: Name, NoEffect: true}
}

func (d Def) usually(v Value) Def {
	d.Default = v
	return d
}

func (d Def) or(synonym string) Def {
	d.Synonyms = []string{synonym}
	return d
}

// blocking makes the row one that must not be ignored.
func (d Def) blocking() Def {
	d.NoEffect, d.Blocks, d.Guarded = false, true, true
	return d
}

func objectName(text string) error {
	if !ValidName(text) {
		return errors.New("each must be " + NameRule)
	}
	return nil
}

const (
	offOrOn      = "DISABLED ENABLED"
	onOrOff      = "ENABLED DISABLED"
	asQMgr       = "QMGR OFF LOW MEDIUM HIGH"
	offloadSizes = "0K 4K 8K 16K 32K 64K"
	maxPort      = 65535
)

var storedRows = slices.Concat(storedQueueRows, storedQMgrRows, storedChannelRows, storedObjectRows)

var storedQueueRows = []Def{
	{ID: Custom, Keyword: "CUSTOM", On: slices.Concat(queues, topic), Kind: Text, Max: 128, Form: customForm},
	storedText(Custom, "CUSTOM", []Type{QMgr, ChannelRule}, 128),
	storedChoice(300, "ACCTQ", stores, "QMGR ON OFF"),
	storedText(301, "CFSTRUCT", stores, 12),
	storedText(302, "CLCHNAME", stores, MaxNameLength),
	storedName(303, "CLUSNL", slices.Concat(portable, []Type{ClusterSender, ClusterReceiver})),
	storedChoice(304, "DEFPRESP", queues, "SYNC ASYNC"),
	storedChoice(305, "DEFREADA", readable, "NO YES DISABLED"),
	storedChoice(306, "DISTL", stores, "NO YES"),
	storedChoice(307, "IMGRCOVQ", stores, "QMGR YES NO"),
	storedChoice(308, "INDXTYPE", stores, "NONE MSGID CORRELID GROUPID MSGTOKEN"),
	storedNumber(309, "MAXFSIZE", stores, 20, 267_386_880, 0, "DEFAULT"),
	storedChoice(310, "MONQ", stores, asQMgr),
	storedChoice(311, "OTELPCTL", queues, "QMGR MANUAL AUTO"),
	storedChoice(312, "OTELTRAC", slices.Concat(queues, topic), "QMGR ON OFF NONE ASPARENT"),
	storedChoice(313, "PROPCTL", readable, "COMPAT NONE ALL FORCE V6COMPAT"),
	storedChoice(314, "QSVCIEV", stores, "NONE HIGH OK"),
	storedNumber(315, "QSVCINT", stores, 0, maxCount, maxCount),
	storedNumber(316, "RETINTVL", stores, 0, maxCount, maxCount),
	storedChoice(317, "SCOPE", portable, "QMGR CELL"),
	storedChoice(318, "STATQ", stores, "QMGR ON OFF"),
	storedText(319, "STGCLASS", stores, 8).usually(Word("DEFAULT")),

	storedChoice(304, "DEFPRESP", topic, "ASPARENT SYNC ASYNC"),
	storedChoice(311, "OTELPCTL", topic, "QMGR MANUAL AUTO ASPARENT"),
	storedChoice(320, "CLROUTE", topic, "DIRECT TOPICHOST"),
	storedName(321, "COMMINFO", topic),
	storedChoice(322, "MCAST", topic, "ASPARENT ENABLED DISABLED ONLY"),
	storedChoice(323, "PROXYSUB", topic, "FIRSTUSE FORCE"),

	storedChoice(324, "PSPROP", sub, "MSGPROP NONE COMPAT RFH2"),
	{ID: 325, Keyword: "PUBACCT", On: sub, Kind: Hex, Max: 32, Default: Word(strings.Repeat("00", 32)), NoEffect: true},
	storedText(326, "PUBAPPID", sub, 32),
	storedNumber(327, "SUBLEVEL", sub, 0, 9, 1),
}

var storedQMgrRows = []Def{
	{ID: 330, Keyword: "COMMANDQ", On: qmgr, Kind: Text, Default: Word("SYSTEM.ADMIN.COMMAND.QUEUE"), ReadOnly: true},
	{ID: 331, Keyword: "VERSION", On: qmgr, Kind: Text, Default: Word("09040000"), ReadOnly: true},
	storedText(ChannelDefinitionExit, "CHADEXIT", qmgr, 128).blocking(),
	storedName(333, "SSLCRLNL", qmgr).blocking(),
	storedChoice(334, "SSLFIPS", qmgr, "NO YES").blocking(),
	storedChoices(335, "SUITEB", qmgr, "NONE 128_BIT 192_BIT").blocking(),
	storedChoice(CertificatePolicy, "CERTVPOL", qmgr, "ANY RFC5280 NONE").blocking(),

	storedChoice(300, "ACCTQ", qmgr, "OFF ON NONE"),
	storedChoice(307, "IMGRCOVQ", qmgr, "YES NO"),
	storedChoice(310, "MONQ", qmgr, "OFF NONE LOW MEDIUM HIGH"),
	storedChoice(311, "OTELPCTL", qmgr, "MANUAL AUTO"),
	storedChoice(312, "OTELTRAC", qmgr, "OFF ON NONE"),
	storedChoice(318, "STATQ", qmgr, "OFF ON NONE"),
	storedChoice(336, "ACCTCONO", qmgr, offOrOn),
	storedNumber(337, "ACCTINT", qmgr, 1, 604_800, 1800),
	storedChoice(338, "ACCTMQI", qmgr, "OFF ON"),
	storedChoice(339, "ACTIVREC", qmgr, "MSG QUEUE DISABLED"),
	storedChoice(340, "ACTVCONO", qmgr, offOrOn),
	storedChoice(341, "ACTVTRC", qmgr, "OFF ON"),
	storedChoice(342, "AUTHEVSC", qmgr, "FAILURES ALLCONNS ALLCHECKS"),
	storedNumber(343, "CCSID", qmgr, 1, maxPort, 1208),
	storedChoice(345, "CHAD", qmgr, offOrOn),
	storedChoice(346, "CHADEV", qmgr, offOrOn),
	storedText(347, "CLWLDATA", qmgr, 32),
	storedText(348, "CLWLEXIT", qmgr, 128),
	storedNumber(349, "CLWLLEN", qmgr, -1, maxCount, 100),
	storedNumber(350, "CLWLMRUC", qmgr, 1, maxCount, maxCount),
	storedChoice(351, "DEFCLXQ", qmgr, "SCTQ CHANNEL"),
	storedNumber(352, "IMGINTVL", qmgr, 1, maxCount, 0, "OFF").usually(Int(60)),
	storedNumber(353, "IMGLOGLN", qmgr, 1, maxCount, 0, "OFF"),
	storedChoice(354, "IMGRCOVO", qmgr, "YES NO"),
	storedChoice(355, "IMGSCHED", qmgr, "MANUAL AUTO"),
	storedChoice(356, "IPADDRV", qmgr, "IPV4 IPV6"),
	storedChoice(357, "LOGGEREV", qmgr, offOrOn),
	storedNumber(358, "MARKINT", qmgr, 0, maxCount, 0, "NOLIMIT").usually(Int(5000)),
	storedNumber(359, "MAXPROPL", qmgr, 0, 100<<20, 0, "NOLIMIT"),
	storedChoice(360, "MONACLS", qmgr, asQMgr),
	storedChoice(361, "MONCHL", qmgr, "OFF NONE LOW MEDIUM HIGH"),
	storedName(362, "PARENT", qmgr),
	storedChoice(364, "PSNPMSG", qmgr, "DISCARD KEEP"),
	storedChoice(365, "PSNPRES", qmgr, "NORMAL SAFE DISCARD KEEP"),
	storedNumber(366, "PSRTYCNT", qmgr, 0, maxCount, 5),
	storedChoice(367, "PSSYNCPT", qmgr, "IFPER YES"),
	storedName(368, "REPOSNL", qmgr),
	storedChoice(369, "REVDNS", qmgr, onOrOff),
	storedChoice(370, "ROUTEREC", qmgr, "MSG QUEUE DISABLED"),
	storedChoice(371, "SCHINIT", qmgr, "QMGR MANUAL"),
	storedChoice(372, "SCMDSERV", qmgr, "QMGR MANUAL"),
	storedChoice(373, "SSLEV", qmgr, offOrOn),
	storedNumber(374, "SSLRKEYC", qmgr, 0, maxCount, 0),
	storedChoice(375, "STATACLS", qmgr, asQMgr),
	storedChoice(376, "STATCHL", qmgr, "OFF NONE LOW MEDIUM HIGH"),
	storedNumber(377, "STATINT", qmgr, 1, 604_800, 1800),
	storedChoice(378, "STATMQI", qmgr, "OFF ON"),
	storedNumber(379, "TREELIFE", qmgr, 0, 604_000, 1800),

	// z/OS.
	storedNumber(380, "ACTCHL", qmgr, 1, 9999, 200),
	storedChoice(381, "ADOPTCHK", qmgr, "ALL QMNAME NETADDR NONE"),
	storedChoice(382, "ADOPTMCA", qmgr, "ALL NO"),
	storedChoice(383, "BRIDGEEV", qmgr, offOrOn),
	storedText(384, "CERTQSGL", qmgr, 64),
	storedChoice(385, "CFCONLOS", qmgr, "TERMINATE TOLERATE"),
	storedNumber(386, "CHIADAPS", qmgr, 0, 9999, 8),
	storedNumber(387, "CHIDISPS", qmgr, 1, 9999, 5),
	storedText(388, "CHISERVP", qmgr, 64),
	storedText(389, "DNSGROUP", qmgr, 18),
	storedChoice(390, "DNSWLM", qmgr, "NO YES"),
	storedNumber(391, "EXPRYINT", qmgr, 1, 99_999_999, 0, "OFF"),
	storedChoice(392, "GROUPUR", qmgr, offOrOn),
	storedChoice(393, "IGQ", qmgr, offOrOn),
	storedChoice(394, "IGQAUT", qmgr, "DEF CTX ONLYIGQ ALTIGQ"),
	storedText(395, "IGQUSER", qmgr, 12),
	storedNumber(396, "LSTRTMR", qmgr, 5, 9999, 60),
	storedText(397, "LU62ARM", qmgr, 2),
	storedNumber(398, "LU62CHL", qmgr, 0, 9999, 200),
	storedText(399, "LUGROUP", qmgr, 8),
	storedText(400, "LUNAME", qmgr, 8),
	storedNumber(401, "MAXCHL", qmgr, 1, 9999, 200),
	storedNumber(402, "OPORTMAX", qmgr, 0, maxPort, 0),
	storedNumber(403, "OPORTMIN", qmgr, 0, maxPort, 0),
	storedNumber(404, "RCVTIME", qmgr, 0, 999_999, 0),
	storedNumber(405, "RCVTMIN", qmgr, 0, 999_999, 0),
	storedChoice(406, "RCVTTYPE", qmgr, "MULTIPLY ADD EQUAL"),
	storedChoice(407, "SCYCASE", qmgr, "UPPER MIXED"),
	storedChoice(408, "SQQMNAME", qmgr, "USE IGNORE"),
	storedNumber(409, "SSLTASKS", qmgr, 0, 9999, 0),
	storedNumber(410, "TCPCHL", qmgr, 0, 9999, 200),
	storedChoice(411, "TCPKEEP", qmgr, "NO YES"),
	storedText(412, "TCPNAME", qmgr, 8).usually(Word("TCPIP")),
	storedChoice(413, "TCPSTACK", qmgr, "SINGLE MULTIPLE"),
	storedChoice(414, "TRAXSTR", qmgr, "YES NO"),
	storedNumber(415, "TRAXTBL", qmgr, 0, 2048, 2),
}

var storedChannelRows = []Def{
	// An exit may encrypt, or turn messages away.
	storedList(420, "MSGEXIT", channels).blocking(),
	storedList(421, "RCVEXIT", ibmChannels).blocking(),
	storedList(422, "SENDEXIT", ibmChannels).blocking(),
	storedChoice(PutAuthority, "PUTAUT", slices.Concat(receivers, serverConn), "DEF ONLYMCA CTX ALTMCA").blocking(),
	storedChoice(424, "SPLPROT", []Type{Sender, Server, Receiver, Requester}, "PASSTHRU REMOVE ASPOLICY").blocking(),

	storedChoice(313, "PROPCTL", dialled, "COMPAT NONE ALL"),
	storedChoice(361, "MONCHL", served, asQMgr),
	storedChoice(376, "STATCHL", served, asQMgr),
	storedNumber(DisconnectInterval, "DISCINT", serverConn, 0, 999_999, 0),
	storedNumber(425, "BATCHHB", dialled, 0, 999_999, 0),
	storedChoices(426, "COMPHDR", ibmChannels, "NONE SYSTEM"),
	storedChoices(427, "COMPMSG", ibmChannels, "NONE RLE ZLIBFAST ZLIBHIGH LZ4FAST LZ4HIGH ANY"),
	storedChoice(428, "CONVERT", dialled, "NO YES"),
	storedChoice(429, "DEFCDISP", served, "PRIVATE SHARED FIXSHARED"),
	storedNumber(430, "KAINT", ibmChannels, 0, 99_999, 0, "AUTO"),
	storedText(431, "LOCLADDR", slices.Concat(addressed, amqp, mqtt), 256),
	storedText(432, "MCANAME", agents, 20),
	storedChoice(433, "MCATYPE", []Type{Sender, Server, Requester}, "PROCESS THREAD"),
	storedChoice(433, "MCATYPE", []Type{ClusterSender, ClusterReceiver}, "THREAD PROCESS"),
	storedText(434, "MODENAME", addressed, 8),
	storedText(435, "MRDATA", receivers, 32),
	storedText(436, "MREXIT", receivers, 128),
	storedList(437, "MSGDATA", channels),
	storedNumber(438, "NETPRTY", []Type{ClusterReceiver}, 0, 9, 0),
	storedList(439, "RCVDATA", ibmChannels),
	storedList(440, "SENDDATA", ibmChannels),
	storedText(441, "TPNAME", slices.Concat(addressed, listener), 64),

	// Channels of the types that never run.
	storedText(ConnectionName, "CONNAME", []Type{Requester, ClientConn}, 1024),
	storedText(PartnerName, "QMNAME", clientConn, MaxNameLength),
	storedNumber(MaxMsgLength, "MAXMSGL", []Type{ClientConn, AMQPChannel}, 0, 100<<20, 4<<20),
	storedNumber(SharedConversations, "SHARECNV", clientConn, 0, maxCount, 10),
	storedNumber(MaxInstances, "MAXINST", amqp, 0, maxCount, maxCount),
	storedText(KeyRepository, "SSLKEYR", mqtt, 256),
	storedChoice(442, "AFFINITY", clientConn, "PREFERRED NONE"),
	storedNumber(443, "CLNTWGHT", clientConn, 0, 99, 0),
	storedChoice(444, "DEFRECON", clientConn, "NO YES QMGR DISABLED"),
	storedNumber(445, "AMQPKA", amqp, 0, maxCount, 0, "AUTO"),
	storedNumber(Port, "PORT", amqp, 0, maxPort, 5672),
	storedNumber(Port, "PORT", mqtt, 0, maxPort, 1883),
	storedName(447, "TMPMODEL", amqp).usually(Word("SYSTEM.DEFAULT.MODEL.QUEUE")),
	storedText(448, "TMPQPRFX", amqp, 32).usually(Word("AMQP.*")),
	storedName(449, "TPROOT", amqp).usually(Word("SYSTEM.BASE.TOPIC")),
	storedChoice(450, "USECLTID", []Type{AMQPChannel, MQTTChannel}, "NO YES"),
	storedNumber(451, "BACKLOG", mqtt, 0, maxCount, 4096),
	storedText(452, "JAASCFG", mqtt, 1024),
	storedChoices(453, "PROTOCOL", mqtt, "MQTTV311 MQTTV3 HTTP"),
}

var storedObjectRows = []Def{
	storedChoice(TransportType, "TRPTYPE", listener, "TCP LU62 NETBIOS SPX"),
	storedNumber(Port, "PORT", listener, 0, maxPort, 0),
	storedNumber(451, "BACKLOG", listener, 0, maxCount, 0),
	storedChoice(Control, "CONTROL", []Type{Listener, Service}, "MANUAL QMGR STARTONLY"),
	storedText(461, "IPADDR", listener, 264),
	storedNumber(462, "ADAPTER", listener, 0, maxCount, 0),
	storedNumber(463, "COMMANDS", listener, 0, maxCount, 0),
	storedText(464, "LOCLNAME", listener, 48),
	storedNumber(465, "NTBNAMES", listener, 0, maxCount, 0),
	storedNumber(466, "SESSIONS", listener, 0, maxCount, 0),
	storedNumber(467, "SOCKET", listener, 0, maxCount, 0),

	storedChoice(470, "SERVTYPE", service, "COMMAND SERVER"),
	storedText(471, "STARTARG", service, 255),
	storedText(472, "STARTCMD", service, 255),
	storedText(473, "STDERR", service, 255),
	storedText(474, "STDOUT", service, 255),
	storedText(475, "STOPARG", service, 255),
	storedText(476, "STOPCMD", service, 255),

	storedText(UserData, "USERDATA", process, 128),
	storedText(480, "APPLICID", process, 256),
	storedNumber(481, "APPLTYPE", process, -1, maxCount, 0,
		"UNIX", "DEF", "CICS", "DOS", "IMS", "MVS", "NOTESAGENT", "NSK", "OS2", "OS400", "VMS", "WINDOWS", "WINDOWSNT", "WLM", "ZOS"),
	storedText(482, "ENVRDATA", process, 128),

	{ID: Names, Keyword: "NAMES", On: []Type{Namelist}, Kind: List, Max: 256 * (MaxNameLength + 1), Form: objectName, NoEffect: true},
	{ID: NameCount, Keyword: "NAMCOUNT", On: []Type{Namelist}, ReadOnly: true},
	storedChoice(487, "NLTYPE", []Type{Namelist}, "NONE QUEUE Q CLUSTER AUTHINFO"),

	storedChoice(RuleType, "TYPE", commInfo, "MULTICAST"),
	storedNumber(343, "CCSID", commInfo, 1, maxPort, 0, "ASPUB"),
	storedNumber(Port, "PORT", commInfo, 1, maxPort, 1414),
	storedChoice(490, "BRIDGE", commInfo, offOrOn),
	storedChoice(491, "COMMEV", commInfo, "DISABLED ENABLED EXCEPTION"),
	storedChoice(492, "ENCODING", commInfo, "ASPUB NORMAL REVERSED S390 TNS"),
	storedText(493, "GRPADDR", commInfo, 264).usually(Word("239.0.0.0")),
	storedNumber(494, "MCHBINT", commInfo, 0, 999_999, 2000),
	storedChoice(495, "MCPROP", commInfo, "ALL REPLY USER NONE COMPAT"),
	storedNumber(496, "MONINT", commInfo, 0, maxCount, 60),
	storedNumber(497, "MSGHIST", commInfo, 0, maxCount, 100),
	storedChoice(498, "NSUBHIST", commInfo, "NONE ALL"),

	// z/OS.
	storedText(500, "PASSTKTA", []Type{StorageClass}, 8),
	storedNumber(501, "PSID", []Type{StorageClass}, 0, 99, 0),
	storedText(502, "XCFGNAME", []Type{StorageClass}, 8),
	storedText(503, "XCFMNAME", []Type{StorageClass}, 16),

	storedChoice(385, "CFCONLOS", structure, "ASQMGR TERMINATE TOLERATE"),
	storedNumber(505, "CFLEVEL", structure, 1, 5, 5),
	storedChoice(506, "DSBLOCK", structure, "256K 0K 0 8K 16K 32K 64K 128K 512K 1M"),
	storedNumber(507, "DSBUFS", structure, 0, 9999, 100),
	storedChoice(508, "DSEXPAND", structure, "YES NO DEFAULT"),
	storedText(509, "DSGROUP", structure, 44),
	storedChoice(510, "OFFLD1SZ", structure, offloadSizes).usually(Word("32K")),
	storedNumber(511, "OFFLD1TH", structure, 0, 100, 70),
	storedChoice(512, "OFFLD2SZ", structure, offloadSizes).usually(Word("4K")),
	storedNumber(513, "OFFLD2TH", structure, 0, 100, 80),
	storedChoice(514, "OFFLD3SZ", structure, offloadSizes),
	storedNumber(515, "OFFLD3TH", structure, 0, 100, 90),
	storedChoice(516, "OFFLOAD", structure, "SMDS DB2 NONE"),
	storedChoice(517, "RECAUTO", structure, "YES NO"),
	storedChoice(518, "RECOVER", structure, "NO YES"),

	storedNumber(520, "BUFFERS", []Type{BufferPool}, 100, maxCount, 1000),
	storedChoice(521, "LOCATION", []Type{BufferPool}, "BELOW ABOVE").or("LOC"),
	storedChoice(522, "PAGECLAS", []Type{BufferPool}, "4KB FIXED4KB"),
	storedNumber(523, "BUFFPOOL", []Type{PageSet}, 0, 99, 0),
	storedText(524, "DSN", []Type{PageSet}, 44),
	storedChoice(525, "EXPAND", []Type{PageSet}, "USER SYSTEM NONE"),
}
