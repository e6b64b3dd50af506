package mq

// Action is what a command would do to an object.
type Action string

// The actions of a plan.
const (
	ActionCreate Action = "create"
	ActionChange Action = "change"
	ActionDelete Action = "delete"
	ActionKeep   Action = "keep" // it would be left as it is
	ActionRun    Action = "run"  // by a command that defines nothing, such as CLEAR or START
)

// Change is what one MQSC command would do to one object.
type Change struct {
	Action     Action            `json:"action"`
	QMgr       string            `json:"qmgr"`
	Type       string            `json:"type"` // such as QLOCAL
	Name       string            `json:"name"`
	Attributes []AttributeChange `json:"attributes,omitempty"`
	Hidden     bool              `json:"hidden,omitempty"`   // the user may not display the object, so nothing more is said
	Messages   int               `json:"messages,omitempty"` // that would be discarded
	Missing    []MissingTarget   `json:"missing,omitempty"`
}

// AttributeChange is an attribute's values. A new object's Old is the built-in default.
type AttributeChange struct {
	Keyword string `json:"keyword"`
	Old     string `json:"old"`
	New     string `json:"new"`
	Reset   bool   `json:"reset,omitempty"` // only because a REPLACE does not name it
}

// MissingTarget is an attribute that would name no object when the script has ended.
type MissingTarget struct {
	Type    string `json:"type"` // of the object that has the attribute
	Name    string `json:"name"`
	Keyword string `json:"keyword"`
	Target  string `json:"target"`
}
