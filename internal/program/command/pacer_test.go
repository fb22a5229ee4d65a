package command

import "testing"

func TestOnlyASlowBusyCommandIsPaced(t *testing.T) {
	var p pacer
	for _, step := range []struct {
		what   string
		moved  int
		paused bool
	}{
		{"short", 4 << 10, false},
		{"longer", unpacedAtFirst, true},
		{"slow", 4 << 10, true},
		{"idle", 0, false},
		{"awake", 4 << 10, true},
		{"fast", pipeSize, false},
		{"lately fast", 4 << 10, false},
		{"fast long ago", unpacedIfFast, true},
	} {
		p.transferred += step.moved
		if p.pause() != step.paused {
			t.Errorf("%s: paused is %v", step.what, p.paused)
		}
	}
}
