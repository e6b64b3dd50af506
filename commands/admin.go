package commands

import (
	"regexp"

	"raftmq/internal/attr"
	"raftmq/internal/pack"
)

// MaxMQSCBytes bounds one MQSC command, continuation lines included.
const MaxMQSCBytes = 64 << 10

// maxDisplayed bounds the attributes that one DISPLAY names.
const maxDisplayed = 512

// MQSC is one command as text, with its continuation lines joined. It never
// reaches the log: the door parses it, and logs the typed command.
type MQSC struct {
	Text  string
	After string // for the next page of a DISPLAY: the last Reply.Next
}

var displayVerb = regexp.MustCompile(`^[\s,]*(?i:DIS|DISPLAY)([\s,]|$)`)

func (m *MQSC) isDisplay() bool { return displayVerb.MatchString(m.Text) }

// Admin is what every typed MQSC command has.
type Admin struct {
	Type attr.Type
	Name string // blank for the queue manager
	Text string // as it was written, for the audit trail
	Note string // the parser's advice, which the reply repeats
	// Disposition is QSGDISP, on queues only: QMGR, COPY, GROUP or SHARED, and in a
	// DISPLAY also ALL. Blank is whichever queue of that name can be opened, and
	// QMGR for a new one.
	Disposition string
	// Scope is CMDSCOPE: a queue manager to run on in place of the connection's, or
	// * for all of them, all or nothing.
	Scope string
}

// Administered returns the part that admin commands share.
func (a *Admin) Administered() *Admin { return a }

// AdminCommand is a typed MQSC command.
type AdminCommand interface {
	Command
	Administered() *Admin
}

// Define creates an object or, with Replace, redefines it.
type Define struct {
	Admin
	Settings attr.Settings
	Like     string // blank for the type's SYSTEM.DEFAULT object
	Replace  bool
	// Force creates a subscription that its topic or its destination would refuse now.
	Force bool
}

// Alter changes the attributes that it names.
type Alter struct {
	Admin
	Settings attr.Settings
	Force    bool
}

// Delete removes an object.
type Delete struct {
	Admin
	Purge       bool
	IgnoreState bool // succeed when there is no such object
	KeepRecords bool // AUTHREC(NO): the authority records of that very name stay
}

// Clear removes a queue's messages, or a topic's retained publication.
type Clear struct {
	Admin
}

// Stop ends a connection, or stops a channel.
type Stop struct {
	Admin
}

// Start starts a channel. It then runs, through restarts too, until it is
// stopped or meets a fault that needs an administrator.
type Start struct {
	Admin
}

// Ping asks whether a sending channel can reach its receiver. It is answered
// when the attempt has ended, which may be after later commands.
type Ping struct {
	Admin
}

// Reset lets a channel carry on with a partner whose record of it differs. On
// attr.QMgrCluster it removes a Member from the cluster that it names.
type Reset struct {
	Admin
	Member string
}

// Resolve decides the fate of what a sending channel has in flight to a
// receiver that will never answer.
type Resolve struct {
	Admin
	Commit bool // they arrived; otherwise they return to the transmission queue
}

// Suspend makes the other members of a cluster avoid the queue manager.
type Suspend struct {
	Admin
	Cluster string
}

// Resume undoes a Suspend.
type Resume Suspend

// CreateQueueManager adds one to the cluster.
type CreateQueueManager struct {
	Name string
}

// DeleteQueueManager removes one, other than the connection's own, with its
// objects. Without Force it must have no connections and no messages.
type DeleteQueueManager struct {
	Name  string
	Force bool
}

// Operator compares an attribute with a value.
type Operator uint8

// The operators of WHERE.
const (
	Equal Operator = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	Like // the value ends in *, which stands for any text
	NotLike
)

// Filter keeps the objects that have the attribute, with a value that fits.
type Filter struct {
	Attr  attr.ID
	Op    Operator
	Value attr.Value
}

// Display reads a page of objects into Reply.Objects. Name may end in *. While
// Reply.More is set, ask again with Reply.Next.
type Display struct {
	Admin
	Attrs []attr.ID
	All   bool
	Where []Filter // all must hold, and their attributes are shown too
	After string
}

func (*MQSC) Kind() Kind               { return KindMQSC }
func (*Define) Kind() Kind             { return KindDefine }
func (*Alter) Kind() Kind              { return KindAlter }
func (*Delete) Kind() Kind             { return KindDelete }
func (*Clear) Kind() Kind              { return KindClear }
func (*Stop) Kind() Kind               { return KindStop }
func (*Start) Kind() Kind              { return KindStart }
func (*Ping) Kind() Kind               { return KindPing }
func (*Reset) Kind() Kind              { return KindReset }
func (*Resolve) Kind() Kind            { return KindResolve }
func (*Suspend) Kind() Kind            { return KindSuspend }
func (*Resume) Kind() Kind             { return KindResume }
func (*CreateQueueManager) Kind() Kind { return KindCreateQueueManager }
func (*DeleteQueueManager) Kind() Kind { return KindDeleteQueueManager }
func (*Display) Kind() Kind            { return KindDisplay }

func (m *MQSC) fields(c *pack.Codec) {
	pack.String(c, 1, &m.Text)
	pack.String(c, 2, &m.After)
}

// fields takes the numbers below 8 in each admin command.
func (a *Admin) fields(c *pack.Codec) {
	pack.Uint(c, 1, &a.Type)
	pack.String(c, 2, &a.Name)
	pack.String(c, 3, &a.Text)
	pack.String(c, 4, &a.Note)
	pack.String(c, 5, &a.Disposition)
	pack.String(c, 6, &a.Scope)
}

func (d *Define) fields(c *pack.Codec) {
	d.Admin.fields(c)
	d.Settings.Pack(c, 8)
	pack.String(c, 9, &d.Like)
	pack.Bool(c, 10, &d.Replace)
	pack.Bool(c, 15, &d.Force)
}

func (a *Alter) fields(c *pack.Codec) {
	a.Admin.fields(c)
	a.Settings.Pack(c, 8)
	pack.Bool(c, 9, &a.Force)
}

func (d *Delete) fields(c *pack.Codec) {
	d.Admin.fields(c)
	pack.Bool(c, 8, &d.Purge)
	pack.Bool(c, 9, &d.IgnoreState)
	pack.Bool(c, 10, &d.KeepRecords)
}

func (d *Display) fields(c *pack.Codec) {
	d.Admin.fields(c)
	pack.Uints(c, 8, &d.Attrs, maxDisplayed)
	pack.Bool(c, 9, &d.All)
	pack.String(c, 10, &d.After)
	pack.List(c, 11, &d.Where, maxDisplayed, func(f *Filter, c *pack.Codec) {
		pack.Uint(c, 1, &f.Attr)
		pack.Uint(c, 2, &f.Op)
		pack.Int(c, 3, &f.Value.Int)
		pack.String(c, 4, &f.Value.Text)
	})
}

func (r *Reset) fields(c *pack.Codec) {
	r.Admin.fields(c)
	pack.String(c, 8, &r.Member)
}

func (r *Resolve) fields(c *pack.Codec) {
	r.Admin.fields(c)
	pack.Bool(c, 8, &r.Commit)
}

func (s *Suspend) fields(c *pack.Codec) {
	s.Admin.fields(c)
	pack.String(c, 8, &s.Cluster)
}

func (r *Resume) fields(c *pack.Codec) { (*Suspend)(r).fields(c) }

func (n *CreateQueueManager) fields(c *pack.Codec) { pack.String(c, 1, &n.Name) }

func (d *DeleteQueueManager) fields(c *pack.Codec) {
	pack.String(c, 1, &d.Name)
	pack.Bool(c, 2, &d.Force)
}
