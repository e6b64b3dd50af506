package mqsc

import (
	"regexp"
	"strings"

	"raftmq/commands"
	"raftmq/mq"
)

var insertForm = regexp.MustCompile(`\+[A-Za-z_]\w*\+`)

// expand fills in +QMNAME+. It is for names and addresses, in which a + can mean nothing
// else; free text, such as a SERVICE's arguments, is kept as it is.
func (p *parser) expand(given token) (token, *commands.Refusal) {
	if !strings.Contains(given.text, "+") {
		return given, nil
	}
	given.text = strings.ReplaceAll(given.text, "+QMNAME+", p.qmgr)
	switch insert := insertForm.FindString(given.text); insert {
	case "":
		return given, nil
	case "+AUTOCL+":
		return given, refuse(mq.AttributeValueError, given.span,
			"+AUTOCL+ stands for ClusterName in the AutoCluster stanza of qm.ini, a file that raftmq does not have: write the cluster's name in its place")
	default:
		return given, refuse(mq.AttributeValueError, given.span,
			"%s stands for a variable in qm.ini, a file that raftmq does not have: write its value in its place; only +QMNAME+ is filled in", Excerpt(insert))
	}
}
