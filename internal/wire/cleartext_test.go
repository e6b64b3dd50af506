package wire_test

import (
	"crypto/tls"
	"errors"
	"testing"

	"raftmq/internal/wire"
	"raftmq/mq"
)

// TestGuardPassword only judges text: nothing is dialled or looked up.
func TestGuardPassword(t *testing.T) {
	for address, local := range map[string]bool{
		"127.0.0.1:1414": true, "127.8.0.1:1": true, "[::1]:1": true, "LocalHost:1": true, "unix:data": true,
		"192.0.2.1:1414": false, "localhost.invalid:1": false, "127.0.0.1.invalid:1": false, "0.0.0.0:1": false, "nonsense": false,
	} {
		if err := (wire.Dialer{}).GuardPassword("127.0.0.1:1", address); errors.Is(err, mq.TLSError) == local {
			t.Errorf("%s: got %v", address, err)
		}
		if err := errors.Join(wire.Dialer{TLS: new(tls.Config)}.GuardPassword(address), wire.Dialer{Insecure: true}.GuardPassword(address)); err != nil {
			t.Errorf("%s, with TLS or consent: got %v", address, err)
		}
	}
}
