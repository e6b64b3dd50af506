package cli

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"raftmq/internal/forms"
	"raftmq/mq"
)

const idHelp = "hex, or else text of up to 24 bytes"

// idValue is a flag that holds a MsgId or CorrelId.
type idValue struct{ id *mq.ID }

func (idValue) Type() string   { return "id" }
func (idValue) String() string { return "" }

func (v idValue) Set(text string) (err error) {
	*v.id, err = forms.ParseID(text)
	return err
}

// textValue is a flag that is given with some text, or not at all. An unset
// shell variable must not choose the default, or turn a selector off.
type textValue struct{ pflag.Value }

func (v textValue) Set(text string) error {
	err := v.Value.Set(text)
	if err == nil && strings.TrimSpace(text) == "" {
		return errors.New("it cannot be blank")
	}
	return err
}

// refuseBlanks makes a textValue of each flag of cmd and its subcommands, except
// where a blank has a meaning: as a prefix, and to IBM as a queue manager's name.
func refuseBlanks(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal != "" || flag.Name == "prefix" || flag.Name == "qmgr" && cmd.GroupID == groupIBM {
			return
		}
		flag.Value = textValue{flag.Value}
		if flag.DefValue == "[]" || flag.DefValue == "0s" {
			flag.DefValue = "" // the help hides these only for pflag's own types
		}
	})
	for _, sub := range cmd.Commands() {
		refuseBlanks(sub)
	}
}

// timeoutValue is a flag that holds a time limit.
type timeoutValue struct{ limit *time.Duration }

func newTimeoutValue(limit *time.Duration, usual time.Duration) timeoutValue {
	*limit = usual
	return timeoutValue{limit}
}

func (timeoutValue) Type() string     { return "duration" }
func (v timeoutValue) String() string { return v.limit.String() }

func (v timeoutValue) Set(text string) (err error) {
	if *v.limit, err = time.ParseDuration(text); err == nil && *v.limit <= 0 {
		return errors.New("it must be more than zero, such as 30s")
	}
	return err
}

// propertyValue is a flag that adds a property each time it is given.
type propertyValue struct{ properties *mq.Properties }

const propertyTypes = "string, bool, int, int8, int16, int32, int64, float, float32, float64 or bytes (in hex)"

func (propertyValue) Type() string   { return "NAME[:TYPE]=VALUE" }
func (propertyValue) String() string { return "" }

func (v propertyValue) Set(text string) error {
	name, text, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write NAME=VALUE, or NAME:TYPE=VALUE")
	}
	kind := "string"
	if colon := strings.LastIndexByte(name, ':'); colon >= 0 {
		name, kind = name[:colon], name[colon+1:]
	}
	value, err := parseProperty(kind, text)
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		return fmt.Errorf("%q is not of type %s: %w", text, kind, number.Err)
	} else if err != nil {
		return err
	}
	if _, twice := (*v.properties)[name]; twice {
		return fmt.Errorf("property %q is given twice", name)
	}
	if *v.properties == nil {
		*v.properties = mq.Properties{}
	}
	(*v.properties)[name] = value
	return nil
}

func parseProperty(kind, text string) (mq.Value, error) {
	switch kind {
	case "string":
		return mq.ValueOf(text), nil
	case "bool":
		truth, err := strconv.ParseBool(text)
		return mq.ValueOf(truth), err
	case "int8":
		return parseInt[int8](text, 8)
	case "int16":
		return parseInt[int16](text, 16)
	case "int32":
		return parseInt[int32](text, 32)
	case "int", "int64":
		return parseInt[int64](text, 64)
	case "float32":
		number, err := strconv.ParseFloat(text, 32)
		return mq.ValueOf(float32(number)), err
	case "float", "float64":
		number, err := strconv.ParseFloat(text, 64)
		return mq.ValueOf(number), err
	case "bytes":
		raw, err := hex.DecodeString(text)
		return mq.ValueOf(raw), err
	}
	return mq.Value{}, fmt.Errorf("%q is not a type: give %s", kind, propertyTypes)
}

func parseInt[T int8 | int16 | int32 | int64](text string, bits int) (mq.Value, error) {
	number, err := strconv.ParseInt(text, 10, bits)
	return mq.ValueOf(T(number)), err
}
