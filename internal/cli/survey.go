package cli

import (
	"context"
	"encoding/json"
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

func call[T any](ctx context.Context, address, name string, args any, each func(T) error) error {
	return (wire.Dialer{}).Call(ctx, address, name, args, func(encoded json.RawMessage) error {
		var item T
		if err := json.Unmarshal(encoded, &item); err != nil {
			return fmt.Errorf("the answer from %s: %w", address, err)
		}
		return each(item)
	})
}

// survey asks all the nodes at once. It returns the first view that is good,
// or failing that the last to come.
func survey(ctx context.Context, addresses []string, timeout time.Duration, good func(view) bool) (view, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type answer struct {
		view
		failure string
	}
	answers := make(chan answer, len(addresses))
	for _, address := range addresses {
		go func() {
			a := answer{view: view{address: address}}
			err := call(ctx, address, wire.CallStatus, nil, func(status cluster.Status) error {
				a.Status = status
				return nil
			})
			if err != nil && ctx.Err() != nil {
				a.failure = fmt.Sprintf("%s: no answer within %v", address, timeout)
			} else if err != nil {
				a.failure = strings.TrimPrefix(err.Error(), mq.HostNotAvailable.Error()+": ")
			}
			answers <- a
		}()
	}

	var last view
	var failures []string
	for range addresses {
		if a := <-answers; a.failure != "" {
			failures = append(failures, a.failure)
		} else if last = a.view; good(last) {
			break
		}
	}
	if len(failures) == len(addresses) {
		slices.Sort(failures)
		return last, &mq.Error{Reason: mq.HostNotAvailable, Detail: "no node answers (" + strings.Join(failures, "; ") + ")"}
	}
	return last, nil
}

// persist repeats attempt until it succeeds or limit has passed, and says after
// 2 s what it is waiting for.
func persist(cmd *cobra.Command, limit time.Duration, attempt func() error) error {
	start, noticed := time.Now(), false
	for {
		err := attempt()
		waited := time.Since(start)
		if err == nil || waited >= limit {
			return err
		}
		if waited >= noticeAfter && !noticed {
			noticed = true
			fmt.Fprintf(os.Stderr, "%s: waiting up to %v: %v\n", cmd.CommandPath(), limit, err)
		}
		time.Sleep(retryPause)
	}
}
