package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"

	"raftmq/internal/attr"
	"raftmq/internal/pki"
	"raftmq/internal/wire"
)

// The variables that stand in for flags.
const (
	serverVariable       = "RAFTMQ_SERVER"
	userVariable         = "RAFTMQ_USER"
	passwordVariable     = "RAFTMQ_PASSWORD"
	passwordFileVariable = "RAFTMQ_PASSWORD_FILE"
	tlsVariable          = "RAFTMQ_TLS"
	channelVariable      = "RAFTMQ_CHANNEL"
	insecureVariable     = "RAFTMQ_INSECURE"
	ibmServerVariable    = "MQSERVER"
	ibmUserVariable      = "MQSAMP_USER_ID"
)

const defaultServer = "127.0.0.1:1414"

// target is where a command finds the cluster, and who it is there.
type target struct {
	wire.Dialer
	addresses []string
}

// loginFlags say who the client is, and how it proves that.
type loginFlags struct {
	user, passwordFile, tls, channel string
	insecure                         bool
	// asksPassword has a password read from stdin if none is given, as IBM's programs do.
	asksPassword bool
}

// settingError is a flag or variable that cannot be used, however long one waits.
type settingError struct{ error }

func (e settingError) Unwrap() error { return e.error }

// readTarget reads the flags, the variables and the files that they name.
func (o *clientFlags) readTarget() (t target, err error) {
	var channel string
	if channel, t.addresses, err = o.readServers(); err != nil {
		return t, err
	}
	t.Login.Channel = cmp.Or(o.channel, os.Getenv(channelVariable), channel)
	if dir := cmp.Or(o.tls, os.Getenv(tlsVariable)); dir != "" {
		if t.TLS, err = pki.Client(dir); err != nil {
			return t, fmt.Errorf("--tls: %w", err)
		}
	}
	t.Insecure = o.insecure
	if value := os.Getenv(insecureVariable); value != "" && !o.insecure {
		if t.Insecure, err = strconv.ParseBool(value); err != nil {
			return t, fmt.Errorf("$%s is %.64q: give true or false", insecureVariable, value)
		}
	}
	t.Login.User = cmp.Or(o.user, os.Getenv(userVariable), systemUser())
	if t.Login.Password, err = o.readLoginPassword(); err != nil {
		return t, err
	}
	if refusal := t.Login.Check(); refusal != nil {
		return t, refusal.Err()
	}
	if t.Login.Password != "" {
		err = t.GuardPassword(t.addresses...)
	}
	return t, err
}

func systemUser() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return ""
}

func (o *loginFlags) readLoginPassword() (string, error) {
	file, password := os.Getenv(passwordFileVariable), os.Getenv(passwordVariable)
	switch {
	case o.passwordFile != "":
		file = o.passwordFile
	case file != "" && password != "":
		return "", fmt.Errorf("both $%s and $%s are set: unset one", passwordVariable, passwordFileVariable)
	case password != "" || file == "" && !o.asksPassword:
		return password, nil
	}
	return readPassword(context.Background(), cmp.Or(file, "-"), "Enter password: ")
}

// readServers returns the addresses, and the channel if they come with one.
func (o *clientFlags) readServers() (channel string, addresses []string, err error) {
	servers := cmp.Or(o.server, os.Getenv(serverVariable))
	if ibm := os.Getenv(ibmServerVariable); servers == "" && ibm != "" {
		if channel, addresses, err = parseChannelDefinition(ibm); err != nil {
			err = fmt.Errorf("$%s: %w", ibmServerVariable, err)
		}
		return channel, addresses, err
	}
	if strings.Contains(servers, "/") && !strings.Contains(servers, ":") || channelDefinition.MatchString(servers) {
		return parseChannelDefinition(servers)
	}
	for address := range strings.SplitSeq(cmp.Or(servers, defaultServer), ",") {
		addresses = append(addresses, strings.TrimSpace(address))
	}
	return "", addresses, nil
}

// A channel's name may itself have slashes.
var channelDefinition = regexp.MustCompile(`^([\w./%]+)/(?i:TCP)/([^/]*)$`)

// parseChannelDefinition reads the form of IBM's MQSERVER.
func parseChannelDefinition(text string) (channel string, addresses []string, err error) {
	parts := channelDefinition.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return "", nil, fmt.Errorf("%.128q is not CHANNEL/TCP/host(port),host(port)", text)
	}
	if addresses, err = attr.ParseAddresses(parts[2]); err == nil && len(addresses) == 0 {
		err = errors.New("host(port) is missing after CHANNEL/TCP/")
	}
	return parts[1], addresses, err
}
