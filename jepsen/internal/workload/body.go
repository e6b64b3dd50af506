package workload

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strconv"

	"raftmq/jepsen/internal/history"
	"raftmq/mq"
)

const (
	usualBodyBytes = 256
	// One body in hugeEvery is too long for one entry, and goes in as chunks.
	hugeEvery     = 20011
	hugeBodyBytes = 1200 << 10
)

// Body is the value in decimal, a space, and bytes that follow from the value.
func Body(v history.Value) []byte {
	random := rand.NewPCG(uint64(v), 0)
	length := int(random.Uint64() % usualBodyBytes)
	if v%hugeEvery == 0 {
		length += hugeBodyBytes
	}
	body := append(strconv.AppendInt(make([]byte, 0, length+32), int64(v), 10), ' ')
	for len(body) < length {
		body = binary.LittleEndian.AppendUint64(body, random.Uint64())
	}
	return body
}

// ValueOf checks every byte of a body, and returns its value or history.Corrupt.
func ValueOf(body []byte) history.Value {
	digits, _, _ := bytes.Cut(body, []byte(" "))
	n, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil || n <= 0 || !bytes.Equal(body, Body(history.Value(n))) {
		return history.Corrupt
	}
	return history.Value(n)
}

func message(v history.Value) *mq.Message {
	return &mq.Message{Body: Body(v), Persistence: mq.Persistent}
}
