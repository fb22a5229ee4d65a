package exchange

import (
	"sync"
	"time"
)

// Whether compression pays depends on the link, the data, and the spare CPU at both ends. So a worker does not predict
// it: it times its requests with and without, and asks for whichever has lately brought segments faster.
const (
	// requestSize is about the most that one request asks for, so that a single large fetch can find out.
	requestSize = 16 << 20
	// A reply under minTimed bytes shows the latency more than the speed.
	minTimed = 256 << 10
	// fastLink is the bytes a second past which a core could not compress much faster.
	fastLink = 300e6
	// minGain is how much faster compression must be, since it takes CPU from tasks.
	minGain = 1.2
	// One request in tryOtherEvery is made the other way, since data and links change.
	tryOtherEvery = 16
)

// A compressionJudge says which requests should ask for compression. It is safe for concurrent use.
type compressionJudge struct {
	mu sync.Mutex
	// plain and compressed are moving averages of segments' bytes a second, or 0 before the first.
	plain, compressed float64
	requests          int
}

// choose decides for a request that is expected to bring so many bytes.
func (j *compressionJudge) choose(bytes int64) (compress bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if bytes < minTimed || j.plain == 0 || j.plain > fastLink {
		return false
	}
	j.requests++
	pays := j.compressed == 0 || j.compressed > minGain*j.plain
	return pays != (j.requests%tryOtherEvery == 0)
}

func (j *compressionJudge) record(compressed bool, bytes int64, took time.Duration) {
	if bytes < minTimed {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	average, speed := &j.plain, float64(bytes)/max(took, time.Microsecond).Seconds()
	if compressed {
		average = &j.compressed
	}
	if *average > 0 {
		speed = (*average + speed) / 2
	}
	*average = speed
}
