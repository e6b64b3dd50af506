package rest

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"raftmq/client"
	"raftmq/commands"
	"raftmq/internal/door/web"
	"raftmq/internal/forms"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

// maxCandidates is more than anyone reads. Another letter narrows them.
const maxCandidates = 200

// promptOutcome is what the command line prints with --json, and without.
type promptOutcome struct {
	forms.Outcome
	Text string `json:"text"`
}

func readPrompt(r *web.Request) (text string, conn *client.Conn, err error) {
	var request struct {
		Command string `json:"command"`
	}
	if err := readExactJSON(r, &request); err != nil {
		return "", nil, err
	}
	if len(request.Command) > commands.MaxMQSCBytes {
		return "", nil, web.Errorf(http.StatusRequestEntityTooLarge, "a command may have %d bytes at most", commands.MaxMQSCBytes)
	}
	conn, err = r.Conn(r.PathValue("qmgr"))
	return request.Command, conn, err
}

func promptRun(w http.ResponseWriter, r *web.Request) error {
	text, conn, err := readPrompt(r)
	if err != nil {
		return err
	}
	var answer promptOutcome
	command := &mqsc.Command{Text: text, Line: 1}
	if help, asked := mqsc.Help(text); asked {
		return web.WriteJSON(w, http.StatusOK, promptOutcome{forms.Success(command, &client.Result{}), help})
	}
	result, err := conn.MQSC(r.Context(), text)
	if failed, refused := errors.AsType[*client.CommandError](err); refused {
		answer.Outcome, answer.Text = reportFailure(text, failed)
	} else if err != nil {
		return err
	} else {
		answer = promptOutcome{forms.Success(command, result), strings.Join(forms.Blocks(result.Headline, result.Objects), "") + forms.Notes(result.Note)}
	}
	return web.WriteJSON(w, http.StatusOK, answer)
}

func reportFailure(text string, failed *client.CommandError) (forms.Outcome, string) {
	outcome, report := forms.Failure(&mqsc.Command{Text: text, Line: 1}, failed)
	return outcome, fmt.Sprintf("%s   %v: %s\n", report, failed.Err.Reason, mqsc.Printable(outcome.Cause))
}

func promptComplete(w http.ResponseWriter, r *web.Request) error {
	text, conn, err := readPrompt(r)
	if err != nil {
		return err
	}
	found := mqsc.Complete(text, func(command string) []mq.Object {
		result, err := conn.MQSC(r.Context(), command)
		if err != nil {
			return nil
		}
		return result.Objects
	})
	count := min(len(found.Candidates), maxCandidates)
	// Not Start, which counts bytes where a caller may count characters.
	return web.WriteJSON(w, http.StatusOK, struct {
		Kept       string   `json:"kept"`
		Candidates []string `json:"candidates"`
		More       bool     `json:"more"`
	}{text[:found.Start], append([]string{}, found.Candidates[:count]...), count < len(found.Candidates)})
}

func promptHelp(w http.ResponseWriter, r *web.Request) error {
	q := r.Query()
	about := q.Text("about")
	if err := q.Done(); err != nil {
		return err
	}
	help, understood := mqsc.Help("HELP " + about)
	if !understood {
		return web.Errorf(http.StatusBadRequest, "about must be the start of a command, such as DEFINE QLOCAL")
	}
	return web.WriteJSON(w, http.StatusOK, map[string]string{"text": help})
}
