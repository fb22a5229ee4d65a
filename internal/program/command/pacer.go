package command

import "time"

const (
	// pauseTime is the least that an idle process can sleep for.
	pauseTime = time.Millisecond
	// A command is not paced for its first bytes, so that a short one never waits, nor for a while after it proves fast.
	unpacedAtFirst, unpacedIfFast = 64 << 10, 8 << 20
)

// A pacer saves context switches. Most programs read and write 4 KiB at a time, and to be woken for each costs us as
// much as they spend on it. So where a pipe has run empty or full we stay away for a moment, unless the command is
// so fast that it would then wait for us.
type pacer struct {
	// transferred counts the bytes through the pipe. The others are values of it.
	transferred, pausedAt, unpacedUntil int
	// paused says that the last call did.
	paused bool
}

// pause reports false if the caller should block instead, as when the last pause brought nothing.
func (p *pacer) pause() bool {
	if p.paused && p.transferred-p.pausedAt >= pipeSize*3/4 {
		p.unpacedUntil = p.transferred + unpacedIfFast
	}
	p.paused = p.transferred > max(p.pausedAt, p.unpacedUntil, unpacedAtFirst)
	if p.paused {
		p.pausedAt = p.transferred
		time.Sleep(pauseTime)
	}
	return p.paused
}
