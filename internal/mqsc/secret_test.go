package mqsc

import (
	"fmt"
	"strings"
	"testing"

	"raftmq/internal/attr"
)

const sender = "DEF CHL(C) CHLTYPE(SDR) "

// exposed returns all that is shown or kept of a script.
func exposed(script string) string {
	var out strings.Builder
	for reader := NewReader(strings.NewReader(script)); ; {
		line, err := reader.Next()
		if err != nil {
			return out.String()
		}
		out.WriteString(Echo(line))
		if line.Command != nil {
			command, refusal := Parse(line.Command.Text)
			fmt.Fprintf(&out, "%s %+v", Redact(line.Command.Text), command)
			if refusal != nil {
				out.WriteString(refusal.Text)
			}
		}
	}
}

func TestSecretsGoNowhere(t *testing.T) {
	for script, valid := range map[string]bool{
		sender + "PASSWORD('zq''zq) zq') DESCR(A)":         true,
		sender + "password ( zq )DESCR(A)":                 true,
		sender + "PASS+\n  WORD +\n ('zq-\n zq+\n zq')":    true,
		sender + "; * PASSWORD('zq')":                      true,
		"* PASSWORD('zq')\n" + sender:                      true,
		"DEF AUTHINFO(A) AUTHTYPE(IDPWLDAP) LDAPPWD(zq)":   true,
		"ALTER QMGR KEYRPWD(zq) SSLCRYP('zq') INITKEY(zq)": true,
		sender + "PASSWORD('zq":                            false,
		sender + "PASSWORD('zq' zq)":                       false,
		sender + "PASSWORD('zq'zq') DESCR(A)":              false,
		sender + "PASSWORD(zq)zq)":                         false,
		sender + "PASSWORD(zq(zq))":                        false,
		sender + "PASSWORD(zq;zq)":                         false,
		sender + `PASSWORD("zq")`:                          false,
		sender + "PASSWORD=zq":                             false,
		sender + "PASSWORD 'zq'":                           false,
		sender + "PASSWD('zq')":                            false,
		sender + "PASSWORD(zq) PASSWORD(zq)":               false,
		sender + "DESCR('open) PASSWORD('zq')":             false,
		sender + "DESCR(open PASSWORD('zq')":               false,
		sender + "REPLACE+\n PASSWORD('zq')":               false,
		sender + "; PASSWORD('zq')":                        false,
		"PASSWORD('zq')":                                   false,
		"DEF QL(A) LDAPPWD('zq')":                          false,
	} {
		if got := exposed(script); strings.Contains(fold(got), "ZQ") {
			t.Errorf("%q exposes\n%s", script, got)
		}
		if _, refusal := Parse(readAll(t, strings.NewReader(script))[0].Text); (refusal == nil) != valid {
			t.Errorf("%q gave %+v", script, refusal)
		}
	}
}

func TestOnlySecretsAreHidden(t *testing.T) {
	// What looks like a secret must not keep the rest of a command from the audit.
	for text, want := range map[string]string{
		sender + "PASSWORD(a)DESCR(B)":            sender + "PASSWORD('********')DESCR(B)",
		"DEF QL(A) DESCR('password(') STREAMQ(B)": "DEF QL(A) DESCR('password(') STREAMQ(B)",
	} {
		if got, refusal := Parse(text); refusal != nil || got.Administered().Text != want {
			t.Errorf("%s gave %+v, %+v", text, got, refusal)
		}
	}
	harmless := []string{"DEF CHL(PASSWORD.SVRCONN) DESCR('needs a password, always')", "AUTHADD(PASSALL,PASSID)"}
	for _, typ := range attr.Types {
		for _, def := range typ.Type.Attrs() {
			harmless = append(harmless, def.Keyword+"(X)")
		}
	}
	for _, text := range harmless {
		if got := Redact(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
	if _, refusal := Parse(sender + "PASSWORD('a') BATCHSZ(0)"); refusal == nil || !strings.Contains(refusal.Text, "BATCHSZ(0) is not valid") {
		t.Errorf("a fault after a secret gave %+v", refusal)
	}
}

// FuzzSecrets puts a secret after any start of a command.
func FuzzSecrets(f *testing.F) {
	f.Add(sender, "")
	f.Add("DEF SUB(S) SELECTOR('", "')")
	f.Add("ALTER QMGR KEYRPWD('a'", " X")
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "JXQZVJ"
		text := before + " PASSWORD('" + secret + "')" + after
		if strings.Contains(fold(before+after), secret) {
			return
		}
		command, refusal := Parse(text)
		if refusal != nil {
			checkRefusal(t, text, refusal)
		}
		if shown := fmt.Sprintf("%s %+v %#v", Redact(text), command, refusal); strings.Contains(shown, secret) {
			t.Fatalf("%q exposes %s", text, shown)
		}
	})
}
