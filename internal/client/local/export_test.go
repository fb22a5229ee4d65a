package local

import (
	"testing"
	"time"
)

// SetHost makes the site one of another machine.
func (s *Machine) SetHost(name string) { s.host, s.kernel = name, name }

// ShortenSilence lasts until the test ends.
func ShortenSilence(t *testing.T, to time.Duration) {
	before := runnerSilence
	runnerSilence = to
	t.Cleanup(func() { runnerSilence = before })
}
