package server

import (
	"crypto/tls"
	"fmt"

	"raftmq/internal/pki"
)

// certificates are the folders of the two ports. Each is nil for plain text, and
// they may be the same.
type certificates struct{ client, peer *pki.Node }

func openCertificates(config Config) (c certificates, err error) {
	hasPeerPort := config.peerAddress() != ""
	if config.TLS != "" {
		shared := hasPeerPort && config.PeerTLS == ""
		if c.client, err = pki.OpenNode(config.TLS, shared, config.Logger); err != nil {
			return c, fmt.Errorf("--tls: %w", err)
		}
		if shared {
			c.peer = c.client
		}
	}
	if config.PeerTLS != "" && hasPeerPort {
		if c.peer, err = pki.OpenNode(config.PeerTLS, true, config.Logger); err != nil {
			return c, fmt.Errorf("--peer-tls: %w", err)
		}
	}
	return c, nil
}

// folders lists each once.
func (c certificates) folders() (folders []*pki.Node) {
	if c.client != nil {
		folders = append(folders, c.client)
	}
	if c.peer != nil && c.peer != c.client {
		folders = append(folders, c.peer)
	}
	return folders
}

// settings returns nil for no folder, and otherwise follows its reloads.
func settings(folder *pki.Node, of func(*pki.Credentials) *tls.Config) func() *tls.Config {
	if folder == nil {
		return nil
	}
	return func() *tls.Config { return of(folder.Current()) }
}
