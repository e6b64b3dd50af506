package cli

import (
	"encoding/json"
	"io"

	"raftmq/internal/mqsc"
)

// jsonLines returns an encoder that writes one object a line.
func jsonLines(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// printable keeps users' text from steering a terminal or forging a line.
func printable(text string) string { return mqsc.Printable(text) }
