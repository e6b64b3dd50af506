package network

import (
	"bufio"
	"fmt"
	"net"

	"raftmq/internal/seam/control"
)

// AddPeer names a node's peer port. The peers' proxy dials no other address.
func (n *Network) AddPeer(name, address string) { n.change(func() { n.peers[address] = name }) }

// ServePeers opens the proxy that nodes dial each other through. A node says
// whom it wants and is told of a refusal, which a plain forward could not pass
// on, and by which the nodes know a dead leader from a silent one.
func (n *Network) ServePeers() (net.Listener, error) {
	return listen(func(near net.Conn) {
		// The node sends no more until it is answered, so the buffer steals nothing.
		var link Link
		var address string
		if _, err := fmt.Fscanln(bufio.NewReader(near), &link.From, &address); err == nil {
			n.change(func() { link.To = n.peers[address] })
		}
		if link.To == "" {
			near.Close()
			return
		}
		n.carry(link, near, address, func(connected bool) {
			answer := control.Refused
			if connected {
				answer = control.Connected
			}
			_, _ = near.Write([]byte{answer}) // a dialler that has gone is noticed by the pump
		})
	})
}
