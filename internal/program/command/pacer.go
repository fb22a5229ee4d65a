package command

import "time"

const (
	// pauseTime is the least that an idle process can sleep for.
	pauseTime = time.Millisecond
	// A command is not paced for its first bytes, so that a short one never waits, nor for a while after it proves fast.
	unpacedAtFirst, unpacedIfFast = 64 << 10, 8 << 20
)

// A pacer saves context switches. Most programs read and write 4 KiB at a time, and waking for each block costs us as
// much CPU as they spend on it. So when a pipe is empty or full we sleep for a moment, unless the command is so fast
// that it would then wait for us.
type pacer struct {
	// transferred counts the bytes through the pipe. pausedAt and unpacedUntil are positions in that count.
	transferred, pausedAt, unpacedUntil int
	// paused is set if the last call of pause slept.
	paused bool
}

// pause sleeps and returns true, or returns false if the caller should block on the pipe, as when nothing was
// transferred after the last sleep.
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
