package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"raftmq/client"
	"raftmq/internal/attr"
	"raftmq/internal/door/web"
	"raftmq/internal/forms"
	"raftmq/internal/mqsc"
	"raftmq/mq"
)

const (
	commandFailedCode   = 2    // MQCC_FAILED
	commandFailedReason = 3008 // MQRCCF_COMMAND_FAILED
)

// commandRequest is a runCommand, whose text is its one parameter, or a runCommandJSON.
type commandRequest struct {
	Type               string         `json:"type"`
	Command            string         `json:"command"`
	Qualifier          string         `json:"qualifier"`
	Name               string         `json:"name"`
	Parameters         map[string]any `json:"parameters"`
	ResponseParameters []string       `json:"responseParameters"`
}

type commandReply struct {
	Responses      []commandResponse `json:"commandResponse"`
	CompletionCode int               `json:"overallCompletionCode"`
	Reason         mq.Reason         `json:"overallReasonCode"`
}

// commandResponse has Text for a runCommand, and otherwise Message or Parameters.
type commandResponse struct {
	CompletionCode int            `json:"completionCode"`
	Reason         mq.Reason      `json:"reasonCode"`
	Text           []string       `json:"text,omitempty"`
	Message        []string       `json:"message,omitempty"`
	Parameters     map[string]any `json:"parameters,omitempty"`
}

// runCommand answers 200 also for a command that is refused, as IBM does.
func runCommand(w http.ResponseWriter, r *web.Request) error {
	var request commandRequest
	if err := readExactJSON(r, &request); err != nil {
		return err
	}
	text, err := request.text()
	if err != nil {
		return web.Errorf(http.StatusBadRequest, "%v", err)
	}
	conn, err := r.Conn(r.PathValue("qmgr"))
	if err != nil {
		return err
	}
	result, err := conn.MQSC(r.Context(), text)
	failed, refused := errors.AsType[*client.CommandError](err)
	plain, reply := request.Type == "runCommand", commandReply{}
	switch {
	case refused:
		response := commandResponse{CompletionCode: commandFailedCode, Reason: failed.Err.Reason}
		if plain {
			_, report := reportFailure(text, failed)
			response.Text = oneString(report)
		} else {
			response.Message = []string{failed.Headline, failed.Err.Detail}
		}
		reply = commandReply{[]commandResponse{response}, commandFailedCode, commandFailedReason}
	case err != nil:
		return err
	case plain:
		reply.Responses = textResponses(result)
	default:
		reply.Responses = jsonResponses(text, result)
	}
	return web.WriteJSON(w, http.StatusOK, reply)
}

func (c *commandRequest) text() (string, error) {
	switch c.Type {
	case "runCommand":
		text, _ := c.Parameters["command"].(string)
		if text == "" || len(c.Parameters) > 1 || c.Command+c.Qualifier+c.Name != "" || len(c.ResponseParameters) > 0 {
			return "", errors.New(`a runCommand has only "parameters":{"command":"..."}, with one MQSC command`)
		}
		return text, nil
	case "runCommandJSON":
		return c.compose()
	}
	return "", errors.New(`"type" must be runCommand or runCommandJSON`)
}

func (c *commandRequest) compose() (string, error) {
	if c.Command == "" || c.Qualifier == "" {
		return "", errors.New(`a runCommandJSON needs "command" and "qualifier", such as display and qlocal`)
	}
	parts := mqsc.Parts{Verb: c.Command, Type: c.Qualifier, Name: c.Name, Parameters: map[string][]string{}, Show: c.ResponseParameters}
	for keyword, value := range c.Parameters {
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		texts := make([]string, len(items))
		for i, item := range items {
			switch item := item.(type) {
			case string:
				texts[i] = item
			case json.Number:
				texts[i] = item.String()
			case bool:
				texts[i] = yesOrNo(item)
			default:
				return "", fmt.Errorf("the parameter %.64q must be a string, a number, a boolean, or a list of those", keyword)
			}
		}
		parts.Parameters[keyword] = texts
	}
	return mqsc.Compose(parts)
}

func yesOrNo(truth bool) string {
	if truth {
		return attr.Yes.Text
	}
	return attr.No.Text
}

// oneString keeps a report together, since some clients read only the first of the array.
func oneString(report string) []string { return []string{strings.TrimSuffix(report, "\n")} }

func textResponses(result *client.Result) []commandResponse {
	responses := []commandResponse{}
	blocks := forms.Blocks(result.Headline, result.Objects)
	for i, block := range blocks {
		if i == len(blocks)-1 {
			block += forms.Notes(result.Note)
		}
		responses = append(responses, commandResponse{Text: oneString(block)})
	}
	return responses
}

func jsonResponses(text string, result *client.Result) []commandResponse {
	command, _ := mqsc.Parse(text)
	if command == nil || !command.Kind().Read() {
		message := slices.AppendSeq([]string{result.Headline}, strings.FieldsFuncSeq(result.Note, func(r rune) bool { return r == '\n' }))
		return []commandResponse{{Message: message}}
	}
	responses, t := []commandResponse{}, command.Administered().Type
	for _, object := range result.Objects {
		if t != attr.QHandleStatus && t != attr.ConnHandle {
			responses = append(responses, commandResponse{Parameters: parametersOf(t, object.Attributes)})
			continue
		}
		// IBM nests the handles in their queue or connection.
		const identifying = 2 // its name, and TYPE
		owner, last := parametersOf(t, object.Attributes[:identifying]), len(responses)-1
		key := strings.ToLower(object.Attributes[0].Keyword)
		if last < 0 || responses[last].Parameters[key] != owner[key] {
			responses, last = append(responses, commandResponse{Parameters: owner}), last+1
		}
		handles, _ := responses[last].Parameters["objects"].([]map[string]any)
		responses[last].Parameters["objects"] = append(handles, parametersOf(t, object.Attributes[identifying:]))
	}
	return responses
}

// parametersOf gives flags and lists in the form that a runCommandJSON takes them.
func parametersOf(t attr.Type, attributes []mq.Attribute) map[string]any {
	parameters := forms.Object(mq.Object{Attributes: attributes})
	for _, a := range attributes {
		isList := func(member attr.Type) bool {
			def := member.Find(a.Keyword)
			return def != nil && def.Kind == attr.List
		}
		switch key := strings.ToLower(a.Keyword); {
		case a.Flag:
			parameters[key] = yesOrNo(a.Value == a.Keyword)
		case slices.ContainsFunc(t.Covers(), isList):
			parameters[key] = append([]string{}, strings.FieldsFunc(a.Value, func(r rune) bool { return r == ',' })...)
		}
	}
	return parameters
}
