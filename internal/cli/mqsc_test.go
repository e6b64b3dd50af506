package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"raftmq/client"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

func answerWith(headline string, err error) mqscAnswer {
	return func(context.Context) (*client.Result, error) { return &client.Result{Headline: headline}, err }
}

func TestScriptAnswersBeforeMoreInput(t *testing.T) {
	input, typed := io.Pipe()
	shown, output := io.Pipe()
	run := scriptRun{
		report: &scriptReport{out: output},
		start:  func(_ context.Context, text string) mqscAnswer { return answerWith("did "+text, nil) },
	}
	done := make(chan error)
	go func() { done <- run.run(t.Context(), mqsc.NewReader(input)) }()

	screen := bufio.NewReader(shown)
	for _, command := range []string{"ONE", "TWO"} {
		fmt.Fprintln(typed, command)
		if got, _ := screen.ReadString('\n'); got != "did "+command+"\n" {
			t.Fatalf("%s gave %q", command, got)
		}
	}
	fmt.Fprintln(typed, "END")
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestScriptIsPipelinedAndReportedInOrder(t *testing.T) {
	var out strings.Builder
	lastStarted := make(chan struct{})
	run := scriptRun{report: &scriptReport{out: &out}, start: func(_ context.Context, text string) mqscAnswer {
		if text == "THREE" {
			close(lastStarted)
		}
		return func(context.Context) (*client.Result, error) {
			<-lastStarted
			return &client.Result{Headline: text}, nil
		}
	}}
	const script = "ONE\nTWO\nTHREE\n"
	if err := run.run(t.Context(), mqsc.NewReader(strings.NewReader(script))); err != nil || out.String() != script {
		t.Fatalf("got %q, %v", out.String(), err)
	}
}

func TestScriptStopsWhenItsConnectionBreaks(t *testing.T) {
	neverEnds, writer := io.Pipe()
	defer writer.Close()
	var out strings.Builder
	broken := &mq.Error{Reason: mq.CallInterrupted, Detail: "no leader"}
	run := scriptRun{
		report: &scriptReport{out: &out},
		start:  func(context.Context, string) mqscAnswer { return answerWith("", broken) },
	}
	err := run.run(t.Context(), mqsc.NewReader(io.MultiReader(strings.NewReader("* note\nONE\n"), neverEnds)))
	if !errors.Is(err, broken) || !strings.HasSuffix(err.Error(), "no command after line 2 was run") {
		t.Errorf("got %v", err)
	}
	if want := "   Line 2: 2549 MQRC_CALL_INTERRUPTED: no leader\n"; !strings.HasSuffix(out.String(), want) {
		t.Errorf("got %q", out.String())
	}
}
