package selector

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"raftmq/mq"
)

var sample = &mq.Message{
	Properties: mq.Properties{
		"n": mq.ValueOf(5), "small": mq.ValueOf(int8(-3)), "least": mq.ValueOf(int64(math.MinInt64)),
		"f": mq.ValueOf(2.5), "single": mq.ValueOf(float32(0.1)), "nan": mq.ValueOf(math.NaN()),
		"s": mq.ValueOf("it's"), "digits": mq.ValueOf("5"), "größe": mq.ValueOf("10%é"), "a-b": mq.ValueOf(1), "usr.x": mq.ValueOf(1),
		"yes": mq.ValueOf(true), "no": mq.ValueOf(false), "raw": mq.ValueOf([]byte{0xAB, 0}), "nothing": {},
	},
	MsgID: mq.ID{0xAB, 0xCD}, CorrelID: mq.ID{'o', 'r', 'd', '7'},
	Priority: mq.PriorityOf(7), Persistence: mq.Persistent, BackoutCount: 2,
	UserIdentifier: "ann", Topic: "a/b", ReplyToQ: "REPLY",
	PutTime: time.UnixMilli(1_700_000_000_128).In(time.FixedZone("east", 5*60*60)),
}

var padding = strings.Repeat("0", 44)

var outcomes = map[value][]string{
	boolOf(true): {
		"", " \n", "yes", "true", "NOT no", "yes = TRUE", "(n > 1) = yes", "n = 5", "n = 5.0", "n <> 4", "n >= 5", "n <= 5", "small < -2",
		"n = 0x5", "010 = 8", "5L = n", ".5e1 = n", "57E-1 = 5.7", "0xE-9 = n", "5. = 5d", "single = 0.1F", "single <> 0.1",
		"least = -9223372036854775808", "9007199254740993 <> 9007199254740992",
		"1 + 2 * 3 = 7", "(1 + 2) * 3 = 9", "10 - 3 - 2 = n", "n / 2 = 2", "n / 2.0 = f", "-n = - - -5", "n -1 = +4", "n * 0 = 0",
		"0.1 * 10 - 1 = 0", // not so if the two were fused
		"s = 'it''s'", `raw = 0x"aB00"`, `"a-b" = usr.x`,
		"yes OR no AND no", "NOT n = 4 and not no", "absent = 1 Or yes", "NOT digits = 5",
		"n BETWEEN 5 AND 5 AND yes", "n NOT BETWEEN 6 AND absent", "n IN (-1, 5)", "s IN ('a', 'it''s')", "s NOT IN ('a')",
		"größe LIKE '10!%_' ESCAPE '!'", "größe LIKE '10%%%' ESCAPE 'é'", "s LIKE '%'", "s NOT LIKE 'IT%'", "'a!' LIKE 'a!!' ESCAPE '!'",
		"absent IS NULL", "nothing IS NULL", "N IS NULL", "nan IS NOT NULL", "n / 0 IS NULL",
		"JMSMessageID = 'ID:abcd" + padding + "'", "JMSMessageID IN ('ID:ABcd" + padding + "')", "JMSMessageID LIKE 'ID:AB%'",
		"'ord7' = JMSCorrelationID", "JMSCorrelationID LIKE 'ord_'", "JMSCorrelationID <> JMSMessageID", `Root.MQMD.MsgId = 0x"ABCD` + padding + `"`,
		"JMSPriority = 7", "JMSTimestamp = 1700000000128", "JMSDeliveryMode = 'PERSISTENT'", "JMSXDeliveryCount = 3", "JMSXUserID = 'ann'",
		"JMSXAppID IS NULL", "JMSXGroupID IS NULL", "JMSXGroupSeq = 1", "MQTopicString = 'a/b'", "Root.MQMD.ReplyToQ = 'REPLY'",
		"Root.MQMD.MsgType = 8", "Root.MQMD.Persistence = 1", "Root.MQMD.PutDate = '20231114'", "Root.MQMD.PutTime = '22132012'",
	},
	boolOf(false): {
		"no", "n < 5", "n > 5", "s = 'IT''S'", `raw = 0x"AB"`, "absent = 1 AND no", "(yes OR no) AND no", "s >= s",
		"digits = 5", "digits <> 5", "yes = 1", "raw <> 'x'", "n LIKE '5'", "n NOT LIKE '4'", "n IN ('5')", "n NOT IN ('4')",
		"s BETWEEN 1 AND 2", "s NOT BETWEEN 1 AND 2", "n BETWEEN 6 AND absent", "n NOT BETWEEN 1 AND 9", "n NOT IN (5)",
		"s LIKE 'it'", "s LIKE ''", "größe LIKE '10%__%_%_'", "n IS NULL",
		"JMSCorrelationID = 'ord'", "JMSCorrelationID = 'ord77'", "JMSMessageID = 'ID:abcd'", "JMSMessageID = n",
	},
	null: {
		"absent", "NOT absent", "absent = absent", "absent <> 1", "absent = 1 OR no", "absent = 1 AND yes", "NOT n", "n AND yes",
		"absent IN (1)", "absent NOT IN (1)", "absent LIKE '%'", "absent NOT LIKE 'x'", "n BETWEEN 1 AND absent", "n NOT BETWEEN absent AND s",
		"nan = nan", "nan <> 1", "s + 1 = 1", "-s = 1", "n / 0 = 0", "f / 0 > 0", "1e308 * 10 > 0",
		"9223372036854775807 + 1 < 0", "least - 1 > 0", "-least < 0", "least * -1 < 0", "-1 * least < 0", "least / -1 < 0", "4294967296 * 4294967296 = 0",
	},
}

func mustParse(t *testing.T, text string) *Selector {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Fatalf("%.80s: %v", text, err)
	}
	return s
}

func TestOutcomes(t *testing.T) {
	for want, texts := range outcomes {
		for _, text := range texts {
			s := mustParse(t, text)
			if got := s.condition(sample); got != want || s.Matches(sample) != want.is(true) {
				t.Errorf("%s gave %v, want %v", text, got, want)
			}
		}
	}
}

var refused = map[string]string{
	"amount >":                   "at position 9: found the end of the selector, expected a name, a value or (",
	"é = 'é' x":                  `at position 9: found "x", expected an operator or the end`,
	"a = 'open":                  `at position 5: the string "'open" has no closing '`,
	"a != 1":                     `at position 3: found "!=", expected <>`,
	"a == 1":                     `at position 4: found "="`,
	"a = 1 && b":                 `at position 7: found "&"`,
	"a = \x1b":                   `at position 5: found "\x1b"`,
	"a = '\xff'":                 "at position 6: the selector is not valid UTF-8",
	`"" = 1`:                     "at position 1",
	`a = 0x"ABC"`:                "expected pairs of hex digits",
	"a = 12abc":                  `at position 5: found "12abc", expected a number`,
	"a = 09":                     "octal",
	"a = 1_000":                  "expected a number",
	"a = 9223372036854775808":    "fits in 64 bits",
	"a = -1e999":                 `found "-1e999", expected a number within the range`,
	"(a = 1":                     "at position 7: found the end of the selector, expected an operator or )",
	"a = NULL":                   "IS NULL",
	"a IS 1":                     "expected NULL or NOT NULL",
	"a NOT b":                    "expected BETWEEN, IN or LIKE",
	"a BETWEEN 1 OR 2":           `found "OR", expected AND`,
	"a IN ()":                    "at position 7",
	"a IN (b)":                   "expected a literal",
	"a IN (1, 'x')":              `at position 10: found "'x'", expected a number`,
	"a LIKE b":                   "expected a pattern",
	"a LIKE 'x' ESCAPE 'ab'":     "at position 19",
	"a LIKE 'x!' ESCAPE '!'":     "at position 8",
	"a LIKE '!x' ESCAPE '!'":     "after each escape character",
	"a + 1":                      `at position 1: found "a + 1", expected a condition`,
	"a AND (5)":                  `at position 7: found "(5)", expected a condition`,
	"a < 'x'":                    "expected a number",
	"a < b < c":                  "at position 7",
	"JMSPriority = 'high'":       `found "'high'", expected a number`,
	"JMSPriority NOT LIKE 'x'":   `found "JMSPriority", expected a string`,
	"Root.MQMD.Expiry > 5":       "does not change",
	"Root.MQMD.Priorty > 5":      "a field of the message descriptor",
	"a = 1 AND JMSDestination>5": "at position 11",
}

func TestErrors(t *testing.T) {
	for text, want := range refused {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestPastedSignsAreNotLetters(t *testing.T) {
	for _, sign := range "\u0080\u00a0«´¿×÷\u2000\u200b‘’“”−≠≥\u2bff\u3000〃「』〝\ufeff！＂＇（），／＜＝＞｀｢" {
		for _, before := range []string{"s = ", "n = 5", "größe"} {
			want := fmt.Sprintf("at position 6: found %q (%U)", string(sign), sign)
			if _, err := Parse(fmt.Sprintf("%5s%cx", before, sign)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		mustParse(t, fmt.Sprintf(`"a%c" = '%[1]c'`, sign))
	}
	mustParse(t, "À + Ø + ø + цена + 価格 + 人々 + データ + ＩＤ１ + मूल्य > 0")
}

func TestLimits(t *testing.T) {
	nest := func(open, inner, end string, n int) string {
		return strings.Repeat(open, n) + inner + strings.Repeat(end, n)
	}
	for _, text := range []string{
		nest("(", "yes", ")", MaxDepth), nest("NOT ", "yes", "", MaxDepth), nest("-", "n = 5", "", MaxDepth),
		nest("(no) OR ", "yes", "", 1000), nest("1+", "0 = 5000", "", 5000), "n IN (" + nest("1,", "5)", "", 5000),
		"yes" + strings.Repeat(" ", MaxBytes-3),
		"'" + strings.Repeat("a", 5000) + "' NOT LIKE '" + strings.Repeat("%a", 2000) + "b'",
	} {
		if !mustParse(t, text).Matches(sample) {
			t.Errorf("%.80s did not match", text)
		}
	}
	for text, position := range map[string]int{
		nest("(", "yes", ")", MaxDepth+1):       MaxDepth + 1,
		nest("NOT ", "yes", "", MaxDepth+1):     4*MaxDepth + 1,
		nest("-", "n = 5", "", MaxDepth+1):      MaxDepth + 1,
		"yes" + strings.Repeat(" ", MaxBytes-2): MaxBytes + 1,
	} {
		if _, err := Parse(text); err == nil || err.Position != position {
			t.Errorf("%.80s gave %v, want position %d", text, err, position)
		}
	}
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The shared start moves the rest across the boundary between two words.
		start := strings.Repeat("x", rapid.SampledFrom([]int{0, 58, 61, 63, 125}).Draw(t, "start"))
		pattern := start + rapid.StringOfN(rapid.RuneFrom([]rune("aé%%_")), 0, 6, -1).Draw(t, "pattern")
		model := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$")
		compiled, _ := compileLike(pattern, noEscape)
		for _, text := range rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("aqé€")), 0, 6, -1), 30, 30).Draw(t, "texts") {
			if got := compiled.matches(start + text); got != model.MatchString(start+text) {
				t.Fatalf("%q LIKE %q gave %v", start+text, pattern, got)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, texts := range outcomes {
		for _, text := range texts {
			f.Add(text)
		}
	}
	for text := range refused {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil {
			if err.Position < 1 || err.Position > utf8.RuneCountInString(text)+1 || !utf8.ValidString(err.Problem) || len(err.Problem) > 600 {
				t.Fatalf("unfit error %q", err)
			}
			return
		}
		negation, _ := Parse("NOT (" + text + ")")
		for _, m := range []*mq.Message{sample, {}} {
			if s.Matches(m) && negation != nil && negation.Matches(m) {
				t.Fatal("the selector and its negation both match")
			}
		}
	})
}
