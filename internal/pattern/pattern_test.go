package pattern

import (
	"cmp"
	"crypto/x509/pkix"
	"encoding/asn1"
	"regexp"
	"strings"
	"testing"
)

type pattern[T any] interface {
	~string
	Check() error
	Match(string) bool
	Compare(T) int
}

// cases has what each pattern covers, and what it misses.
type cases[T any] []struct {
	pattern        T
	covers, misses []string
}

func checkMatches[T pattern[T]](t *testing.T, all cases[T]) {
	t.Helper()
	for _, c := range all {
		if err := c.pattern.Check(); err != nil {
			t.Errorf("%q: %v", c.pattern, err)
		}
		for _, text := range c.covers {
			if !c.pattern.Match(text) {
				t.Errorf("%q misses %q", c.pattern, text)
			}
		}
		for _, text := range c.misses {
			if c.pattern.Match(text) {
				t.Errorf("%q covers %q", c.pattern, text)
			}
		}
	}
}

func checkInvalid[T pattern[T]](t *testing.T, causes map[string]string) {
	t.Helper()
	for text, cause := range causes {
		if err := T(text).Check(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
		if T(text).Match(text) {
			t.Errorf("%q is invalid, and matches", text)
		}
	}
}

func checkOrder[T pattern[T]](t *testing.T, mostSpecificFirst ...T) {
	t.Helper()
	for i, a := range mostSpecificFirst {
		for j, b := range mostSpecificFirst {
			if got := a.Compare(b); cmp.Compare(got, 0) != cmp.Compare(i, j) {
				t.Errorf("%q compared with %q is %d", a, b, got)
			}
		}
	}
}

var words = strings.Fields

func TestProfile(t *testing.T) {
	checkMatches(t, cases[Profile]{
		{"A.B", words("A.B"), words("a.b A A.B.C A.BC")},
		{"A.?D", words("A.CD"), words("A.D A..D A.CCD")},
		{"A.*", words("A.B A."), words("A A.B.C")},
		{"A*Z.*.C", words("AZ.B.C AZZYZ.B.C"), words("A.Z.B.C AZ.C")},
		{"A.**", words("A A.B A.B.C"), words("AB B.A")},
		{"**.Z", words("Z A.Z A.Z.Z"), words("AZ Z.A")},
		{"A.**.A", words("A.A A.B.C.A"), words("A A.B")},
		{"*", words("A"), words("A.B")},
		{"**", words("A A.B ."), nil},
	})
	checkInvalid[Profile](t, map[string]string{
		"": "1 to 48", strings.Repeat("A", 49): "1 to 48", "A B": "only A-Z",
		"A**": "whole qualifier", "**A": "whole qualifier", "A.***": "whole qualifier", "**.A.**": "only once",
	})
	checkOrder[Profile](t, "A.B", "A.B.**", "A.B*", "A.?", "A.*B", "A.*", "A.*.**", "A.**.B", "A.**", "A*.B", "?.B", "*.B", "**.B", "**")
	if Profile("A.B").Generic() || !Profile("A.?").Generic() || !Profile("**").Generic() {
		t.Error("Generic is wrong")
	}
	if n := testing.AllocsPerRun(10, func() { _ = Profile("A?.**.*Z").Match("AB.C.D.YZ") || Profile("A**").Match("A") }); n != 0 {
		t.Errorf("Match allocates %v times", n)
	}
}

func TestName(t *testing.T) {
	checkMatches(t, cases[Name]{
		{"app", words("app"), words("APP apps")},
		{"*", []string{"", "A.B"}, nil},
		{"SYSTEM.*", words("SYSTEM. SYSTEM.DEF.SVRCONN"), words("SYSTEM")},
		{"*.TO.*?", words("A.TO.B?"), words("A.TO.BC")},
		{Name(strings.Repeat("*a", 500) + "b"), nil, []string{strings.Repeat("a", 1000)}},
	})
	checkInvalid[Name](t, map[string]string{"": "blank", "a\n": "printed", strings.Repeat("a", 1025): "limit is 1024"})
	checkOrder[Name](t, "A.B", "A.B*", "A.*B", "A.*", "A*", "*B", "*")
}

func TestAddress(t *testing.T) {
	checkMatches(t, cases[Address]{
		{"*", []string{"10.1.2.3", "[::1]:1414", ""}, nil},
		{"10.1.2.3", words("10.1.2.3 10.1.2.3:1414 ::ffff:10.1.2.3 [::ffff:10.1.2.3]:9"), words("10.1.2.30 ::10.1.2.3 host:1414")},
		{"10.1.*", words("10.1.0.0 10.1.255.255"), words("10.10.0.0 a:1::")},
		{"10.*.3", words("10.1.2.3"), words("10.1.3.4")},
		{"10.*.2.*", words("10.1.2.3"), words("10.2.1.2")},
		{"10.1.2.3-9", words("10.1.2.3 10.1.2.9"), words("10.1.2.2 10.1.2.10")},
		{"10.1.16.0/20", words("10.1.16.0 10.1.31.255"), words("10.1.15.255 10.1.32.0")},
		{"0.0.0.0/0", words("1.2.3.4"), words("::1")},
		{"::1", words("::1 [::1]:1414"), words("127.0.0.1 1::")},
		{"2001:DB8:*", words("2001:db8::1"), words("2001:db9::1")},
		{"fe80::a-f", words("fe80::b [fe80::b%eth0]:1"), words("fe80::10")},
		{"2001:db8::/33", words("2001:db8:7fff::"), words("2001:db8:8000::")},
	})
	checkInvalid[Address](t, map[string]string{
		"": "blank", "localhost": "host name", "*.example.com": "host name", "10.1.2": "3 of an address's 4", "*.*.3": "3 of",
		"10.1.2.3.4": "more than 4", "10.1.2.256": "0 to 255", "10.1.2.9-3": "rising", "10.1.2.3*": `"3*"`, "10.1.2.3:1414": "without a port",
		"2001::*": "unclear", "1::2::3": "hex number", "10.0.0.0/33": "CIDR", "::ffff:10.1.2.3": "counts as IPv4",
	})
	checkOrder[Address](t, "10.1.2.3", "10.1.2.3-4", "10.1.2.0/28", "10.1.2.*", "10.1.*.3", "10.1.*", "10.*.3", "10.*", "0.0.0.0/0", "*")
}

func TestDN(t *testing.T) {
	extra := func(value string, oid ...int) pkix.AttributeTypeAndValue {
		return pkix.AttributeTypeAndValue{Type: asn1.ObjectIdentifier(oid), Value: value}
	}
	app := pkix.Name{
		CommonName: "App 1", OrganizationalUnit: []string{"Bank", "Payments"}, Organization: []string{"Acme, Inc"}, Province: []string{"Kent"},
		Names: []pkix.AttributeTypeAndValue{extra("app@example.com", 1, 2, 840, 113549, 1, 9, 1)},
	}.String()
	named := func(names ...string) (subjects []string) {
		for _, name := range names {
			subjects = append(subjects, pkix.Name{CommonName: name}.String())
		}
		return subjects
	}
	checkMatches(t, cases[DN]{
		{"*", []string{app}, []string{""}},
		{`cn=APP* ; O="Acme, Inc", SP=kent`, []string{app}, named("App 1")},
		{`O=Acme\, Inc,E=*@example.com`, []string{app}, nil},
		{"OU=Bank", []string{app}, []string{"OU=Payments+OU=Bank"}},
		{"OU=*,OU=Pay*", []string{app}, []string{"OU=Payments"}},
		{"O=Acme", []string{"O=Acme"}, []string{app, "O=Acme+O=Other"}},
		{"CN=a*,O=Acme", []string{"CN=a,O=Acme"}, named("a,O=Acme", "a+O=Acme", `a\,O=Acme`, `a",O=Acme`)},
		{"CN=*b*", named("abc", "b"), []string{"O=b"}},
		{`CN=\*a*b\*`, named("*a*b*"), named("xa*b*", "*axb*", "*a*bx")},
		{`CN=" a "`, named(" a "), named("a")},
		{"CN=ks", named("KS"), named("\u212as", "k\u017f", "#13026b73")},
	})
	checkInvalid[DN](t, map[string]string{
		"": "blank", "app": "such as CN=app", "CN=a,": "such as", "X=1": "use MAIL", "CN=a,CN=b": "twice", "CN=": "no value",
		`CN="a`: "inside double quotes", "SERIALNUMBER=01:02": "cannot be matched",
	})
	checkOrder[DN](t, "CN=app,O=x", "CN=app", "CN=ap*", "CN=a*", "CN=*app*", "CN=*", "OU=*,OU=*", "OU=x,O=x", "O=x,C=GB", "C=GB", "*")
}

// FuzzProfile holds Match to a regular expression.
func FuzzProfile(f *testing.F) {
	f.Add("A?.**.*Z", "AB.C.YZ")
	f.Add("**.A", "A")
	f.Fuzz(func(t *testing.T, text, name string) {
		p := Profile(text)
		if p.Check() != nil || Profile(name).Check() != nil || Profile(name).Generic() {
			return
		}
		form := strings.NewReplacer(".**", `(\..*)?`, ".", `\.`, "*", `[^.]*`, "?", `[^.]`).Replace("." + text)
		want := regexp.MustCompile("^" + form + "$").MatchString("." + name)
		if p.Match(name) != want {
			t.Errorf("%q covers %q: want %v", p, name, want)
		}
		if want && Profile(name).Compare(p) > 0 {
			t.Errorf("%q beats the very name %q", p, name)
		}
	})
}

func checkLaws[T pattern[T]](t *testing.T, a, b, c T) {
	t.Helper()
	if a.Match(string(b)) && a.Check() != nil {
		t.Errorf("%q is invalid, and matches %q", a, b)
	}
	if a.Compare(b) != -b.Compare(a) || (a.Compare(b) == 0) != (a == b) || a.Compare(b) < 0 && b.Compare(c) < 0 && a.Compare(c) >= 0 {
		t.Errorf("%T has no total order on %q, %q and %q", a, a, b, c)
	}
}

func FuzzLaws(f *testing.F) {
	f.Add("A.**", "A.*", "A")
	f.Add("10.*.3-9", "10.1.2.3", "::1/64")
	f.Add(`CN="a*",OU=\*`, "CN=a,2.5.4.12=#130161", "*")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		checkLaws(t, Profile(a), Profile(b), Profile(c))
		checkLaws(t, Name(a), Name(b), Name(c))
		checkLaws(t, Address(a), Address(b), Address(c))
		checkLaws(t, DN(a), DN(b), DN(c))
	})
}
