// Package commands defines what goes into raftmq's log and what comes back:
// typed commands, their replies, and the encoding of both. Command and field
// numbers are never reused.
package commands

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"raftmq/internal/pack"
)

// Command is one operation of the state machine.
type Command interface {
	Kind() Kind
	fields(*pack.Codec)
}

// Kind is a command's number.
type Kind uint8

// The kinds of command.
const (
	KindInit               Kind = 1
	KindTick               Kind = 2
	KindEndLease           Kind = 3
	KindCheckpoint         Kind = 4
	KindUpgrade            Kind = 5
	KindConnect            Kind = 6
	KindRefused            Kind = 7
	KindDisconnect         Kind = 8
	KindConfirm            Kind = 9
	KindOpen               Kind = 10
	KindClose              Kind = 11
	KindInquire            Kind = 12
	KindChunk              Kind = 13
	KindPut                Kind = 14
	KindGet                Kind = 15
	KindConsume            Kind = 16
	KindCredit             Kind = 17
	KindSettle             Kind = 18
	KindCancel             Kind = 19
	KindBrowse             Kind = 20
	KindCommit             Kind = 21
	KindBackout            Kind = 22
	KindMQSC               Kind = 23
	KindDefine             Kind = 24
	KindAlter              Kind = 25
	KindDelete             Kind = 26
	KindClear              Kind = 27
	KindDisplay            Kind = 28
	KindSubscribe          Kind = 29
	KindMove               Kind = 30
	KindStop               Kind = 31
	KindRestarted          Kind = 32
	KindCreateQueueManager Kind = 33
	KindDeleteQueueManager Kind = 34
	KindStart              Kind = 35
	KindPing               Kind = 36
	KindReset              Kind = 37
	KindResolve            Kind = 38
	KindSuspend            Kind = 39
	KindResume             Kind = 40
	KindOpenSender         Kind = 41
	KindReport             Kind = 42
	KindPinged             Kind = 43
	KindAdverts            Kind = 44
	KindOpenReceiver       Kind = 45
	KindTransfer           Kind = 46
	KindLearn              Kind = 47
	KindChangeUser         Kind = 48
	KindSetUser            Kind = 49
	KindSetAuthority       Kind = 50
	KindSetChannelRule     Kind = 51
	KindRefresh            Kind = 52
	KindCalled             Kind = 53
	KindSetToken           Kind = 54
	KindStage              Kind = 60
	KindRunScript          Kind = 61
	KindPlanScript         Kind = 62
	KindOfferScript        Kind = 63
)

type traits uint8

const (
	fromClient traits = 1 << iota
	read
	hasBody
)

type kindInfo struct {
	name   string
	traits traits
	make   func() Command
}

func kind[T any, P interface {
	*T
	Command
}](name string, t traits) kindInfo {
	return kindInfo{name, t, func() Command { return P(new(T)) }}
}

var kinds = [256]kindInfo{
	KindInit:               kind[Init]("init", 0),
	KindTick:               kind[Tick]("tick", 0),
	KindEndLease:           kind[EndLease]("end-lease", 0),
	KindCheckpoint:         kind[Checkpoint]("checkpoint", 0),
	KindUpgrade:            kind[Upgrade]("upgrade", 0),
	KindConnect:            kind[Connect]("connect", 0),
	KindRefused:            kind[Refused]("refused", 0),
	KindDisconnect:         kind[Disconnect]("disconnect", fromClient),
	KindConfirm:            kind[Confirm]("confirm", fromClient),
	KindOpen:               kind[Open]("open", fromClient),
	KindClose:              kind[Close]("close", fromClient),
	KindInquire:            kind[Inquire]("inquire", fromClient|read),
	KindChunk:              kind[Chunk]("chunk", fromClient|hasBody),
	KindPut:                kind[Put]("put", fromClient|hasBody),
	KindGet:                kind[Get]("get", fromClient),
	KindConsume:            kind[Consume]("consume", fromClient),
	KindCredit:             kind[Credit]("credit", fromClient),
	KindSettle:             kind[Settle]("settle", fromClient),
	KindCancel:             kind[Cancel]("cancel", fromClient),
	KindBrowse:             kind[Browse]("browse", fromClient|read),
	KindCommit:             kind[Commit]("commit", fromClient),
	KindBackout:            kind[Backout]("backout", fromClient),
	KindMQSC:               kind[MQSC]("mqsc", fromClient),
	KindDefine:             kind[Define]("define", 0),
	KindAlter:              kind[Alter]("alter", 0),
	KindDelete:             kind[Delete]("delete", 0),
	KindClear:              kind[Clear]("clear", 0),
	KindDisplay:            kind[Display]("display", read),
	KindSubscribe:          kind[Subscribe]("subscribe", fromClient),
	KindMove:               kind[Move]("move", fromClient),
	KindStop:               kind[Stop]("stop", 0),
	KindRestarted:          kind[Restarted]("restarted", 0),
	KindCreateQueueManager: kind[CreateQueueManager]("create-qmgr", fromClient),
	KindDeleteQueueManager: kind[DeleteQueueManager]("delete-qmgr", fromClient),
	KindStart:              kind[Start]("start", 0),
	KindPing:               kind[Ping]("ping", 0),
	KindReset:              kind[Reset]("reset", 0),
	KindResolve:            kind[Resolve]("resolve", 0),
	KindSuspend:            kind[Suspend]("suspend", 0),
	KindResume:             kind[Resume]("resume", 0),
	KindOpenSender:         kind[OpenSender]("open-sender", fromClient),
	KindReport:             kind[Report]("report", fromClient),
	KindPinged:             kind[Pinged]("pinged", fromClient),
	KindAdverts:            kind[Adverts]("adverts", fromClient|read),
	KindOpenReceiver:       kind[OpenReceiver]("open-receiver", fromClient),
	KindTransfer:           kind[Transfer]("transfer", fromClient|hasBody),
	KindLearn:              kind[Learn]("learn", fromClient),
	KindChangeUser:         kind[ChangeUser]("change-user", fromClient),
	KindSetUser:            kind[SetUser]("set-user", 0),
	KindSetAuthority:       kind[SetAuthority]("set-authrec", 0),
	KindSetChannelRule:     kind[SetChannelRule]("set-chlauth", 0),
	KindRefresh:            kind[Refresh]("refresh", 0),
	KindCalled:             kind[Called]("call", 0),
	KindSetToken:           kind[SetToken]("set-token", 0),
	KindStage:              kind[Stage]("stage", fromClient),
	KindRunScript:          kind[RunScript]("run-script", fromClient),
	KindPlanScript:         kind[PlanScript]("plan-script", fromClient|read),
	KindOfferScript:        kind[OfferScript]("offer-script", fromClient),
}

func (k Kind) String() string {
	if name := kinds[k].name; name != "" {
		return name
	}
	return fmt.Sprintf("kind-%d", uint8(k))
}

// Known reports whether this version has a command of that kind.
func (k Kind) Known() bool { return kinds[k].make != nil }

// FromClient reports whether a client may send the command itself. The others
// are the leader's, or are made by a door.
func (k Kind) FromClient() bool { return kinds[k].traits&fromClient != 0 }

// Read reports whether the command changes nothing. Its reply is not kept, so
// after a failover the client asks again.
func (k Kind) Read() bool { return kinds[k].traits&read != 0 }

// HasBody reports whether the command's envelope may have a Body.
func (k Kind) HasBody() bool { return kinds[k].traits&hasBody != 0 }

// ConnID names a connection.
type ConnID uint64

// SecretHash is what the log keeps of a connection's secret.
type SecretHash [sha256.Size]byte

// HashSecret returns the hash of a connection's secret.
func HashSecret(secret []byte) SecretHash { return sha256.Sum256(secret) }

// ConnIDOf derives a connection's id from its secret, so that a Connect whose
// reply was lost can be sent again without making a second connection.
func ConnIDOf(hash SecretHash) ConnID { return ConnID(binary.BigEndian.Uint64(hash[:]) | 1) }

func (id ConnID) String() string { return fmt.Sprintf("%016X", uint64(id)) }
