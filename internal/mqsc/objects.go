package mqsc

import (
	"slices"
	"strings"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

// object is what MQSC knows of an object type besides its attributes.
type object struct {
	// name is the form of the object's name, or nil if it has none.
	name *attr.Def
	// identity lists the keywords that DISPLAY shows unasked.
	identity []string
	done     outcomes
}

// outcomes has the verbs that apply to a type, each with the line that reports
// its success.
type outcomes map[commands.Kind]string

// The forms of name.
var (
	objectName       = &attr.Def{Kind: attr.Name}
	channelName      = &attr.Def{Kind: attr.Name, Max: attr.MaxChannelNameLength}
	subscriptionName = &attr.Def{Kind: attr.Text, Max: attr.MaxLongText}
	topicString      = &attr.Def{Kind: attr.TopicString, Max: attr.MaxLongText}
	channelProfile   = &attr.Def{Kind: attr.Text, Max: attr.MaxChannelNameLength}
	userName         = &attr.Def{Kind: attr.Text, Max: commands.MaxUserNameBytes}
	connectionID     = &attr.Def{Kind: attr.Hex, Max: connectionIDDigits / 2}
)

const connectionIDDigits = 16

const (
	queueCreated   = "AMQ8006I: IBM MQ queue created."
	queueChanged   = "AMQ8008I: IBM MQ queue changed."
	queueDeleted   = "AMQ8007I: IBM MQ queue deleted."
	queueDisplayed = "AMQ8409I: Display Queue details."
	connDisplayed  = "AMQ8276I: Display Connection details."
)

var (
	queueIdentity = []string{"QUEUE", "TYPE"}
	connIdentity  = []string{"CONN", "TYPE"}

	// Alias, model and remote queues have no messages to clear.
	emptyQueue = object{objectName, queueIdentity, outcomes{
		commands.KindDefine:  queueCreated,
		commands.KindAlter:   queueChanged,
		commands.KindDelete:  queueDeleted,
		commands.KindDisplay: queueDisplayed,
	}}
	queueStatus = object{objectName, queueIdentity, outcomes{commands.KindDisplay: "AMQ8450I: Display queue status details."}}
	topicStatus = object{topicString, []string{"TOPICSTR", "TYPE"}, outcomes{commands.KindDisplay: "AMQ8754I: Display topic status details."}}
	channel     = object{channelName, []string{"CHANNEL", "CHLTYPE"}, outcomes{
		commands.KindDefine:  "AMQ8014I: IBM MQ channel created.",
		commands.KindAlter:   "AMQ8016I: IBM MQ channel changed.",
		commands.KindDelete:  "AMQ8015I: IBM MQ channel deleted.",
		commands.KindDisplay: "AMQ8414I: Display Channel details.",
		commands.KindStart:   "AMQ8018I: Start IBM MQ channel accepted.",
		commands.KindStop:    "AMQ8019I: Stop IBM MQ channel accepted.",
		commands.KindPing:    "AMQ8020I: Ping IBM MQ channel complete.",
		commands.KindReset:   "AMQ8023I: IBM MQ channel reset.",
		commands.KindResolve: "AMQ8025I: IBM MQ channel resolved.",
	}}
	authInfo = object{objectName, []string{"AUTHINFO", "AUTHTYPE"}, outcomes{
		commands.KindDefine:  "AMQ8563I: IBM MQ authentication information object created.",
		commands.KindAlter:   "AMQ8567I: IBM MQ authentication information changed.",
		commands.KindDelete:  "AMQ8564I: IBM MQ authentication information object deleted.",
		commands.KindDisplay: "AMQ8566I: Display authentication information details.",
	}}
	connHandles = object{connectionID, connIdentity, outcomes{commands.KindDisplay: connDisplayed}}
)

// objects has a row for each of attr.Types.
var objects = map[attr.Type]object{
	attr.QMgr: {nil, []string{"QMNAME"}, outcomes{
		commands.KindAlter:   "AMQ8005I: IBM MQ queue manager changed.",
		commands.KindDisplay: "AMQ8408I: Display Queue Manager details.",
		commands.KindSuspend: "AMQ8557I: SUSPEND QUEUE MANAGER accepted.",
		commands.KindResume:  "AMQ8556I: RESUME QUEUE MANAGER accepted.",
		commands.KindPing:    "AMQ8415I: Ping IBM MQ Queue Manager command complete.",
		commands.KindRefresh: "IBM MQ queue manager refreshed.",
	}},
	attr.QLocal: {objectName, queueIdentity, outcomes{
		commands.KindDefine:  queueCreated,
		commands.KindAlter:   queueChanged,
		commands.KindDelete:  queueDeleted,
		commands.KindClear:   "AMQ8022I: IBM MQ queue cleared.",
		commands.KindDisplay: queueDisplayed,
	}},
	attr.QAlias:   emptyQueue,
	attr.QModel:   emptyQueue,
	attr.QRemote:  emptyQueue,
	attr.AnyQueue: {objectName, queueIdentity, outcomes{commands.KindDisplay: queueDisplayed}},
	attr.Topic: {objectName, []string{"TOPIC", "TYPE"}, outcomes{
		commands.KindDefine:  "AMQ8690I: IBM MQ topic created.",
		commands.KindAlter:   "AMQ8691I: IBM MQ topic changed.",
		commands.KindDelete:  "AMQ8692I: IBM MQ topic deleted.",
		commands.KindDisplay: "AMQ8633I: Display topic details.",
	}},
	attr.Sub: {subscriptionName, []string{"SUB"}, outcomes{
		commands.KindDefine:  "AMQ8094I: IBM MQ subscription created.",
		commands.KindAlter:   "AMQ8098I: IBM MQ subscription changed.",
		commands.KindDelete:  "AMQ8095I: IBM MQ subscription deleted.",
		commands.KindDisplay: "AMQ8096I: IBM MQ subscription inquired.",
	}},
	attr.Retained:       {topicString, nil, outcomes{commands.KindClear: "AMQ8624I: IBM MQ topic string cleared."}},
	attr.QStatus:        queueStatus,
	attr.QHandleStatus:  queueStatus,
	attr.SubStatus:      {subscriptionName, []string{"SUB"}, outcomes{commands.KindDisplay: "AMQ8099I: IBM MQ subscription status inquired."}},
	attr.TopicStatus:    topicStatus,
	attr.TopicSubStatus: topicStatus,
	attr.TopicPubStatus: topicStatus,
	attr.Conn: {connectionID, connIdentity, outcomes{
		commands.KindDisplay: connDisplayed,
		commands.KindStop:    "AMQ8457I: IBM MQ connection stopped.",
	}},
	attr.ConnHandle: connHandles,
	attr.ConnAll:    connHandles,

	attr.AnyChannel:      channel,
	attr.Sender:          channel,
	attr.Receiver:        channel,
	attr.ClusterSender:   channel,
	attr.ClusterReceiver: channel,
	attr.ChannelStatus:   {channelName, []string{"CHANNEL"}, outcomes{commands.KindDisplay: "AMQ8417I: Display Channel Status details."}},
	attr.ClusterQMgr:     {objectName, []string{"CLUSQMGR"}, outcomes{commands.KindDisplay: "AMQ8441I: Display Cluster Queue Manager details."}},
	attr.ClusterQueue:    {objectName, queueIdentity, outcomes{commands.KindDisplay: queueDisplayed}},
	attr.QMgrCluster:     {objectName, nil, outcomes{commands.KindReset: "AMQ8559I: RESET CLUSTER accepted.", commands.KindRefresh: "AMQ8558I: REFRESH CLUSTER accepted."}},

	attr.ServerConn:   channel,
	attr.AnyAuthInfo:  authInfo,
	attr.OSAuthInfo:   authInfo,
	attr.LDAPAuthInfo: authInfo,
	attr.CRLAuthInfo:  authInfo,
	attr.OCSPAuthInfo: authInfo,
	attr.ChannelRule: {channelProfile, []string{"CHLAUTH"}, outcomes{
		commands.KindSetChannelRule: "AMQ8877I: IBM MQ channel authentication record set.",
		commands.KindDisplay:        "AMQ8878I: Display channel authentication record details.",
	}},
	attr.AuthRecord: {nil, []string{"PROFILE"}, outcomes{
		commands.KindSetAuthority: "AMQ8862I: IBM MQ authority record set.",
		commands.KindDelete:       "AMQ8863I: IBM MQ authority record deleted.",
		commands.KindDisplay:      "AMQ8864I: Display authority record details.",
	}},
	attr.EntityAuthority: {nil, []string{"OBJNAME"}, outcomes{commands.KindDisplay: "AMQ8866I: Display entity authority details."}},
	attr.Security:        {nil, nil, outcomes{commands.KindRefresh: "AMQ8560I: IBM MQ security cache refreshed."}},
	// IBM has no such command, and so no number for it.
	attr.User: {userName, []string{"USER"}, outcomes{commands.KindDisplay: "Display user details."}},

	attr.Server:      channel,
	attr.Requester:   channel,
	attr.ClientConn:  channel,
	attr.AMQPChannel: channel,
	attr.MQTTChannel: channel,
	attr.Listener: storedObject("LISTENER", "listener", 8626, 8623, 8627, 8630).
		startable("AMQ8021I: Request to start IBM MQ listener accepted.", "AMQ8706I: Request to stop IBM MQ Listener accepted."),
	attr.Service: storedObject("SERVICE", "service", 8625, 8624, 8628, 8629).
		startable("AMQ8733I: Request to start Service accepted.", "AMQ8732I: Request to stop Service accepted."),
	attr.Process:       storedObject("PROCESS", "process", 8010, 8012, 8011, 8407),
	attr.Namelist:      storedObject("NAMELIST", "namelist", 8552, 8551, 8553, 8550),
	attr.CommInfo:      storedObject("COMMINFO", "comminfo", 8858, 8859, 8860, 8861),
	attr.StorageClass:  zosObject("STGCLASS", "storage class"),
	attr.Structure:     zosObject("CFSTRUCT", "coupling facility structure"),
	attr.BufferPool:    zosObject("BUFFPOOL", "buffer pool"),
	attr.PageSet:       zosObject("PSID", "page set"),
	attr.Initiator:     object{done: outcomes{}}.startable("AMQ8024I: IBM MQ channel initiator started.", "IBM MQ channel initiator stopped."),
	attr.CommandServer: object{done: outcomes{}}.startable("AMQ8027I: IBM MQ command server started.", "IBM MQ command server stopped."),
}

// name checks the object's name, which a read may end with a *.
func (p *parser) name(given parameter) (string, *commands.Refusal) {
	form := objects[p.typ].name
	switch {
	case p.verb.kind == commands.KindRefresh && len(given.values) == 1 && given.values[0].text == "*":
		return "", nil
	case p.typ == attr.Security && len(given.values) == 1 && slices.Contains(securityClasses, given.values[0].text):
		return "", nil
	case p.typ == attr.Listener && !given.bracketed && (p.verb.kind == commands.KindStart || p.verb.kind == commands.KindStop):
		return "", nil
	case form == nil && given.bracketed:
		return "", syntaxError(given.span, "%s takes no name: leave out the brackets", p.title())
	case form == nil:
		return "", nil
	case len(given.values) == 0:
		return "", syntaxError(given.span, "%s needs %s", p.title(), p.nameAdvice(form))
	case len(given.values) > 1 && form.Textual():
		return "", syntaxError(given.span, "%s must hold one name: put it in quotes, and write '' for an apostrophe", p.written(given.span))
	case len(given.values) > 1:
		return "", syntaxError(given.span, "%s must hold one name, with any * inside its quotes: give %s", p.written(given.span), form.Expects())
	}
	switch name := given.values[0]; form {
	case topicString:
		return name.text, p.checkTopic(name)
	case userName:
		return p.userName(name)
	case channelProfile:
		name, refusal := p.expand(name)
		if refusal != nil {
			return "", refusal
		}
		profile := strings.TrimRight(name.text, " ")
		if err := attr.CheckChannelProfile(profile); err != nil {
			return "", refuse(mq.AttributeValueError, name.span, "%s is not valid: %v", p.written(name.span), err)
		}
		return profile, nil
	case subscriptionName:
		if name.text == "" || !form.Allows(attr.Word(name.text)) {
			return "", refuse(mq.SubscriptionNameError, name.span, "%s cannot name a subscription: give 1 to %d bytes", p.written(name.span), form.Max)
		}
		return name.text, nil
	default:
		return p.genericName(form, name)
	}
}

func (p *parser) nameAdvice(form *attr.Def) string {
	switch read := p.verb.kind.Read(); {
	case form == topicString && read:
		return "a topic string in brackets, or " + p.typ.String() + "('#') for all"
	case form == topicString:
		return "a topic string in brackets, as in " + p.typ.String() + "('a/b')"
	case read:
		return "a name in brackets, or " + p.typ.String() + "(*) for all"
	case form == connectionID:
		return "a connection's id in brackets, as DISPLAY CONN(*) shows it"
	default:
		return "a name in brackets, as in " + p.typ.String() + "(NAME)"
	}
}

// genericName checks a name in which a * cannot be an ordinary character.
func (p *parser) genericName(form *attr.Def, given token) (string, *commands.Refusal) {
	given, refusal := p.expand(given)
	if refusal != nil {
		return "", refusal
	}
	at, name := given.span, strings.TrimRight(given.text, " ")
	stem, generic := strings.CutSuffix(name, "*")
	switch {
	case strings.Contains(name, "*") && !p.verb.kind.Read():
		return "", refuse(mq.AttributeValueError, at, "%s is a generic name, which only DISPLAY takes: name one object", p.written(at))
	case strings.Contains(stem, "*"):
		return "", refuse(mq.AttributeValueError, at, "%s is not a generic name: give one *, at the end", p.written(at))
	case form == connectionID:
		if !isHex(fold(stem)) || len(stem) > connectionIDDigits || len(stem) < connectionIDDigits && !generic {
			return "", refuse(mq.AttributeValueError, at, "%s is not a connection's id: give the %d hex digits that DISPLAY CONN(*) shows", p.written(at), connectionIDDigits)
		}
		return fold(name), nil
	case form == channelName && len(stem) > int(form.Max):
		return "", refuse(mq.AttributeValueError, at, "%s is too long: a channel's name has up to %d characters", p.written(at), form.Max)
	case stem == "" && !generic || !form.Allows(attr.Word(stem)):
		return "", refuse(mq.AttributeValueError, at, "%s is not a valid name: give %s", p.written(at), form.Expects())
	}
	return name, nil
}

func isHex(text string) bool { return strings.Trim(text, "0123456789ABCDEF") == "" }
