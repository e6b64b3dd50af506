package check

import "testing"

func TestChannelIsExact(t *testing.T) {
	judgeSketches(t, checkChannel, map[string]string{"": "CHANNEL.OUT", "far": "CHANNEL.IN"}, []sketch{
		{"clean", "p put 1; p put 2; p put 3 ?; c deliver 1 far; c deliver 2 far; c confirm", ""},
		{"lost", "p put 1; p put 2; c deliver 2 far", "lost"},
		{"a batch sent twice", "p put 1; c deliver 1 far; c deliver 1 far", "repeated"},
		{"reordered", "p put 1; p put 2; c deliver 2 far; c deliver 1 far", "reordered"},
		{"invented", "c deliver 1 far", "invented"},
	})
}
