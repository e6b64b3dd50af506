package channel

import (
	"slices"
	"time"

	"raftmq/commands"
)

const (
	// The window covers a round trip through both logs at full speed. Its bytes
	// bound what is sent again after a loss.
	windowMessages = 4096
	windowBytes    = 32 << 20
	// maxBatchesOut keeps the receiver's unconfirmed answers within MaxInFlight.
	maxBatchesOut = windowMessages
)

// flight is a message that has been delivered to the mover, and has not arrived.
type flight struct {
	*commands.Stored
	number    uint64
	delivered time.Time

	// The writer does not read these.
	refusal  error // the latest
	refusals int
	retryAt  time.Time // zero if it is not to be offered again
}

// window cuts the messages in flight into batches, and follows their answers.
type window struct {
	batchSize, batchBytes int

	arrived uint64    // the last number that did
	flights []*flight // numbered from arrived+1
	sent    int       // how many of them are in batches that can still arrive
	out     int       // batches that are not answered
	doomed  int       // those of them that went behind a refused one
	// depth is how many batches may be out. A refusal makes it start again from
	// one, or a full queue would have a window's worth logged for each message.
	depth int
	freed freed
}

// freed is what has arrived since the last report.
type freed struct {
	batches int
	bytes   int64
}

func newWindow(arrived uint64, batchSize, batchBytes int) window {
	return window{arrived: arrived, batchSize: min(max(batchSize, 1), commands.MaxBatch), batchBytes: batchBytes, depth: maxBatchesOut}
}

func (w *window) add(stored *commands.Stored, now time.Time) {
	f := &flight{Stored: stored, number: w.arrived + uint64(len(w.flights)) + 1, delivered: now}
	// The receiver's door would refuse it for ever, and could not say which it was.
	if refusal := commands.Check(&commands.Transfer{Message: stored.Message}); refusal != nil {
		f.refusal = refusal.Err()
	}
	w.flights = append(w.flights, f)
}

// obstacle returns the first message in flight, if it has been refused.
func (w *window) obstacle() *flight {
	if len(w.flights) == 0 || w.flights[0].refusal == nil {
		return nil
	}
	return w.flights[0]
}

// nextBatch returns the messages to send now, or nil. One that has been refused
// goes alone, with nothing before it or behind.
func (w *window) nextBatch() []*flight {
	count := 0
	if f := w.obstacle(); f != nil {
		if w.out == 0 && !f.retryAt.IsZero() && !time.Now().Before(f.retryAt) {
			count = 1
		}
	} else if w.doomed == 0 && w.out < w.depth {
		bytes := 0
		for _, f := range w.flights[w.sent:] {
			if f.refusal != nil || count == w.batchSize || w.batchBytes > 0 && bytes >= w.batchBytes {
				break
			}
			count, bytes = count+1, bytes+f.Length
		}
	}
	if count == 0 {
		return nil
	}
	w.sent, w.out = w.sent+count, w.out+1
	return slices.Clone(w.flights[w.sent-count : w.sent])
}

// answered takes the answer to the oldest batch that is out. After an error
// that batch still counts as out, since only OpenReceiver can tell its fate.
func (w *window) answered(messages int, reply *commands.Reply) error {
	switch {
	case w.doomed > 0 && reply.Refusal == nil:
		return errOutOfTurn
	case w.doomed > 0:
		w.doomed--
	case reply.Refusal == nil:
		for _, f := range w.flights[:messages] {
			w.freed.bytes += int64(f.Length)
		}
		clear(w.flights[:messages])
		w.flights, w.sent, w.arrived = w.flights[messages:], w.sent-messages, w.arrived+uint64(messages)
		w.freed.batches++
		w.depth = min(w.depth+1, maxBatchesOut)
	case reply.Channel == nil:
		return reply.Refusal.Err()
	case reply.Count < 0 || reply.Count >= messages:
		return errOutOfTurn
	default:
		f := w.flights[reply.Count]
		f.refusal, f.refusals, f.retryAt = reply.Refusal.Err(), f.refusals+1, time.Time{}
		if after := reply.Channel.RetryAfter; after > 0 {
			f.retryAt = time.Now().Add(after)
		}
		w.sent, w.doomed, w.depth = 0, w.out-1, 1
	}
	w.out--
	return nil
}
