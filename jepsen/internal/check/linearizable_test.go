package check

import "testing"

func TestLinearizable(t *testing.T) {
	const three, wrong = "a put 1; a put 2; a put 3; ", "not-linearizable"
	judgeSketches(t, checkLinearizable, map[string]string{"": "LINEARIZABLE.1", "next": "LINEARIZABLE.2"}, []sketch{
		{"clean", "b get !2033; " + three + "a put 4 !2053; b get 1; b inquire n2; b confirm; census inquire n2", ""},
		{"puts that overlap", "a put 1 t1-5; b put 2 t2-6; a get 2; a get 1", ""},
		{"a put in doubt comes late", "a put 1 ?; b inquire n0; b inquire n1", ""},
		{"a put in doubt never comes", "a put 1 ?; census inquire n0", ""},
		{"an unconfirmed get returns to its place", three + "b get 1; a put 4; a inquire n4; a get 1 b1", ""},
		{"a failed get holds a message for a time", three + "b get killed; a get 2; a get 1 b1", ""},
		{"a stale read", "a put 1; b inquire n0", wrong},
		{"out of order", three + "b get 2", wrong},
		{"falsely empty", "a put 1; b get !2033", wrong},
		{"falsely full", "a put 1; a put 2 !2053", wrong},
		{"overfilled", three + "a put 4", wrong},
		{"a put in doubt comes twice", "a put 1 ?; b inquire n2", wrong},
		{"a failed put comes", "a put 1 killed; b get 1", wrong},
		{"a confirmed get returns", "a put 1; b get 1; b confirm; a get 1 b1", wrong},
		{"a return is not counted", "a put 1; b get 1; a get 1", wrong},
		{"a return goes to the back", three + "b get 1; a inquire n3; a get 2", wrong},
		{"a failed get keeps a message", "a put 1; b get killed; census inquire n0", wrong},
		{"a queue goes", "a put 1; census inquire next n0", "lost-queue"},
	})
}
