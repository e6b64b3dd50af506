package check

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

// sketch is a small history, and the rules that it breaks.
type sketch struct{ name, calls, broken string }

// judgeSketches runs a checker on each sketch. Its calls are separated by ";", and
// each is a connection, a kind, and any of:
//
//	7        the value          u7   the unit       b7     the BackoutCount
//	n7       the Number         #7   the MsgID      t7-9   Start and End, in seconds
//	!2053    refused            ?    in doubt       killed failed by its context
//
// or a key of objects, whose "" is the default. The nth call otherwise lasts from
// 10n to 10n+1. Every fault that excuses an error lasts throughout.
func judgeSketches(t *testing.T, check checker, objects map[string]string, sketches []sketch) {
	t.Helper()
	round := &history.Round{}
	for _, name := range []string{"kill-clients", "mute-clients", "full-disk", "bit-flip"} {
		round.Faults = append(round.Faults, history.Fault{Name: name, End: time.Hour})
	}
	for _, s := range sketches {
		t.Run(s.name, func(t *testing.T) {
			wantBroken(t, run(s.name, check, round, sketched(t, s.calls, objects)), s.broken)
		})
	}
}

func wantBroken(t *testing.T, r Result, rules string) {
	t.Helper()
	if got := strings.Join(slices.Sorted(maps.Keys(r.Broken)), " "); got != rules {
		t.Errorf("broke %q, want %q: %v", got, rules, r.Violations)
	}
}

func sketched(t *testing.T, calls string, objects map[string]string) []history.Op {
	t.Helper()
	number := func(text string) int64 {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	var ops []history.Op
	for i, call := range strings.Split(calls, ";") {
		words, start := strings.Fields(call), time.Duration(i+1)*10*time.Second
		op := history.Op{
			Role: words[0], Conn: words[0], Kind: history.Kind(words[1]), Object: objects[""],
			Start: start, End: start + time.Second, Outcome: history.OK,
		}
		for _, word := range words[2:] {
			switch rest := word[1:]; {
			case objects[word] != "":
				op.Object = objects[word]
			case word == "killed":
				op.Outcome, op.Error = history.Failed, "context canceled"
			case word == "?":
				op.Outcome, op.Reason = history.Unknown, mq.CallInterrupted
			case word[0] == '!':
				op.Outcome, op.Reason = history.Failed, mq.Reason(number(rest))
			case word[0] == 'u':
				op.Unit = number(rest)
			case word[0] == 'b':
				op.Backouts = int(number(rest))
			case word[0] == 'n':
				op.Number = number(rest)
			case word[0] == '#':
				op.MsgID = rest
			case word[0] == 't':
				from, to, _ := strings.Cut(rest, "-")
				op.Start, op.End = time.Duration(number(from))*time.Second, time.Duration(number(to))*time.Second
			default:
				op.Value = history.Value(number(word))
			}
		}
		ops = append(ops, op)
	}
	slices.SortStableFunc(ops, func(a, b history.Op) int { return cmp.Compare(a.End, b.End) })
	return ops
}
