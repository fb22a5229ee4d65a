package hadoop

import (
	"maps"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/program/streaming"
)

// PrintCounters writes a job's counters in the form of Hadoop's log, from which tools such as mrjob read them.
func PrintCounters(linef func(format string, args ...any), counters map[string]int64, now time.Time) {
	linef("%s INFO mapreduce.Job: Counters: %d", now.Format("2006-01-02 15:04:05,000"), len(counters))
	var last string
	for i, counter := range slices.Sorted(maps.Keys(counters)) {
		group, name := streaming.SplitCounter(counter)
		if i == 0 || group != last {
			linef("\t%s", group)
		}
		last = group
		linef("\t\t%s=%d", name, counters[counter])
	}
}
