package machine

import "testing"

func TestSlotsAndBuffersFitTheLimits(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		name         string
		limits       limits
		cores, slots int
		buffer       int64
	}{
		{"too little for anything", limits{32 * mib, unlimited}, 8, 1, 8 * mib},
		{"a small container on a large host", limits{256 * mib, unlimited}, 64, 1, 112 * mib},
		{"fewer slots than cores", limits{1024 * mib, unlimited}, 8, 5, 112 * mib},
		{"a laptop", limits{8256 * mib, unlimited}, 8, 8, 736 * mib},
		{"little address space", limits{8256 * mib, 400 * mib}, 8, 8, 100 * mib},
	} {
		slots := c.limits.slots(c.cores)
		if buffer := c.limits.buffer(slots); slots != c.slots || buffer != c.buffer {
			t.Errorf("%s: %d slots of %d MiB, want %d of %d MiB", c.name, slots, buffer/mib, c.slots, c.buffer/mib)
		}
	}
}
