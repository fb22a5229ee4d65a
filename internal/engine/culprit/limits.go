package culprit

import "time"

// Code that has yet to succeed, and has failed on AllBad records or died of AllFatal, is taken to fail on every record.
const (
	AllBad   = 10_000
	AllFatal = 100
)

// ProbeTimeout is the stall time-out of a search that has begun with a stall, and so may wait for many more. It may take
// slow work for a stall, so check each suspect with the full time-out.
func ProbeTimeout(full time.Duration) time.Duration {
	return min(full, max(full/10, time.Second), 10*time.Second)
}
