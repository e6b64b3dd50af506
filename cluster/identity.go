package cluster

import (
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/hashicorp/raft"
)

// memberID is a member's Raft id: its name, a slash and a random id of its
// data directory. A wiped node is therefore never taken for its former self.
type memberID string

func newMemberID(name string) memberID { return memberID(name + "/" + randomID()) }

func (id memberID) name() string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

func randomID() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// identity says whose a data directory is. All but ID is set together, when the
// node forms or joins a cluster.
type identity struct {
	ID       memberID  `json:"id"`
	Cluster  string    `json:"cluster,omitempty"`
	Founders []founder `json:"founders,omitempty"` // sorted by name; only a founder has them
	// Introduced is the members when this node joined, whom it needs before it has a log.
	Introduced []Peer `json:"introduced,omitempty"`
}

// founder is a member of the cluster's first configuration.
type founder struct {
	ID      memberID `json:"id"`
	Address string   `json:"address"`
}

func (i identity) formed() bool { return i.Cluster != "" }

func (i identity) names() []string {
	names := make([]string, len(i.Founders))
	for k, f := range i.Founders {
		names[k] = f.ID.name()
	}
	return names
}

func (i identity) includes(id memberID) bool {
	return slices.ContainsFunc(i.Founders, func(f founder) bool { return f.ID == id })
}

// firstConfiguration is the content of entry 1, the same on every founder.
func (i identity) firstConfiguration() raft.Configuration {
	var configuration raft.Configuration
	for _, f := range i.Founders {
		configuration.Servers = append(configuration.Servers, member{f.ID, f.Address, true}.server())
	}
	return configuration
}
