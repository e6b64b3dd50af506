package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/raft"
)

// maxMembers leaves room to replace two nodes of five before removing any.
const maxMembers = 7

// member is one server of Raft's configuration, which is the truth about who
// belongs. While a wiped node is being replaced, two have its name.
type member struct {
	ID      memberID `json:"id"`
	Address string   `json:"address"`
	Voter   bool     `json:"voter"`
}

// raftAddress joins the id to the address, since Raft refuses one address twice.
func (m member) raftAddress() raft.ServerAddress {
	return raft.ServerAddress(m.Address + " " + string(m.ID))
}

func (m member) server() raft.Server {
	server := raft.Server{Suffrage: raft.Nonvoter, ID: raft.ServerID(m.ID), Address: m.raftAddress()}
	if m.Voter {
		server.Suffrage = raft.Voter
	}
	return server
}

// roster is the members as one node has them, which may be out of date.
type roster []member

func (r roster) find(id memberID) (member, bool) {
	if i := slices.IndexFunc(r, func(m member) bool { return m.ID == id }); i >= 0 {
		return r[i], true
	}
	return member{}, false
}

func (r roster) has(id memberID) bool {
	_, ok := r.find(id)
	return ok
}

func (r roster) named(name string) roster {
	return slices.DeleteFunc(slices.Clone(r), func(m member) bool { return m.ID.name() != name })
}

func (r roster) voters() roster {
	return slices.DeleteFunc(slices.Clone(r), func(m member) bool { return !m.Voter })
}

func (r roster) peers() (peers []Peer) {
	for _, m := range r {
		peers = append(peers, Peer{m.ID.name(), m.Address})
	}
	return peers
}

func (c *consensus) roster() roster { return rosterOf(c.members()) }

func rosterOf(servers []raft.Server) (r roster) {
	for _, s := range servers {
		address, _, _ := strings.Cut(string(s.Address), " ")
		r = append(r, member{memberID(s.ID), address, s.Suffrage == raft.Voter})
	}
	return r
}

// roster is empty until Raft runs and has a configuration.
func (n *Node) roster() roster {
	if c := n.consensus.Load(); c != nil {
		return c.roster()
	}
	return nil
}

// peers returns the members, this node too, sorted by name. A node whose log does
// not yet show it among them also goes by its flags, and by what it was told when
// it joined. An address in the flags always counts, so that a node can be moved.
func (n *Node) peers() []Peer {
	self, members := n.dir.stable.identity(), n.roster()
	peers := members.peers()
	if !members.has(self.ID) {
		peers = slices.Concat(n.config.Peers, self.Introduced, peers)
	}
	for i := range peers {
		peers[i].Address = cmp.Or(n.config.address(peers[i].Name), peers[i].Address)
	}
	slices.SortStableFunc(peers, func(a, b Peer) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(peers, func(a, b Peer) bool { return a.Name == b.Name })
}

func (n *Node) address(name string) string {
	for _, peer := range slices.Concat(n.config.Peers, n.peers(), n.dir.stable.identity().Introduced) {
		if peer.Name == name {
			return peer.Address
		}
	}
	return ""
}

// voterCount is how many members vote, as far as this node knows.
func (n *Node) voterCount() int { return cmp.Or(len(n.roster().voters()), len(n.config.Peers)) }

func (n *Node) quorum() int { return majority(n.voterCount()) }
