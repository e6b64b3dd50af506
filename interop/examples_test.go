package interop

import (
	"os"
	"testing"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	run := func(t *testing.T, file string, program ...string) {
		// Go's test cache knows only of the files that the test itself looks at.
		_, err := os.Stat(file)
		ok(t, err)
		queue := newQueue(t, "")
		cmd := command(t, program[0], append(program[1:], file, address(0), queue)...)
		equal(t, "the output", output(t, cmd), "received an order for tea from EU\n")
		holds(t, queue)
	}
	t.Run("Go", func(t *testing.T) {
		t.Parallel()
		run(t, "../examples/go/main.go", "go", "run")
	})
	t.Run("Python", func(t *testing.T) {
		t.Parallel()
		run(t, "../examples/python/orders.py", need(t, proton))
	})
	t.Run("JavaScript", func(t *testing.T) {
		t.Parallel()
		run(t, "../examples/javascript/orders.js", need(t, rhea))
	})
}
