package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"raftmq/cluster"
	"raftmq/internal/wire"
	"raftmq/mq"
)

const retryPause = 100 * time.Millisecond

// view is the cluster as the node at address sees it.
type view struct {
	cluster.Status
	address string
}

// current reports whether there is a leader, and all that can be reached follow it.
func (v view) current() bool {
	behind := func(m cluster.MemberStatus) bool { return m.Role != "unreachable" && !m.InSync }
	return v.Leader != "" && !slices.ContainsFunc(v.Members, behind)
}

func (t target) view(ctx context.Context, address string) (view, error) {
	v := view{address: address}
	err := t.Call(ctx, address, wire.CallStatus, nil, func(encoded json.RawMessage) error {
		if err := json.Unmarshal(encoded, &v.Status); err != nil {
			return fmt.Errorf("the answer from %s: %w", address, err)
		}
		return nil
	})
	for i, member := range v.Members {
		v.Members[i].ClientAddress = member.DialAddress()
	}
	return v, err
}

// turnedAway reports whether the client itself is at fault, so that waiting cannot help.
func turnedAway(err error) bool {
	_, unusable := errors.AsType[settingError](err)
	return unusable || slices.ContainsFunc([]mq.Reason{mq.NotAuthorized, mq.TLSError, mq.UnknownChannelName, mq.ChannelNotAvailable},
		func(reason mq.Reason) bool { return errors.Is(err, reason) })
}

// survey asks all the nodes at once. It returns the first view that is good,
// or failing that the last to come.
func (o *clientFlags) survey(ctx context.Context, timeout time.Duration, good func(view) bool) (view, error) {
	t, err := o.target()
	if err != nil {
		return view{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type answer struct {
		view
		err error
	}
	answers := make(chan answer, len(t.addresses))
	for _, address := range t.addresses {
		go func() {
			seen, err := t.view(ctx, address)
			if err != nil && ctx.Err() != nil {
				err = fmt.Errorf("%s: no answer within %v", address, timeout)
			}
			answers <- answer{seen, err}
		}()
	}

	var last view
	var failures []string
	var refusal error
	for range t.addresses {
		if a := <-answers; a.err != nil {
			failures = append(failures, strings.TrimPrefix(a.err.Error(), mq.HostNotAvailable.Error()+": "))
			if turnedAway(a.err) {
				refusal = a.err
			}
		} else if last = a.view; good(last) {
			break
		}
	}
	if len(failures) < len(t.addresses) {
		return last, nil
	}
	slices.Sort(failures)
	return last, cmp.Or[error](refusal, &mq.Error{Reason: mq.HostNotAvailable, Detail: "no node answers (" + strings.Join(failures, "; ") + ")"})
}

// persist repeats attempt until it succeeds, is turned away or limit has passed,
// and says after 2 s what it is waiting for.
func persist(cmd *cobra.Command, limit time.Duration, attempt func() error) error {
	start, noticed := time.Now(), false
	for {
		err := attempt()
		waited := time.Since(start)
		if err == nil || waited >= limit || turnedAway(err) {
			return err
		}
		if waited >= noticeAfter && !noticed {
			noticed = true
			fmt.Fprintf(os.Stderr, "%s: waiting up to %v: %v\n", cmd.CommandPath(), limit, err)
		}
		time.Sleep(retryPause)
	}
}
