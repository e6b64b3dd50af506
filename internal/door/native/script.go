package native

import (
	"slices"

	"raftmq/commands"
	"raftmq/internal/mqsc"
)

// translateStage parses a command of a script. One that is wrong is staged with its
// refusal, so that it keeps its place and is reported with the others.
func translateStage(stage *commands.Stage, qmgr string) {
	text := &commands.MQSC{Text: stage.Text}
	command, refusal := parse(text, commands.IsRead(text), qmgr)
	*stage = commands.Stage{Position: stage.Position, Refusal: refusal}
	if stage.Command, _ = command.(commands.AdminCommand); refusal != nil {
		stage.Text = mqsc.Redact(text.Text)
	}
}

// withWording returns a copy, since the original may be part of the state.
func withWording(result commands.ScriptResult) *commands.ScriptResult {
	result.Steps = slices.Clone(result.Steps)
	for i := range result.Steps {
		if step := &result.Steps[i]; step.Refusal != nil {
			reply := commands.Reply{Command: commands.KindMQSC, Refusal: step.Refusal}
			addWording(&reply)
			step.Refusal, step.Headline = reply.Refusal, reply.Text
		}
	}
	return &result
}
