package backup_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"raftmq/internal/backup"
)

func TestAnArchiveOfANewerFormatIsRefused(t *testing.T) {
	source, archive := put(t, t.TempDir(), 1), t.TempDir()
	must(run(t, archive, source))(t)
	path := filepath.Join(archive, "backup.json")
	newer := strings.Replace(string(must(os.ReadFile(path))(t)), `"format":1`, `"format":2`, 1)
	succeed(t, os.WriteFile(path, []byte(newer), 0o600))

	_, err := run(t, archive, source)
	refused(t, err, "format 2, which needs a newer raftmq")
	_, _, err = backup.Restore(t.Context(), backup.RestoreOptions{Archive: archive, DataDir: t.TempDir(), Name: "n1"}, quiet)
	refused(t, err, "format 2, which needs a newer raftmq")
}
