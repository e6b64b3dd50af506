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
}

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
func (m *Machine) createSystemObjects(qm *qmgr) {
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
	for _, typ := range attr.AnyChannel.Covers() {
		qm.addChannel(channelState{object: define(typ, defaultObjects[typ])})
	}
	for _, typ := range attr.AnyAuthInfo.Covers() {
		qm.store(define(typ, defaultObjects[typ]))
	}
	qm.addTopic(define(attr.Topic, baseTopic, baseTopicSettings...))
	qm.addTopic(define(attr.Topic, defaultObjects[attr.Topic]))
	m.setListed(&subscription{qmgr: qm, subscriptionState: subscriptionState{object: define(attr.Sub, defaultSub), durable: true}}, true)
}
