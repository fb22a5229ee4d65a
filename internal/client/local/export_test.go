package local

import (
	"testing"
	"time"
)

// SetHost makes the Machine act as another machine.
func (m *Machine) SetHost(name string) { m.host, m.kernel = name, name }

// ShortenHeartbeatTimeout lasts until the test ends.
func ShortenHeartbeatTimeout(t *testing.T, to time.Duration) {
	before := heartbeatTimeout
	heartbeatTimeout = to
	t.Cleanup(func() { heartbeatTimeout = before })
}
