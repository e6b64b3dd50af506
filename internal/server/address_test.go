package server

import (
	"net"
	"testing"
)

func TestANodeAdvertisesTheNameThatItListensOn(t *testing.T) {
	for _, c := range []struct{ listen, boundTo, want string }{
		{"host1:1414", "10.0.0.1", "host1:1414"},
		{"host1:0", "10.0.0.1", "host1:1414"},
		{"127.0.0.1:0", "127.0.0.1", "127.0.0.1:1414"},
		{":1414", "::", "[::]:1414"},
	} {
		if got := advertised(c.listen, &net.TCPAddr{IP: net.ParseIP(c.boundTo), Port: 1414}); got != c.want {
			t.Errorf("--listen %s is advertised as %s, want %s", c.listen, got, c.want)
		}
	}
}
