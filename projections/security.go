package projections

import (
	"crypto/tls"
	"strings"

	"raftmq/commands"
	"raftmq/fsm"
)

// auditCalls begins the name of each call that reads the history.
const auditCalls = "audit-"

// Login is how a client introduced itself.
type Login struct {
	// Claimed is the name that the client gave, if it runs under another.
	Claimed  string `json:"claimed,omitempty"`
	Channel  string `json:"channel,omitempty"`
	ClientID string `json:"client_id,omitempty"`
	Sole     bool   `json:"sole,omitempty"` // it asked to be the only one with that id
	// Password is "right" or "wrong", if one was checked. Any is wrong for an unknown user.
	Password string `json:"password,omitempty"`
	Cookie   bool   `json:"cookie,omitempty"`  // a login token stood for the password
	TLS      string `json:"tls,omitempty"`     // the version, such as "1.3"
	Subject  string `json:"subject,omitempty"` // of its verified certificate
	Issuer   string `json:"issuer,omitempty"`
	Bindings bool   `json:"bindings,omitempty"` // the socket in the data directory, or the broker itself
	Partner  bool   `json:"partner,omitempty"`  // a channel from another cluster
	Resumed  bool   `json:"resumed,omitempty"`  // a new socket for a connection that it had
}

// UserChange is what was asked for the user that a record's Object names.
type UserChange struct {
	Action   string    `json:"action"`             // add, alter, remove, log-in or log-out
	Password string    `json:"password,omitempty"` // set or removed
	Groups   *[]string `json:"groups,omitempty"`   // nil if they stay as they are
}

// Call is a request that one node served outside the log. A record's Object is its name.
type Call struct {
	Node   string `json:"node"`
	Detail string `json:"detail,omitempty"`
}

// OutcomeOf says whether a call was allowed, which is not whether it then succeeded.
func OutcomeOf(call *commands.Called) fsm.Status {
	if call.Refusal != nil {
		return fsm.Refused
	}
	return fsm.Done
}

func loginOf(cmd *commands.Connect, user string) *Login {
	l := Login{Channel: cmd.Channel, Subject: cmd.Subject, Issuer: cmd.Issuer, Bindings: cmd.Bindings, Partner: cmd.Partner, Resumed: cmd.Resume}
	l.ClientID, l.Sole = cmd.Client.ID, cmd.Client.Sole
	l.Cookie = cmd.Token != commands.SecretHash{}
	if cmd.User != user {
		l.Claimed = cmd.User
	}
	if cmd.TLS != 0 {
		l.TLS = strings.TrimPrefix(tls.VersionName(cmd.TLS), "TLS ")
	}
	if cmd.WrongPassword {
		l.Password = "wrong"
	} else if cmd.Password != 0 {
		l.Password = "right"
	}
	if l == (Login{}) {
		return nil
	}
	return &l
}

func userChangeOf(cmd *commands.SetUser) *UserChange {
	change := &UserChange{Action: map[commands.UserAction]string{
		commands.AddUser: "add", commands.AlterUser: "alter", commands.RemoveUser: "remove",
	}[cmd.Action]}
	if cmd.Verifier != "" {
		change.Password = "set"
	} else if cmd.NoPassword {
		change.Password = "removed"
	}
	if cmd.SetGroups || cmd.Action == commands.AddUser {
		change.Groups = new(append([]string{}, cmd.Groups...))
	}
	return change
}

func tokenChangeOf(cmd *commands.SetToken) *UserChange {
	if cmd.End {
		return &UserChange{Action: "log-out"}
	}
	return &UserChange{Action: "log-in"}
}

func (l *line) login(login *Login) {
	if login == nil {
		return
	}
	l.word("claimed=", login.Claimed)
	l.word("channel=", login.Channel)
	l.word("client-id=", login.ClientID)
	l.flag("sole", login.Sole)
	l.word("password=", login.Password)
	l.flag("cookie", login.Cookie)
	l.word("tls=", login.TLS)
	l.word("subject=", login.Subject)
	l.word("issuer=", login.Issuer)
	l.flag("bindings", login.Bindings)
	l.flag("partner", login.Partner)
	l.flag("resumed", login.Resumed)
}

func (l *line) userChange(change *UserChange) {
	if change == nil {
		return
	}
	l.word("action=", change.Action)
	l.word("password=", change.Password)
	if change.Groups != nil {
		l.word("groups=", strings.Join(*change.Groups, ","))
		l.flag("no-groups", len(*change.Groups) == 0)
	}
}

func (l *line) call(call *Call) {
	if call != nil {
		l.word("node=", call.Node)
		l.word("detail=", call.Detail)
	}
}

func (l *line) flag(name string, set bool) {
	if set {
		l.word("", name)
	}
}
