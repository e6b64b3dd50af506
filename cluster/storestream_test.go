package cluster

import (
	"bufio"
	"bytes"
	"io"
	"testing"
)

// FuzzStoreFrames checks that a frame is accepted only as it would be sent.
func FuzzStoreFrames(f *testing.F) {
	frame := func(payload []byte) []byte {
		var sent bytes.Buffer
		s := &storeConn{w: bufio.NewWriter(&sent)}
		if s.send(frameData, payload) != nil || s.w.Flush() != nil {
			panic("a buffer refused a write")
		}
		return sent.Bytes()
	}
	sound := frame(make([]byte, extentBytes))
	f.Add(sound)
	f.Add(append(bytes.Clone(sound[:len(sound)-1]), 1))
	f.Add([]byte{frameData, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, stream []byte) {
		s := &storeConn{r: bufio.NewReader(bytes.NewReader(stream)), w: bufio.NewWriter(io.Discard)}
		payload, err := s.receive()
		if err != nil {
			return
		}
		if !bytes.HasPrefix(stream, frame(payload)) {
			t.Errorf("%x gave %x", stream, payload)
		}
		if extents, err := unpackExtents(payload); err == nil && len(extents)*extentBytes != len(payload) {
			t.Errorf("%x gave %d extents", payload, len(extents))
		}
	})
}
