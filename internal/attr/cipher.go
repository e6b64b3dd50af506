package attr

import (
	"crypto/tls"
	"strings"
)

// LeastTLS returns the oldest version of TLS that an SSLCIPH allows.
func LeastTLS(cipherSpec string) uint16 {
	if strings.Contains(cipherSpec, "TLS13") || strings.HasPrefix(cipherSpec, "TLS_AES_") || strings.HasPrefix(cipherSpec, "TLS_CHACHA20_") {
		return tls.VersionTLS13
	}
	return tls.VersionTLS12
}
