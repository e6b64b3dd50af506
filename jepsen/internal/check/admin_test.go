package check

import (
	"strings"
	"testing"

	"raftmq/jepsen/internal/history"
)

func TestAdminChangesRaceWithPuts(t *testing.T) {
	// A command stands where its object would, and connections m and m2 share a role.
	objects := map[string]string{
		"": "ADMIN.A", "B": "ADMIN.B", "alias": adminAlias, "copy": adminCopy,
		"inhibit": "ALTER QLOCAL(ADMIN.A) PUT(DISABLED)", "allow": "ALTER QLOCAL(ADMIN.A) PUT(ENABLED)",
		"shrink": "ALTER QLOCAL(ADMIN.A) MAXDEPTH(0)", "stream": "ALTER QLOCAL(ADMIN.A) STREAMQ(ADMIN.COPY)",
		"clear": "CLEAR QLOCAL(ADMIN.A)", "purge": "DELETE QLOCAL(ADMIN.A) PURGE", "delete": "DELETE QLOCAL(ADMIN.A) NOPURGE",
		"define": "DEFINE QLOCAL(ADMIN.A)", "retarget": "ALTER QALIAS(ADMIN.ALIAS) TARGET(ADMIN.B) FORCE",
		"shut": "ALTER QALIAS(ADMIN.ALIAS) PUT(DISABLED)",
	}
	check := func(r *Result, round *history.Round, ops []history.Op) {
		for i := range ops {
			op := &ops[i]
			if op.Role = op.Role[:1]; op.Kind == history.Admin {
				op.Text, op.Object = op.Object, op.Object[strings.Index(op.Object, "(")+1:strings.Index(op.Object, ")")]
			}
		}
		checkAdmin(r, round, ops)
	}
	judgeSketches(t, check, objects, []sketch{
		{"clean", "p put 1 alias; m admin inhibit; p put 2 !2051; m admin retarget; p put 3 alias; m deliver 1; m deliver 3 B", ""},
		{"racing", "m admin inhibit t1-9; p put 1 t2-3; p put 2 !2051 t4-5; m deliver 1", ""},
		{"racing, and back again", "m admin inhibit t1-9; p put 1 !2051 t2-3; p put 2 t4-5; m deliver 2", "wrong-outcome"},
		{"a change in doubt", "m admin inhibit ?; p put 1; p put 2 !2051; m2 deliver 1", ""},
		{"a doubt that is over", "m admin inhibit ?; m2 admin allow; p put 1 !2051", "wrong-outcome"},
		{"a refused change", "m admin inhibit !4004; p put 1 !2051", "wrong-outcome"},
		{"stored though inhibited", "m admin inhibit; p put 1; m deliver 1", "wrong-outcome"},
		{"stored though the alias is inhibited", "m admin shut; p put 1 alias; m deliver 1", "wrong-outcome"},
		{"stored though full", "m admin shrink; p put 1; m deliver 1", "wrong-outcome"},
		{"full with room", "p put 1 !2053", "wrong-outcome"},
		{"deleted and defined", "m admin inhibit; m admin delete; p put 1 !2085; p put 2 alias !2082; m admin define; p put 3; m deliver 3", ""},
		{"defined twice", "m admin define", "impossible-change"},
		{"a handle that was forced", "m admin retarget; p put 1 alias n1 !2041", ""},
		{"a handle that was not", "m admin retarget; p put 1 alias n15000000000 !2041", "wrong-outcome"},
		{"the old target", "m admin retarget; p put 1 alias; m deliver 1", "misrouted"},
		{"streamed", "m admin stream; p put 1; m deliver 1; m deliver 1 copy", ""},
		{"not streamed", "m admin stream; p put 1; m deliver 1", "not-streamed"},
		{"wrongly streamed", "p put 1; m deliver 1; m deliver 1 copy", "wrongly-streamed"},
		{"cleared", "p put 1; m admin clear; m get !2033", ""},
		{"purged in doubt", "p put 1; m admin purge ?", ""},
		{"cleared before", "m admin clear; p put 1", "lost"},
		{"another queue was cleared", "p put 1 B; m admin clear", "lost"},
		{"gone before the clear", "p put 1; m get !2033; m admin clear", "lost"},
		{"deleted without purge", "p put 1; m admin delete", "lost"},
		{"survived", "p put 1; m admin clear; m deliver 1", "survived"},
		{"on both queues", "p put 1 alias; m deliver 1; m deliver 1 B", "repeated"},
	})
}
