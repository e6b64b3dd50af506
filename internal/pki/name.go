package pki

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"

	"raftmq/commands"
)

// distinguishedName writes a name with its parts in the certificate's own order,
// which pkix.Name loses and a rule with several OUs depends on. A long name is
// refused, since one that was cut short could match another's rule.
func distinguishedName(der []byte) (string, error) {
	var sequence pkix.RDNSequence
	if _, err := asn1.Unmarshal(der, &sequence); err != nil {
		return "", fmt.Errorf("a name in the certificate cannot be read: %w", err)
	}
	name := sequence.String()
	if len(name) > commands.MaxNameBytes {
		return "", fmt.Errorf("a name in the certificate has %d bytes, and the limit is %d", len(name), commands.MaxNameBytes)
	}
	return name, nil
}
