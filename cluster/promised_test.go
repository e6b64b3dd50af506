package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"raftmq/internal/frozen"
	"raftmq/internal/journal"
	"raftmq/snapshot"
)

// Nodes of two releases talk to each other during an upgrade.
func TestPromisedPeerProtocol(t *testing.T) {
	lines := slices.Concat(
		jsonFields("hello", reflect.TypeFor[hello]()),
		jsonFields("answer", reflect.TypeFor[answer]()),
		jsonFields("request", reflect.TypeFor[storeRequest]()),
		jsonFields("checkpoint", reflect.TypeFor[snapshot.Meta]()),
		wordsOf(t, "streamKind", "changeKind", "storeWant"),
		[]string{
			fmt.Sprintf("magic %q", handshakeMagic),
			fmt.Sprint("frame data ", frameData),
			fmt.Sprint("frame end ", frameEnd),
			fmt.Sprint("frame lacking ", frameLacking),
			fmt.Sprintf("role of a leader %q", roleLeader),
			fmt.Sprintf("refusal to be asked again %q", ErrNoLeader),
			fmt.Sprintf("member address %q", member{ID: "n1/id", Address: "host:1"}.raftAddress()),
		})

	var sent bytes.Buffer
	s := &storeConn{r: bufio.NewReader(strings.NewReader("")), w: bufio.NewWriter(&sent)}
	sample := func(what string) {
		must(t, s.w.Flush())
		lines = append(lines, fmt.Sprintf("sample %s %x", what, sent.Next(sent.Len())))
	}
	must(t, writeHandshake(&sent, answer{Refusal: "no"}))
	sample("handshake")
	must(t, s.sendEntry(journal.Copy{Record: journal.Record{Term: 2, Type: 5, Data: []byte("data")}, Chain: journal.Hash{3}, Committed: true}))
	sample("entry")
	wantError(t, s.bodies([]journal.Extent{{Index: 1, Offset: 2, Length: 3, Sum: 4}}, true, nil), io.EOF.Error())
	sample("request for bodies")
	frozen.Check(t, "../compat/testdata/promised/peers.txt", lines)
}

// jsonFields gives the path and type of each value in a message, as JSON has them.
func jsonFields(path string, typ reflect.Type, within ...reflect.Type) (lines []string) {
	switch pointer := reflect.PointerTo(typ); {
	case slices.Contains(within, typ):
		return []string{path + " recursive"}
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()), pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return []string{fmt.Sprint(path, " ", typ)}
	case typ.Kind() == reflect.Pointer:
		return jsonFields(path, typ.Elem(), within...)
	case typ.Kind() == reflect.Slice:
		return jsonFields(path+"[]", typ.Elem(), within...)
	case typ.Kind() == reflect.Array:
		return jsonFields(fmt.Sprintf("%s[%d]", path, typ.Len()), typ.Elem(), within...)
	case typ.Kind() == reflect.Map:
		return jsonFields(fmt.Sprintf("%s[%s]", path, typ.Key().Kind()), typ.Elem(), within...)
	case typ.Kind() != reflect.Struct:
		return []string{fmt.Sprint(path, " ", typ.Kind())}
	}
	within = append(within, typ)
	for i := range typ.NumField() {
		field := typ.Field(i)
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			lines = append(lines, jsonFields(path, field.Type, within...)...)
		case name != "-" && field.IsExported():
			lines = append(lines, jsonFields(path+"."+cmp.Or(name, field.Name), field.Type, within...)...)
		}
	}
	return lines
}

// wordsOf finds the constants of those types in the source, so that a new one is not missed.
func wordsOf(t *testing.T, types ...string) (lines []string) {
	paths, err := filepath.Glob("*.go")
	must(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		must(t, err)
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == 1 && slices.Contains(types, fmt.Sprint(spec.Type)) {
				if word, ok := spec.Values[0].(*ast.BasicLit); ok {
					lines = append(lines, fmt.Sprint(spec.Type, " ", word.Value))
				}
			}
		}
	}
	return lines
}
