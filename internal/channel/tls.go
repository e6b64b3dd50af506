package channel

import (
	"crypto/tls"
	"fmt"

	"raftmq/internal/attr"
	"raftmq/internal/pattern"
	"raftmq/internal/wire"
	"raftmq/mq"
)

// barred says why the channel must not run until it is altered, if so. Each of these
// asks for a check that cannot be made, and to run without it would be worse.
func (m *mover) barred() error {
	switch s := &m.sender; {
	case s.Obstacle != "":
		return &mq.Error{Reason: mq.ChannelNotAvailable, Detail: fmt.Sprintf(
			"the channel is subject to %.80s, which raftmq cannot honour and will not ignore: secure it with SSLCIPH and SSLPEER, and clear that setting", s.Obstacle)}
	case s.PeerName != "" && s.CipherSpec == "":
		return &mq.Error{Reason: mq.TLSError, Detail: "the channel has SSLPEER but no SSLCIPH, so there is no certificate to check: set SSLCIPH(ANY_TLS12_OR_HIGHER)"}
	}
	return nil
}

// dialer is made for each attempt, so that it has the node's present certificate.
func (m *mover) dialer() (wire.Dialer, error) {
	s := &m.sender
	if err := m.barred(); err != nil || s.CipherSpec == "" {
		return wire.Dialer{}, err
	}
	if m.tls == nil {
		return wire.Dialer{}, &mq.Error{Reason: mq.TLSError, Detail: fmt.Sprintf(
			"the channel has SSLCIPH(%s), but the leading node has no certificate: start each node with --tls", s.CipherSpec)}
	}
	config := m.tls().Clone()
	config.MinVersion = max(config.MinVersion, attr.LeastTLS(s.CipherSpec))
	if s.PeerName != "" {
		// This runs after the chain and the host's name have been verified.
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if subject := state.PeerCertificates[0].Subject.String(); !pattern.DN(s.PeerName).Match(subject) {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates,
					Err: fmt.Errorf("it is for %.200q, which does not match the channel's SSLPEER", subject)}
			}
			return nil
		}
	}
	return wire.Dialer{TLS: config}, nil
}
