package interop

import "testing"

func TestProton(t *testing.T) {
	t.Parallel()
	runCases(t, proton, "testdata/amqp/proton_cases.py")
}

func TestRhea(t *testing.T) {
	t.Parallel()
	runCases(t, rhea, "testdata/amqp/rhea_cases.js")
}

func TestQpidJMSFrames(t *testing.T) {
	t.Parallel()
	runCases(t, rhea, "testdata/amqp/jms_cases.js")
}
