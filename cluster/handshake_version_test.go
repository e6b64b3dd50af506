package cluster

import (
	"strings"
	"testing"
)

func TestHandshakeNamesAnUnknownVersion(t *testing.T) {
	err := readHandshake(strings.NewReader("RMQP\x63\x00\x00\x00\x02{}"), new(hello))
	if err == nil || !strings.Contains(err.Error(), "in version 1, but in version 99") {
		t.Errorf("got %v", err)
	}
}
