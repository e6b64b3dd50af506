package rest

import (
	"net/http"
	"strings"
	"testing"

	"raftmq/mq"
)

func TestPropertiesInAHeader(t *testing.T) {
	for given, want := range map[string]string{
		`colour;"red";string,n;5;integer`:          `colour;"red";string,n;5;integer`,
		` b ; TRUE ; Boolean , a;"x, y; \"z\"" ,,`: `a;"x, y; \"z\"";string,b;true;boolean`,
		`p;"C:\dir";string,e;"",u;é`:               `e;"";string,p;"C:\\dir";string,u;"é";string`,
		`a;-128;byte,b;0.1;float,c;1e300;double`:   `a;-128;byte,b;0.1;float,c;1e+300;double`,
		`l;9007199254740993;long,s;"7";short`:      `l;9007199254740993;long,s;7;short`,
		`a;128;byte`:                               "not of the type byte",
		`a;1e39;float`:                             "not of the type float",
		`a;yes;boolean`:                            "not of the type boolean",
		`a;b;c;string`:                             "is not boolean, byte",
		`a;"b`:                                     "not closed",
		`a;"b"c;string`:                            "follows its closing quote",
		`a;1,a;2`:                                  "more than once",
		`a,b;1`:                                    "does not begin with a name",
		"a;\xff":                                   "not printable",
	} {
		properties, err := parseProperties(given)
		if got, _ := formatProperties(properties); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %s, %v; want %s", given, got, err, want)
		}
	}
}

func TestWhatAHeaderCannotHoldIsCounted(t *testing.T) {
	h := http.Header{}
	writeDescriptor(h, &mq.Message{ReplyToQ: "A\r\nB: c", Properties: mq.Properties{
		"good": mq.ValueOf(true), "line": mq.ValueOf("a\r\nSet-Cookie: b"), "a;b": mq.ValueOf(1), "raw": mq.ValueOf([]byte{1}),
		"null": {}, "long": mq.ValueOf(strings.Repeat("x", maxPropertiesHeaderBytes)),
	}}, jmsVersion)
	if got := received(h); got.Get(propertiesHeader) != "good;true;boolean" || got.Get("Raftmq-Omitted-Properties") != "5" || got.Get(replyToHeader) != "" {
		t.Errorf("the headers are %q", h)
	}
}

// received spells the names as a client's library does.
func received(sent http.Header) http.Header {
	h := http.Header{}
	for name, values := range sent {
		h[http.CanonicalHeaderKey(name)] = values
	}
	return h
}

// FuzzHeaders holds that what a put accepts comes out of a read, and means the same again.
func FuzzHeaders(f *testing.F) {
	f.Add(`colour;"r\"ed";string,n;5;integer,f;NaN;float`, "order 17", "Q@QM", "1500", "9", true)
	f.Add(`a;b`, strings.Repeat("ab", 24), "Q", "unlimited", "asDestination", false)
	f.Fuzz(func(t *testing.T, properties, correlation, replyTo, expiry, priority string, latest bool) {
		version := 1
		if latest {
			version = jmsVersion
		}
		msg, err := readDescriptor(received(http.Header{
			propertiesHeader: {properties}, correlationHeader: {correlation}, replyToHeader: {replyTo}, expiryHeader: {expiry}, priorityHeader: {priority},
		}), version)
		if err != nil {
			return
		}
		out := http.Header{}
		writeDescriptor(out, msg, version)
		for name, values := range out {
			if !fitsHeader(strings.ReplaceAll(values[0], "\t", " ")) {
				t.Fatalf("%s is %q", name, values)
			}
		}
		again, err := readDescriptor(received(out), version)
		if err != nil || again.CorrelID != msg.CorrelID || again.ReplyToQ != msg.ReplyToQ || again.ReplyToQMgr != msg.ReplyToQMgr || again.Expiry != msg.Expiry {
			t.Fatalf("%+v came back by %q as %+v, %v", msg, out, again, err)
		}
		if !latest || len(properties) > maxPropertiesHeaderBytes/8 {
			return
		}
		for name, value := range msg.Properties {
			if back := again.Properties[name]; back.String() != value.String() || propertyType(back) != propertyType(value) {
				t.Fatalf("the property %q was %v, and came back by %q as %v", name, value, out, back)
			}
		}
	})
}
