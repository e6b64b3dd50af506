package attr

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

const defaultPort = "1414"

// A host has no colon, or is an IPv6 address, which has at least two.
var addressForm = regexp.MustCompile(`^([\w.-]+|[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:.]*) *(?:\( *(\d+) *\))?$`)

// ParseAddresses turns a CONNAME into addresses to dial. A blank one has none.
func ParseAddresses(conname string) ([]string, error) {
	if strings.TrimSpace(conname) == "" {
		return nil, nil
	}
	var addresses []string
	for item := range strings.SplitSeq(conname, ",") {
		parts := addressForm.FindStringSubmatch(strings.TrimSpace(item))
		if parts == nil {
			return nil, fmt.Errorf("%q is not host(port)", item)
		}
		port := cmp.Or(parts[2], defaultPort)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, fmt.Errorf("%q has no valid port", item)
		}
		addresses = append(addresses, net.JoinHostPort(parts[1], port))
	}
	return addresses, nil
}
