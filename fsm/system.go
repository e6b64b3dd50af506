package fsm

import (
	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/mq"
)

const (
	defaultLocalQueue = "SYSTEM.DEFAULT.LOCAL.QUEUE"
	defaultSub        = "SYSTEM.DEFAULT.SUB"
	baseTopic         = "SYSTEM.BASE.TOPIC"
	durableModel      = "SYSTEM.DURABLE.MODEL.QUEUE"
	nonDurableModel   = "SYSTEM.NDURABLE.MODEL.QUEUE"
)

// defaultObjects give a new object of each type its attributes.
var defaultObjects = map[attr.Type]string{
	attr.QLocal:  defaultLocalQueue,
	attr.QAlias:  "SYSTEM.DEFAULT.ALIAS.QUEUE",
	attr.QModel:  "SYSTEM.DEFAULT.MODEL.QUEUE",
	attr.QRemote: "SYSTEM.DEFAULT.REMOTE.QUEUE",
	attr.Topic:   "SYSTEM.DEFAULT.TOPIC",
	attr.Sub:     defaultSub,

	attr.Sender:          "SYSTEM.DEF.SENDER",
	attr.Receiver:        "SYSTEM.DEF.RECEIVER",
	attr.ClusterSender:   "SYSTEM.DEF.CLUSSDR",
	attr.ClusterReceiver: "SYSTEM.DEF.CLUSRCVR",
	attr.ServerConn:      commands.DefaultChannel,

	attr.OSAuthInfo:   "SYSTEM.DEFAULT.AUTHINFO.IDPWOS",
	attr.LDAPAuthInfo: "SYSTEM.DEFAULT.AUTHINFO.IDPWLDAP",
	attr.CRLAuthInfo:  "SYSTEM.DEFAULT.AUTHINFO.CRLLDAP",
	attr.OCSPAuthInfo: "SYSTEM.DEFAULT.AUTHINFO.OCSP",

	attr.Server:      "SYSTEM.DEF.SERVER",
	attr.Requester:   "SYSTEM.DEF.REQUESTER",
	attr.ClientConn:  "SYSTEM.DEF.CLNTCONN",
	attr.AMQPChannel: "SYSTEM.DEF.AMQP",
	attr.MQTTChannel: "SYSTEM.DEF.MQTT",
	attr.Listener:    "SYSTEM.DEFAULT.LISTENER.TCP",
	attr.Service:     "SYSTEM.DEFAULT.SERVICE",
	attr.Process:     "SYSTEM.DEFAULT.PROCESS",
	attr.Namelist:    "SYSTEM.DEFAULT.NAMELIST",
	attr.CommInfo:    "SYSTEM.DEFAULT.COMMINFO.MULTICAST",
}

// autoChannels are IBM's models for channels that define themselves. Scripts harden
// them, so they exist, but nothing connects through one.
var autoChannels = map[attr.Type]string{attr.Receiver: "SYSTEM.AUTO.RECEIVER", attr.ServerConn: "SYSTEM.AUTO.SVRCONN"}

// rootTopics have no topic string, so DEFINE could not make them again.
var rootTopics = []string{baseTopic, "SYSTEM.BROKER.DEFAULT.STREAM", "SYSTEM.BROKER.DEFAULT.SUBPOINT"}

// Scripts alter these queues, or name them in LIKE or DEST. raftmq puts nothing on them.
var (
	idleQueues = []string{
		"ADMIN.ACCOUNTING.QUEUE", "ADMIN.ACTIVITY.QUEUE", "ADMIN.COMMAND.QUEUE", "ADMIN.STATISTICS.QUEUE",
		"ADMIN.TRACE.ACTIVITY.QUEUE", "ADMIN.TRACE.ROUTE.QUEUE", "CHANNEL.INITQ", "CLUSTER.COMMAND.QUEUE",
		"CLUSTER.REPOSITORY.QUEUE", "DEFAULT.INITIATION.QUEUE",
	}
	idleModels = []string{"CLUSTER.TRANSMIT.MODEL.QUEUE", "JMS.TEMPQ.MODEL", "MQEXPLORER.REPLY.MODEL", "MQSC.REPLY.QUEUE", "REST.REPLY.QUEUE"}
)

func word(id attr.ID, text string) attr.Setting { return attr.Setting{ID: id, Value: attr.Word(text)} }
func count(id attr.ID, n int) attr.Setting      { return attr.Setting{ID: id, Value: attr.Int(n)} }

// baseTopicSettings are SYSTEM.BASE.TOPIC's at first, and what ASPARENT means
// on it. Unlike IBM's, NPMSGDLV is ALLDUR, so that by default no durable
// subscriber is passed over in silence.
var baseTopicSettings = attr.Settings{
	word(attr.Publish, "ENABLED"), word(attr.Subscribe, "ENABLED"), word(attr.DurableSubs, "YES"),
	count(attr.DefPriority, 0), word(attr.DefPersistence, "NO"), word(attr.CapExpiry, "NOLIMIT"),
	word(attr.PersistentDelivery, "ALLDUR"), word(attr.NonPersistentDelivery, "ALLDUR"), word(attr.UseDeadLetterQueue, "YES"),
	word(attr.PublishScope, "ALL"), word(attr.SubscribeScope, "ALL"),
	word(attr.DurableModel, durableModel), word(attr.NonDurableModel, nonDurableModel),
}

const unlimitedDepth = 999_999_999

var clusterTransmissionSettings = attr.Settings{
	word(attr.Usage, "XMITQ"), count(attr.MaxDepth, unlimitedDepth), count(attr.MaxMsgLength, mq.MaxMessageBytes),
}

// createSystemObjects gives a new queue manager what IBM's scripts expect.
func (m *machine) createSystemObjects(qm *qmgr) {
	const eventDepth = 3000
	define := func(typ attr.Type, name string, settings ...attr.Setting) object {
		return m.newObject(typ, name, attr.Settings{}.With(typ, settings))
	}
	queue := func(typ attr.Type, name string, settings ...attr.Setting) {
		if _, isShared := qm.queues.Get(name); !isShared {
			m.addQueue(qm, queueState{object: define(typ, name, settings...)})
		}
	}
	for _, typ := range attr.AnyQueue.Covers() {
		queue(typ, defaultObjects[typ])
	}
	queue(attr.QLocal, "SYSTEM.DEAD.LETTER.QUEUE", count(attr.MaxDepth, unlimitedDepth))
	for _, kind := range []string{"CHANNEL", "COMMAND", "CONFIG", "LOGGER", "PERFM", "PUBSUB", "QMGR"} {
		queue(attr.QLocal, "SYSTEM.ADMIN."+kind+".EVENT", count(attr.MaxDepth, eventDepth))
	}
	for _, name := range []string{durableModel, nonDurableModel} {
		queue(attr.QModel, name, word(attr.DefType, "PERMDYN"), count(attr.MaxDepth, unlimitedDepth),
			count(attr.MaxMsgLength, mq.MaxMessageBytes),
			word(attr.Share, "SHARE"), word(attr.DefShareOption, "SHARED"))
	}
	queue(attr.QLocal, clusterTransmissionTemplate, clusterTransmissionSettings...)
	for _, name := range idleQueues {
		queue(attr.QLocal, "SYSTEM."+name)
	}
	for _, name := range idleModels {
		queue(attr.QModel, "SYSTEM."+name)
	}
	for _, def := range attr.Types {
		for _, name := range []string{defaultObjects[def.Type], autoChannels[def.Type]} {
			switch {
			case name == "":
			case isChannel(def.Type):
				qm.addChannel(channelState{object: define(def.Type, name)})
			case storedClass(def.Type) != "":
				qm.store(define(def.Type, name))
			}
		}
	}
	qm.store(define(attr.Listener, "SYSTEM.LISTENER.TCP.1", count(attr.Port, 1414), word(attr.Control, "QMGR")))
	for _, name := range []string{"SYSTEM.QPUBSUB.QUEUE.NAMELIST", "SYSTEM.QPUBSUB.SUBPOINT.NAMELIST"} {
		qm.store(define(attr.Namelist, name))
	}
	for _, name := range rootTopics[1:] {
		qm.addTopic(define(attr.Topic, name))
	}
	qm.addTopic(define(attr.Topic, baseTopic, baseTopicSettings...))
	qm.addTopic(define(attr.Topic, defaultObjects[attr.Topic]))
	m.setListed(&subscription{qmgr: qm, subscriptionState: subscriptionState{object: define(attr.Sub, defaultSub), durable: true}}, true)
}
