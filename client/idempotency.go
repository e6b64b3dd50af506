package client

import "raftmq/mq"

// IdempotencyOption is both a PutOption and a CommitOption.
type IdempotencyOption interface {
	PutOption
	CommitOption
}

// IdempotencyKey makes a put or a commit happen once, also when the application
// restarts and tries again. The queue manager remembers each user's keys for its
// IDEMPTTL, and a put's for the name that it was put to. A key has from 1 to 256
// bytes. In a unit of work, only the commit takes one.
//
// A duplicate is a success, which ReportDuplicate tells apart. A duplicate put
// stores nothing, and returns the first one's MsgID. A duplicate commit backs
// its unit of work out, so what that got returns to its queue.
func IdempotencyKey(key string) IdempotencyOption {
	return idempotencyOption(func(i *idempotency) { i.key, i.keyed = key, true })
}

// ReportDuplicate sets *duplicate to whether the IdempotencyKey had been used,
// when the put, its PendingPut.Wait or the commit returns its outcome.
func ReportDuplicate(duplicate *bool) IdempotencyOption {
	return idempotencyOption(func(i *idempotency) { i.duplicate = duplicate })
}

type idempotency struct {
	key       string
	keyed     bool
	duplicate *bool
}

type idempotencyOption func(*idempotency)

func (o idempotencyOption) applyPut(c *putConfig)      { o(&c.idempotency) }
func (o idempotencyOption) applyCommit(i *idempotency) { o(i) }

// check refuses an empty key, which would protect nothing, in silence.
func (i *idempotency) check() error {
	if i.keyed && i.key == "" {
		return &mq.Error{Reason: mq.OptionsError, Detail: "the idempotency key is empty"}
	}
	return nil
}

func (i *idempotency) report(duplicate bool) {
	if i.duplicate != nil {
		*i.duplicate = duplicate
	}
}
