// Package password makes and checks the salted hashes that stand for passwords,
// in bounded time and memory, and slows down guessing.
package password

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
)

const (
	saltBytes = 16
	sumBytes  = 32
)

// cost is the work of one hash.
type cost struct {
	memoryKiB, passes uint32
	lanes             uint8
}

var (
	// usualCost takes 19 MiB, and some tens of milliseconds.
	usualCost = cost{memoryKiB: 19 << 10, passes: 2, lanes: 1}
	// maxCost bounds what a verifier can ask of a node.
	maxCost = cost{memoryKiB: 256 << 10, passes: 16, lanes: 16}
)

const headerFormat = "$argon2id$v=19$m=%d,t=%d,p=%d$"

var encoding = base64.RawStdEncoding

// verifier is an argon2id hash, with all that it takes to make it again.
type verifier struct {
	cost
	salt, sum []byte
}

func newVerifier(password string) verifier {
	v := verifier{cost: usualCost, salt: make([]byte, saltBytes)}
	rand.Read(v.salt)
	v.sum = v.hash(password)
	return v
}

func (v verifier) hash(password string) []byte {
	return argon2.IDKey([]byte(password), v.salt, v.passes, v.memoryKiB, v.lanes, sumBytes)
}

func (v verifier) matches(password string) bool {
	return subtle.ConstantTimeCompare(v.hash(password), v.sum) == 1
}

// String gives the verifier in the PHC string format.
func (v verifier) String() string {
	return fmt.Sprintf(headerFormat, v.memoryKiB, v.passes, v.lanes) + encoding.EncodeToString(v.salt) + "$" + encoding.EncodeToString(v.sum)
}

// parseVerifier accepts only what String gives, at a cost within bounds.
func parseVerifier(text string) (v verifier, ok bool) {
	var rest string
	if _, err := fmt.Sscanf(text, headerFormat+"%s", &v.memoryKiB, &v.passes, &v.lanes, &rest); err != nil {
		return v, false
	}
	salt, sum, _ := strings.Cut(rest, "$")
	// What does not decode fails the comparison below.
	v.salt, _ = encoding.DecodeString(salt)
	v.sum, _ = encoding.DecodeString(sum)
	return v, v.String() == text && len(v.salt) == saltBytes && len(v.sum) == sumBytes && v.memoryKiB <= maxCost.memoryKiB &&
		v.passes >= 1 && v.passes <= maxCost.passes && v.lanes >= 1 && v.lanes <= maxCost.lanes
}
