package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"raftmq/client"
	"raftmq/internal/door"
	"raftmq/internal/door/amqp/codec"
	"raftmq/internal/wire"
)

const (
	external  codec.Symbol = "EXTERNAL"
	plain     codec.Symbol = "PLAIN"
	anonymous codec.Symbol = "ANONYMOUS"
)

// mechanisms are those that can work, since a client tries only its favourite.
func (h *handshake) mechanisms() (offer []codec.Symbol) {
	if h.Barred != nil {
		// This invites no password, and leads to the open, whose refusal can give the cause.
		return []codec.Symbol{anonymous}
	}
	if h.Origin.Subject != "" {
		offer = append(offer, external)
	}
	offer = append(offer, plain)
	if !h.Origin.Remote && !h.HasUsers() {
		offer = append(offer, anonymous)
	}
	return offer
}

// authenticate runs the SASL layer.
func (h *handshake) authenticate(ctx context.Context) error {
	offer := h.mechanisms()
	if err := h.write(codec.AppendFrame(slices.Clone(codec.HeaderSASL[:]), 0, &codec.SASLMechanisms{Mechanisms: offer})); err != nil {
		return err
	}
	outcome := &codec.SASLOutcome{Code: codec.SASLOK}
	choice, err := expect[*codec.SASLInit](h, "sasl-init")
	switch {
	case err != nil:
	case !slices.Contains(offer, choice.Mechanism):
		err = cmp.Or(h.Barred, fmt.Errorf("it asks for the SASL mechanism %.32q, and can have %v", choice.Mechanism, offer))
	case choice.Mechanism == plain:
		h.hostname = choice.Hostname
		err = h.checkPassword(ctx, choice.InitialResponse)
	default:
		h.hostname = choice.Hostname
	}
	if err != nil {
		outcome.Code = codec.SASLAuth
	}
	return cmp.Or(h.write(codec.AppendFrame(nil, 0, outcome)), err)
}

// checkPassword tries a login, since clients expect SASL to refuse a wrong password. The
// login that counts needs the open's container id, and its refusal can give any other cause.
func (h *handshake) checkPassword(ctx context.Context, response []byte) error {
	if response == nil {
		if err := h.write(codec.AppendFrame(nil, 0, &codec.SASLChallenge{Challenge: []byte{}})); err != nil {
			return err
		}
		late, err := expect[*codec.SASLResponse](h, "sasl-response")
		if err != nil {
			return err
		}
		response = late.Response
	}
	fields := strings.Split(string(response), "\x00")
	if len(fields) != 3 || fields[0] != "" && fields[0] != fields[1] {
		return errors.New("its SASL PLAIN response is malformed, or asks to act as another user")
	}
	h.user, h.password = fields[1], fields[2]
	conn, err := h.connect(ctx, "", client.WithApplication("AMQP SASL"))
	if door.LoginFailure(err) != nil {
		return err
	}
	if err == nil {
		_ = conn.Close() // it holds nothing
	}
	return h.input.extend(wire.HandshakeTimeout) // the wait for the cluster was not the client's doing
}
