package fsm

import (
	"strings"

	"github.com/tidwall/btree"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/topic"
	"raftmq/mq"
)

// qmgr is a queue manager: a namespace of objects.
type qmgr struct {
	qmgrState
	machine     *machine
	queues      btree.Map[string, *queue]
	topics      btree.Map[string, *object]
	subs        btree.Map[string, *subscription]
	retained    btree.Map[string, record] // by topic string
	channels    btree.Map[string, *channel]
	shares      map[address]int64 // each cluster queue instance's standing in its weighted round
	definitions map[attr.Class]*btree.Map[string, *object]
	rules       btree.Map[string, *object] // by ruleKey; replaced, never changed
	grants      grants

	// Derived.
	queueUsers        references
	topicUsers        references
	advertised        references
	clusters          map[string]*channel // the CLUSRCVR for each
	clusterNames      []string
	topicAt           map[string]*object // by topic string
	patterns          topic.Tree[*subscription]
	tallies           map[tally]int
	connections       int
	dynamicQueues     int
	pubSubDisabled    bool
	pubSubIsolated    bool // from its clusters
	performanceEvents bool
	idPrefix          idPrefix
	maxMessageBytes   int
	maxUncommitted    int
	maxHandles        int
}

// qmgrState is what a checkpoint holds of a queue manager, besides its objects.
type qmgrState struct {
	object
	suspended []string // clusters
	totals    Totals
}

func (m *machine) newQMgr(state qmgrState) *qmgr {
	qm := &qmgr{
		qmgrState: state, machine: m, idPrefix: idPrefixOf(state.name), topicAt: map[string]*object{},
		queueUsers: newReferences(), topicUsers: newReferences(), advertised: newReferences(),
		definitions: newDefinitions(), grants: newGrants(), tallies: map[tally]int{},
	}
	qm.configure()
	return qm
}

func (qm *qmgr) value(id attr.ID) attr.Value {
	if id == attr.MemberID {
		return memberID(qm.name, qm.id)
	}
	return qm.object.value(id)
}

// configure caches the attributes that each message needs.
func (qm *qmgr) configure() {
	qm.maxMessageBytes = int(qm.get(attr.MaxMsgLength).Int)
	qm.maxUncommitted = int(qm.get(attr.MaxUncommitted).Int)
	qm.maxHandles = int(qm.get(attr.MaxHandles).Int)
	qm.pubSubDisabled = qm.get(attr.PubSubMode) == attr.Disabled
	qm.pubSubIsolated = qm.get(attr.PubSubClusters) == attr.Disabled
	qm.performanceEvents = qm.get(attr.PerformanceEvents) == attr.Enabled
}

func (m *machine) initialise(cmd *commands.Init) {
	if m.Initialised() || cmd.Rules == 0 {
		m.outcome.Status = Ignored
		return
	}
	m.rules = cmd.Rules
	// Serials become MsgIds. Starting from the time keeps them apart from those
	// of an earlier cluster that had the same queue manager.
	const nanosecondsPerSerial = 64
	m.serial = uint64(max(m.wall, 0)) / nanosecondsPerSerial
	m.firstSerial = m.serial
	for _, name := range cmd.QueueManagers {
		m.createQMgr(nil, name) // a name that is refused is left out
	}
	m.outcome.Object = ""
}

func (m *machine) QueueManagers() []string {
	names := make([]string, len(m.qmgrs))
	for i, qm := range m.qmgrs {
		names[i] = qm.name
	}
	return names
}

func (m *machine) findQMgr(name string) (*qmgr, *refusal) {
	if len(m.qmgrs) == 0 {
		return nil, &refusal{Reason: mq.QueueManagerNotAvailable}
	}
	for _, qm := range m.qmgrs {
		if name == "" || name == qm.name {
			return qm, nil
		}
	}
	return nil, &refusal{Reason: mq.QueueManagerNameError, Object: name, Other: strings.Join(m.QueueManagers(), ", ")}
}

func (qm *qmgr) findQueue(name string) (*queue, *refusal) { return find(&qm.queues, name) }

// find points out an object whose name differs only by case, since MQSC's
// folding makes that the usual mistake.
func find[T any](objects *btree.Map[string, T], name string) (T, *refusal) {
	o, ok := objects.Get(name)
	if ok {
		return o, nil
	}
	if other := findInAnyCase(objects, name); other != "" {
		return o, &refusal{Reason: mq.UnknownObjectName, Cause: commands.CauseCaseDiffers, Object: name, Other: other}
	}
	return o, &refusal{Reason: mq.UnknownObjectName, Object: name}
}

// findInAnyCase follows the spellings of name that some object's name begins with, so it
// scans nothing. It gives up after maxSeeks.
func findInAnyCase[T any](objects *btree.Map[string, T], name string) string {
	const maxSeeks, caseBit = 256, 'a' - 'A'
	starts := []string{""}
	for seeks := 0; len(starts) > 0 && seeks < maxSeeks; seeks++ {
		start, next := starts[len(starts)-1], ""
		starts = starts[:len(starts)-1]
		objects.Ascend(start, func(key string, _ T) bool { next = key; return false })
		if !strings.HasPrefix(next, start) {
			continue
		}
		if strings.EqualFold(next, name) {
			return next
		}
		rest := name[len(start):]
		if i := strings.IndexFunc(rest, func(r rune) bool { return 'a' <= r|caseBit && r|caseBit <= 'z' }); i >= 0 {
			starts = append(starts, start+rest[:i]+string(rest[i]^caseBit), start+rest[:i+1])
		} else if _, ok := objects.Get(start + rest); ok {
			return start + rest
		}
	}
	return ""
}
