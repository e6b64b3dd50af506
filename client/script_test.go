package client_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"raftmq/client"
	"raftmq/mq"
)

func TestAScriptIsAppliedWholeOrNotAtAll(t *testing.T) {
	r := newRig(t, 1)
	script := []string{"DEFINE QLOCAL(A0) MAXDEPTH(7)"}
	for i := range 9999 {
		script = append(script, fmt.Sprintf("DEFINE QLOCAL(A%d) LIKE(A%d)", i+1, i))
	}
	for bad, reason := range map[string]mq.Reason{"DEFINE QLOCAL(A0)": mq.AlreadyDefined, "DEFIN": mq.SyntaxError, "DISPLAY QMGR": mq.OptionsError} {
		_, err := r.admin.ApplyMQSC(r.ctx, []string{script[0], bad, script[1]})
		if refused, ok := errors.AsType[*client.ScriptError](err); !ok || refused.Index != 1 || !errors.Is(err, reason) {
			t.Fatalf("%s: %v", bad, err)
		}
		_, err = r.admin.MQSC(r.ctx, "DISPLAY QLOCAL(A0)")
		r.fails(err, mq.UnknownObjectName)
	}
	_, err := r.admin.ApplyMQSC(r.ctx, script)
	r.ok(err)
	r.same([]string{r.attribute("A9999", "MAXDEPTH")}, []string{"7"})
	_, err = r.admin.ApplyMQSC(r.ctx, make([]string, 50_001))
	r.fails(err, mq.ResourceProblem)
}

func TestAPlanWarnsAndChangesNothing(t *testing.T) {
	r := newRig(t, 1)
	r.mqsc("DEFINE QLOCAL(P) MAXDEPTH(7)")
	plan, err := r.admin.PlanMQSC(r.ctx, []string{"DEFINE QLOCAL(P) BOQNAME(NONE) REPLACE", "DEFINE QLOCAL(P)"})
	r.ok(err)
	want := []mq.Change{{
		Action: mq.ActionChange, QMgr: "QM1", Type: "QLOCAL", Name: "P",
		Attributes: []mq.AttributeChange{{Keyword: "BOQNAME", New: "NONE"}, {Keyword: "MAXDEPTH", Old: "7", New: "5000", Reset: true}},
		Missing:    []mq.MissingTarget{{Type: "QLOCAL", Name: "P", Keyword: "BOQNAME", Target: "NONE"}},
	}}
	if !reflect.DeepEqual(plan[0].Changes, want) || plan[1].Err == nil {
		t.Fatalf("the plan is %+v", plan)
	}
	r.same([]string{r.attribute("P", "MAXDEPTH")}, []string{"7"})
}

func TestANodeThatLagsDoesNotUndoARollingChange(t *testing.T) {
	r := newRig(t, 1)
	for i, step := range []struct {
		holder, version string
		ran, superseded bool
	}{
		{"n1", "1", true, false}, {"n2", "1", false, false}, {"n1", "2", true, false}, {"n2", "1", false, true},
		{"n3", "1", false, true}, {"n2", "2", false, false}, {"n1", "1", true, false},
	} {
		result, err := r.admin.ApplyMQSCOnce(r.ctx, client.ScriptVersion{Name: "s", Version: step.version, Holder: step.holder}, []string{"CLEAR QLOCAL(NONE)", "DEFINE QLOCAL(V) REPLACE"})
		r.ok(err)
		if result.Ran != step.ran || result.Superseded != step.superseded || (len(result.Failures) == 1) == step.superseded {
			t.Fatalf("step %d gave %+v", i, result)
		}
	}
	r.mqsc("DISPLAY QLOCAL(V)")
}
