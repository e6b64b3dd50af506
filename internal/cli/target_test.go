package cli

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"raftmq/cluster"
)

func TestServersAndChannel(t *testing.T) {
	for _, c := range []struct{ flag, variable, ibm, want string }{
		{want: " [127.0.0.1:1414]"},
		{ibm: "APP.SVRCONN/TCP/a(1415), b", want: "APP.SVRCONN [a:1415 b:1414]"},
		{ibm: "A/B/tcp/::1(1415)", want: "A/B [[::1]:1415]"},
		{ibm: "APP/TCP/a(1)", variable: "b:2, c:3", want: " [b:2 c:3]"},
		{variable: "b:2", flag: "APP/TCP/a(1)", want: "APP [a:1]"},
		{flag: "unix:/my data/TCP/n1", want: " [unix:/my data/TCP/n1]"},
		{ibm: "APP/LU62/a", want: `$MQSERVER: "APP/LU62/a" is not CHANNEL/TCP/host(port),host(port)`},
		{ibm: "APP/TCP/", want: "$MQSERVER: host(port) is missing after CHANNEL/TCP/"},
		{ibm: "APP/TCP/a:1414", want: `$MQSERVER: "a:1414" is not host(port)`},
	} {
		t.Setenv(serverVariable, c.variable)
		t.Setenv(ibmServerVariable, c.ibm)
		channel, addresses, err := (&clientFlags{server: c.flag}).readServers()
		got := fmt.Sprint(channel+" ", addresses)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestClientAddressOfAMember(t *testing.T) {
	for _, c := range []struct{ client, peer, want string }{
		{"[::]:1414", "a:2414", "a:1414"},
		{"0.0.0.0:1414", "[::1]:2414", "[::1]:1414"},
		{"127.0.0.1:1414", "a:2414", "127.0.0.1:1414"},
		{"[::]:1414", "", "[::]:1414"},
		{"", "a:2414", ""},
	} {
		if got := (cluster.MemberStatus{ClientAddress: c.client, PeerAddress: c.peer}).DialAddress(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func FuzzChannelDefinition(f *testing.F) {
	f.Add("APP.SVRCONN/TCP/a(1415),::1")
	f.Fuzz(func(t *testing.T, text string) {
		channel, addresses, err := parseChannelDefinition(text)
		if err != nil {
			return
		}
		if channel == "" || !strings.Contains(text, channel) || len(addresses) != strings.Count(text, ",")+1 {
			t.Fatalf("got %q and %q", channel, addresses)
		}
		for _, address := range addresses {
			_, _, err := net.SplitHostPort(address)
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}
