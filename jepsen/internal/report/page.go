package report

import (
	"bytes"
	"html/template"
	"os"
)

var page = template.Must(template.New("page").Parse(`<!doctype html><code>{{.Command}}</code>{{range .Rounds}}<p>Round {{.Plan.Number}}: {{.Broken}} violations{{end}}`))

// Write makes the page of a run, which command started.
func Write(path, command string, rounds []Round) error {
	var text bytes.Buffer
	if err := page.Execute(&text, map[string]any{"Command": command, "Rounds": rounds}); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}
