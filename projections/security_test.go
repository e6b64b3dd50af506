package projections

import (
	"crypto/tls"
	"encoding/json"
	"strings"
	"testing"

	"raftmq/commands"
	"raftmq/fsm"
	"raftmq/mq"
)

func TestSecurityRecords(t *testing.T) {
	refusal := &commands.Refusal{Reason: mq.NotAuthorized, Text: "no"}
	secured := commands.Origin{Address: "192.0.2.1:9", TLS: tls.VersionTLS13, Subject: "CN=ann", Issuer: "CN=ca"}
	admin := commands.Admin{Text: "SET IT"}
	for _, test := range []struct {
		cmd     commands.Command
		want    string
		routine bool
	}{
		{cmd: &commands.Connect{User: "ann", Client: commands.ClientID{ID: "till 1", Sole: true}, Login: commands.Login{Origin: secured, Channel: "APP", Password: 4}},
			want: `user=app address=192.0.2.1:9 connect claimed=ann channel=APP client-id="till 1" sole password=right tls=1.3 subject="CN=ann" issuer="CN=ca": ok`},
		{cmd: &commands.Connect{User: "app", Resume: true, Login: commands.Login{Origin: commands.Origin{Bindings: true}, WrongPassword: true}},
			want: `user=app connect password=wrong bindings resumed: ok`},
		{cmd: &commands.SetUser{UserChange: commands.UserChange{Name: "bob", Groups: []string{"a", "b"}}, Verifier: "$argon2id$"},
			want: `user=app set-user bob action=add password=set groups=a,b: ok`},
		{cmd: &commands.SetUser{UserChange: commands.UserChange{Action: commands.AlterUser, Name: "bob", NoPassword: true, SetGroups: true}},
			want: `user=app set-user bob action=alter password=removed no-groups: ok`},
		{cmd: &commands.SetToken{User: "bob", End: true, Address: "192.0.2.1:9"}, want: `user=bob address=192.0.2.1:9 set-token bob action=log-out: ok`},
		{cmd: &commands.Refused{Command: commands.KindChangeUser}, want: `user=app set-user: ok`},
		{cmd: &commands.SetAuthority{Admin: admin}, want: `user=app set-authrec "SET IT": ok`},
		{cmd: &commands.SetChannelRule{Admin: admin}, want: `user=app set-chlauth "SET IT": ok`},
		{cmd: &commands.Refresh{Admin: admin}, want: `user=app refresh "SET IT": ok`},
		{cmd: &commands.Called{Call: "members", Detail: "remove n3", Node: "n1", User: "ops", Address: "192.0.2.1:9"},
			want: `user=ops address=192.0.2.1:9 call members node=n1 detail="remove n3": ok`},
		{cmd: &commands.Called{Call: "audit-log", Node: "n1", User: "ops"}, want: `user=ops call audit-log node=n1: ok`, routine: true},
		{cmd: &commands.Called{Call: "audit-log", Node: "n1", User: "eve", Refusal: refusal},
			want: `user=eve call audit-log node=n1: refused 2035 MQRC_NOT_AUTHORIZED (no)`},
	} {
		r := Trail(&commands.Entry{Commands: []commands.Envelope{{Command: test.cmd}}}, &fsm.Effects{Outcomes: []fsm.Outcome{{User: "app"}}})[0]
		encoded, err := json.Marshal(r)
		if !strings.HasSuffix(r.String(), " "+test.want) || r.Routine() != test.routine || err != nil || strings.Contains(string(encoded), "argon2") {
			t.Errorf("got %v and %s, %v; want %s", r, encoded, err, test.want)
		}
	}
}
