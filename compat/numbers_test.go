package compat

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"reflect"
	"strings"
	"testing"
	"time"

	"raftmq/commands"
	"raftmq/internal/attr"
	"raftmq/internal/frozen"
)

func TestPromisedAttributes(t *testing.T) {
	t.Parallel()
	var lines []string
	for _, typ := range attr.Types {
		name := strings.TrimSuffix(typ.Keyword+"/"+typ.View, "/")
		lines = append(lines, fmt.Sprintf("type %d %s", typ.Type, name))
		for _, def := range typ.Type.Attrs() {
			id := fmt.Sprintf("attribute %d %s", def.ID, def.Keyword)
			// A checkpoint leaves defaults out, so a new one would change old objects.
			lines = append(lines, fmt.Sprintf("%s on %s default %q", id, name, def.Show(def.Default).Value))
			for _, word := range def.Words {
				lines = append(lines, id+" word "+word)
			}
		}
	}
	for authority := attr.Authority(1); authority != 0; authority <<= 1 {
		for _, name := range authority.Names() {
			lines = append(lines, fmt.Sprintf("authority %d %s", bits.TrailingZeros32(uint32(authority)), name))
		}
	}
	frozen.Check(t, "testdata/promised/attributes.txt", lines)
}

// The fixtures cannot set every field, so each is encoded here alone.
func TestPromisedFields(t *testing.T) {
	t.Parallel()
	var lines []string
	describe := func(name string, record any, encode func() []byte) {
		empty := string(encode())
		lines = append(lines, fmt.Sprintf("%s %x", name, empty))
		setEach(name, reflect.ValueOf(record).Elem(), func(field string) {
			if encoded := string(encode()); encoded != empty {
				lines = append(lines, fmt.Sprintf("%s %x", field, encoded))
			}
		})
	}
	for _, kind := range commandKinds() {
		cmd := emptyCommand(t, kind)
		describe(kind.String(), cmd, func() []byte { return commands.AppendRequest(nil, &commands.Envelope{Command: cmd}) })
	}
	reply := new(commands.Reply)
	describe("reply", reply, func() []byte { return commands.AppendReply(nil, reply) })
	frozen.Check(t, "testdata/promised/fields.txt", lines)
}

// entryOf puts an entry together as docs/formats.md says.
func entryOf(envelope ...byte) []byte {
	const timeBytes = 16
	return append(binary.BigEndian.AppendUint32(append([]byte{1}, make([]byte, timeBytes)...), uint32(len(envelope))), envelope...)
}

func emptyCommand(t *testing.T, kind commands.Kind) commands.Command {
	entry, err := commands.DecodeEntry(1, entryOf(0x82, 1, 0xCC, byte(kind), 4, 0x80))
	ok(t, err)
	return entry.Commands[0].Command
}

// setEach calls visit once for each field within v, while only that one is set.
func setEach(name string, v reflect.Value, visit func(name string)) {
	defer v.SetZero()
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(0, 1)))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			// A refusal's cause has none of its own.
			if field.IsExported() && !strings.HasSuffix(name+field.Name, "BecauseBecause") {
				setEach(name+"."+field.Name, value, visit)
			}
		}
		return
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		setEach(name, v.Elem(), visit)
		return
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fallthrough
	case v.Kind() == reflect.Array:
		setEach(name, v.Index(0), visit)
		return
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString("x")
	}
	visit(name)
}
