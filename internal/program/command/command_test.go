package command

import (
	"strings"
	"testing"
)

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ text, okExit, want string }{
		{" # note", "", "nothing to run"},
		{"cat\ncut -d'", "", "line 2, column 7"},
		{"cat |", "", "syntax error"},
		{"cat \x00", "", "NUL"},
		{"cat", "diff", "--ok-exit"},
		{"cat", "=1", "--ok-exit"},
		{"cat", "diff=256", "--ok-exit"},
	} {
		if _, err := New(c.text, strings.Fields(c.okExit)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q, %q: got %v, want %q", c.text, c.okExit, err, c.want)
		}
	}
}
