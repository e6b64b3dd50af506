package mqsc

import (
	"flag"
	"os"
	"strings"
	"testing"

	"raftmq/internal/attr"
)

var rewriteReference = flag.Bool("rewrite", false, "write docs/mqsc-reference.md afresh")

func TestReferencePage(t *testing.T) {
	const path = "../../docs/mqsc-reference.md"
	want := Reference()
	if *rewriteReference {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s is out of date (read error: %v). Regenerate it with\n\tgo test ./internal/mqsc -run TestReferencePage -rewrite", path, err)
	}
	for _, def := range attr.Types {
		for _, v := range verbs {
			if v.appliesTo(def.Type) && !strings.Contains(want, "`"+v.keyword+" "+def.Keyword) {
				t.Errorf("the page lacks %s %s", v.keyword, def.Keyword)
			}
		}
	}
}
