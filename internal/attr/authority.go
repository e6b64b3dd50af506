package attr

import (
	"slices"
	"strings"
)

// Authority is a set of the things that a user may do to an object. The bits are
// in the log.
type Authority uint32

// The authorities, in the order in which they are shown.
const (
	MayAltUser Authority = 1 << iota
	MayBrowse
	MayChange
	MayClear
	MayConnect
	MayCreate
	MayDelete
	MayDisplay
	MayGet
	MayInquire
	MayPut
	MayPassAll
	MayPassID
	MaySet
	MaySetAll
	MaySetID
	MayPublish
	MaySubscribe
	MayResume
	MaySystem
	MayControl
	MayControlExtended

	// These three are raftmq's own. They are held on the queue manager, and ALL leaves
	// them out, so that a script written for IBM MQ cannot grant them unawares.
	MayAudit
	MayBackUp
	MayChangeMembers
)

var authorityNames = []string{
	"ALTUSR", "BROWSE", "CHG", "CLR", "CONNECT", "CRT", "DLT", "DSP", "GET", "INQ", "PUT", "PASSALL", "PASSID",
	"SET", "SETALL", "SETID", "PUB", "SUB", "RESUME", "SYSTEM", "CTRL", "CTRLX", "AUDIT", "BACKUP", "MEMBERS",
}

const (
	allAdmin = MayChange | MayClear | MayDelete | MayDisplay | MayControl | MayControlExtended
	context  = MayPassAll | MayPassID | MaySetAll | MaySetID
	allMQI   = MayAltUser | MayBrowse | MayConnect | MayGet | MayInquire | MayPut | MaySet | context |
		MayPublish | MaySubscribe | MayResume
	everyClass = MayChange | MayCreate | MayDelete | MayDisplay
)

// Names returns the authorities' keywords.
func (a Authority) Names() (names []string) {
	for bit, name := range authorityNames {
		if a&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (a Authority) String() string {
	if a == 0 {
		return "NONE"
	}
	return strings.Join(a.Names(), ",")
}

// Class is an OBJTYPE: the objects that one authority record can cover.
type Class string

// The classes that code names. The others in Classes govern only MQSC on their objects.
const (
	QMgrClass       Class = "QMGR"
	QueueClass      Class = "QUEUE"
	TopicClass      Class = "TOPIC"
	ChannelClass    Class = "CHANNEL"
	AuthInfoClass   Class = "AUTHINFO"
	RemoteQMgrClass Class = "RQMNAME"
)

// Classes lists every OBJTYPE.
var Classes = []Class{
	AuthInfoClass, ChannelClass, "CLNTCONN", "COMMINFO", "LISTENER", "NAMELIST", "PROCESS",
	QMgrClass, QueueClass, RemoteQMgrClass, "SERVICE", TopicClass,
}

// Profiles with a meaning of their own.
const (
	// ClassProfile holds the authority to create any object of a class.
	ClassProfile = "@class"
	// SelfProfile holds authorities on the queue manager.
	SelfProfile = "self"
)

// Authorities returns those that apply to the class.
func (c Class) Authorities() Authority {
	switch c {
	case QMgrClass:
		return everyClass | MayAltUser | MayConnect | MayInquire | MaySet | MaySetAll | MaySetID | MayControl | MaySystem |
			MayAudit | MayBackUp | MayChangeMembers
	case QueueClass:
		return everyClass | MayBrowse | MayClear | MayGet | MayInquire | MayPut | MaySet | context
	case TopicClass:
		return everyClass | MayClear | MayControl | MayPublish | MaySubscribe | MayResume | context
	case ChannelClass:
		return everyClass | MayControl | MayControlExtended
	case RemoteQMgrClass:
		return everyClass | MayBrowse | MayClear | MayGet | MayInquire | MayPut | MaySet | context
	case "LISTENER", "SERVICE":
		return everyClass | MayControl
	case "PROCESS":
		return everyClass | MayInquire | MaySet
	case AuthInfoClass, "NAMELIST":
		return everyClass | MayInquire
	case "CLNTCONN", "COMMINFO":
		return everyClass
	}
	return 0
}

// Authority returns what an upper-case keyword of AUTHADD means for the class. It
// is not ok if the keyword is unknown, or does not apply.
func (c Class) Authority(keyword string) (a Authority, ok bool) {
	switch keyword {
	case "NONE":
		return 0, true
	case "ALL":
		return c.Authorities() & (allAdmin | allMQI | MaySystem), true
	case "ALLADM":
		return c.Authorities() & allAdmin, true
	case "ALLMQI":
		return c.Authorities() & allMQI, true
	}
	if bit := slices.Index(authorityNames, keyword); bit >= 0 {
		a = c.Authorities() & (1 << bit)
	}
	return a, a != 0
}
