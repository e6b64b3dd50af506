// Package amqpid relates AMQP's ids, which have four types and any length, to
// the descriptor's 24 bytes. The door, selectors and replies all go by it.
//
// An id of any type is handled as the text that Qpid JMS shows for it. Fold
// is part of the state machine's rules, so its results must never change.
package amqpid

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"raftmq/mq"
)

const (
	typedPrefix    = "ID:AMQP_"
	ulongPrefix    = typedPrefix + "ULONG:"
	uuidPrefix     = typedPrefix + "UUID:"
	binaryPrefix   = typedPrefix + "BINARY:"
	stringPrefix   = typedPrefix + "STRING:"
	noPrefixPrefix = typedPrefix + "NO_PREFIX:"
)

// A folded id that is not just padded has one of these tags, and then its value.
const (
	anyTag        = "\x00AMQP"
	ulongTag      = anyTag + "L"
	uuidTag       = anyTag + "U"
	uuidStringTag = anyTag + "S"
	hashTag       = anyTag + "H"
)

// Format returns the text of a string, uint64, [16]byte or []byte.
func Format(id any) string {
	switch id := id.(type) {
	case uint64:
		return ulongPrefix + strconv.FormatUint(id, 10)
	case [16]byte:
		return uuidPrefix + UUIDString(id)
	case []byte:
		return fmt.Sprintf("%s%X", binaryPrefix, id)
	case string:
		if strings.HasPrefix(id, typedPrefix) {
			return stringPrefix + id
		}
		return id
	}
	panic(fmt.Sprintf("amqpid: a %T is not an id", id))
}

// Parse undoes Format. Text that names no other type is a string.
func Parse(text string) any {
	if rest, ok := strings.CutPrefix(text, ulongPrefix); ok {
		if n, err := strconv.ParseUint(rest, 10, 64); err == nil {
			return n
		}
	} else if rest, ok := strings.CutPrefix(text, uuidPrefix); ok {
		if uuid, ok := parseUUID(strings.ToLower(rest)); ok {
			return uuid
		}
	} else if rest, ok := strings.CutPrefix(text, binaryPrefix); ok {
		if raw, err := hex.DecodeString(rest); err == nil {
			return raw
		}
	} else if rest, ok := strings.CutPrefix(text, stringPrefix); ok {
		return rest
	} else if rest, ok := strings.CutPrefix(text, noPrefixPrefix); ok {
		return rest
	}
	return text
}

// UUIDString returns the usual 36 characters, in lower case.
func UUIDString(u [16]byte) string {
	digits := hex.EncodeToString(u[:])
	return digits[:8] + "-" + digits[8:12] + "-" + digits[12:16] + "-" + digits[16:20] + "-" + digits[20:]
}

func parseUUID(s string) (u [16]byte, ok bool) {
	if len(s) != 36 {
		return u, false
	}
	raw, _ := hex.DecodeString(strings.ReplaceAll(s, "-", "")) // the comparison finds any fault
	copy(u[:], raw)
	return u, UUIDString(u) == s
}

// Fold returns the 24 bytes that stand for an id.
func Fold(text string) mq.ID {
	switch id := Parse(text).(type) {
	case uint64:
		return padded(ulongTag + string(binary.BigEndian.AppendUint64(nil, id)))
	case [16]byte:
		return padded(uuidTag + string(id[:]))
	case []byte:
		return paddedOrHashed(string(id))
	case string:
		if len(id) == len("ID:")+2*len(mq.ID{}) && strings.HasPrefix(id, "ID:") {
			if native, err := mq.ParseID(id); err == nil {
				return native
			}
		}
		if uuid, ok := parseUUID(id); ok {
			return padded(uuidStringTag + string(uuid[:]))
		}
		return paddedOrHashed(id)
	}
	return mq.ID{}
}

func padded(s string) (id mq.ID) {
	copy(id[:], s)
	return id
}

func paddedOrHashed(s string) mq.ID {
	if len(s) <= len(mq.ID{}) {
		return padded(s)
	}
	sum := sha256.Sum256([]byte(s))
	return padded(hashTag + string(sum[:]))
}

// Unfold returns a text that folds to id. It is the original one, unless that
// was a binary, or a string that was hashed or has control characters.
func Unfold(id mq.ID) string {
	var text string
	switch value := id[len(ulongTag):]; string(id[:len(ulongTag)]) {
	case ulongTag:
		text = Format(binary.BigEndian.Uint64(value))
	case uuidTag:
		text = Format([16]byte(value))
	case uuidStringTag:
		text = UUIDString([16]byte(value))
	default:
		// Not IsPrint, whose tables change with Go's version.
		if s := strings.TrimRight(string(id[:]), "\x00"); utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl) {
			text = Format(s)
		}
	}
	if text != "" && Fold(text) == id {
		return text
	}
	return "ID:" + id.String()
}

// Names reports whether text, from a selector, is an AMQP spelling of the id
// that the descriptor holds or of the one that was kept beside it.
func Names(text string, id mq.ID, kept string) bool {
	if kept != "" && (text == kept || strings.HasPrefix(text, noPrefixPrefix) && text[len(noPrefixPrefix):] == kept) {
		return true
	}
	return (strings.HasPrefix(text, typedPrefix) || string(id[:len(anyTag)]) == anyTag) && Fold(text) == id
}
