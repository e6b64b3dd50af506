package rest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"raftmq/mq"
)

// maxPropertiesHeaderBytes keeps a response's headers within the 8 KiB that many
// clients and proxies take. One that refused them would lose the message.
const maxPropertiesHeaderBytes = 7 << 10

// parseProperties reads name;value;type, with commas between several. A value may be in
// quotes, where \" and \\ are a quote and a backslash. With no type it is a string.
func parseProperties(text string) (mq.Properties, error) {
	if !isPlainText(strings.ReplaceAll(text, "\t", " ")) {
		return nil, errors.New("it is not printable UTF-8")
	}
	properties := mq.Properties{}
	for text = strings.TrimLeft(text, ", \t"); text != ""; text = strings.TrimLeft(text, ", \t") {
		name, rest, found := strings.Cut(text, ";")
		if name = strings.TrimSpace(name); !found || !isPropertyName(name) {
			return nil, fmt.Errorf("%.64q does not begin with a name and a semicolon", text)
		}
		if _, repeated := properties[name]; repeated {
			return nil, fmt.Errorf("the property %.64q is given more than once", name)
		}
		var err error
		if properties[name], text, err = cutPropertyValue(rest); err != nil {
			return nil, fmt.Errorf("the property %.64q: %w", name, err)
		}
	}
	return properties, nil
}

func isPropertyName(name string) bool {
	return name != "" && isPlainText(name) && !strings.ContainsAny(name, `;,"`) && !strings.ContainsFunc(name, unicode.IsSpace)
}

// cutPropertyValue reads a value and its type, up to the next comma.
func cutPropertyValue(text string) (value mq.Value, rest string, err error) {
	var raw string
	if quoted, ok := strings.CutPrefix(strings.TrimLeft(text, " \t"), `"`); ok {
		if raw, text, err = cutQuoted(quoted); err != nil {
			return value, "", err
		}
	} else {
		end := strings.IndexAny(text, ";,")
		if end < 0 {
			end = len(text)
		}
		raw, text = strings.TrimSpace(text[:end]), text[end:]
	}
	tail, rest, _ := strings.Cut(text, ",")
	kind, typed := strings.CutPrefix(strings.TrimSpace(tail), ";")
	if !typed && kind != "" {
		return value, "", fmt.Errorf("%.64q follows its closing quote", kind)
	} else if !typed {
		kind = "string"
	}
	value, err = typedValue(raw, strings.ToLower(strings.TrimSpace(kind)))
	return value, rest, err
}

// cutQuoted reads up to the closing quote.
func cutQuoted(text string) (inside, rest string, err error) {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			return b.String(), text[i+1:], nil
		}
		if strings.HasPrefix(text[i:], `\"`) || strings.HasPrefix(text[i:], `\\`) {
			i++
		}
		b.WriteByte(text[i])
	}
	return "", "", errors.New("its quote is not closed")
}

func typedValue(raw, kind string) (mq.Value, error) {
	var value mq.Value
	var err error
	switch kind {
	case "string":
		value = mq.ValueOf(raw)
	case "boolean":
		if value = mq.ValueOf(strings.EqualFold(raw, "true")); !strings.EqualFold(raw, value.String()) {
			err = strconv.ErrSyntax
		}
	case "byte":
		value, err = integerValue[int8](raw, 8)
	case "short":
		value, err = integerValue[int16](raw, 16)
	case "integer":
		value, err = integerValue[int32](raw, 32)
	case "long":
		value, err = integerValue[int64](raw, 64)
	case "float":
		value, err = floatValue[float32](raw, 32)
	case "double":
		value, err = floatValue[float64](raw, 64)
	default:
		return value, fmt.Errorf("%.64q is not boolean, byte, short, integer, long, float, double or string", kind)
	}
	if err != nil {
		return value, fmt.Errorf("%.64q is not of the type %s", raw, kind)
	}
	return value, nil
}

func integerValue[T int8 | int16 | int32 | int64](raw string, bits int) (mq.Value, error) {
	n, err := strconv.ParseInt(raw, 10, bits)
	return mq.ValueOf(T(n)), err
}

func floatValue[T float32 | float64](raw string, bits int) (mq.Value, error) {
	f, err := strconv.ParseFloat(raw, bits)
	return mq.ValueOf(T(f)), err
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// formatProperties undoes parseProperties, and counts those that it cannot write.
func formatProperties(properties mq.Properties) (text string, omitted int) {
	var items []string
	room := maxPropertiesHeaderBytes
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		raw, kind := properties[name].String(), propertyType(properties[name])
		if kind == "string" {
			raw = `"` + quoteEscaper.Replace(raw) + `"`
		}
		item := name + ";" + raw + ";" + kind
		if kind == "" || !isPropertyName(name) || !isPlainText(strings.ReplaceAll(raw, "\t", " ")) || len(item) >= room {
			omitted++
			continue
		}
		items, room = append(items, item), room-len(item)-1
	}
	return strings.Join(items, ","), omitted
}

// propertyType is blank for null and for bytes, which IBM's header lacks.
func propertyType(value mq.Value) string {
	switch value.Any().(type) {
	case string:
		return "string"
	case bool:
		return "boolean"
	case int8:
		return "byte"
	case int16:
		return "short"
	case int32:
		return "integer"
	case int64:
		return "long"
	case float32:
		return "float"
	case float64:
		return "double"
	default:
		return ""
	}
}
