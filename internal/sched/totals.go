package sched

import (
	"github.com/sheaf-mr/sheaf/internal/model"
)

// totals sums a stage's winners as they come and go, so that a status costs nothing per task.
type totals struct {
	stats    model.Stats
	counters model.Counters
	skipped  *model.Skipped
	left     *model.LeftFiles
	// busy is the sum of the winners' running times.
	busy, endedAt int64
	// extremes is nil until it is asked for.
	extremes *extremes
	// noisy counts the winners that wrote to stderr, of which noisiest is the first.
	noisy    int64
	noisiest *model.Outcome
}

func (t *totals) add(winner *model.Outcome, sign int64) {
	stats := winner.Result.GetStats()
	t.stats.BytesIn += sign * stats.GetBytesIn()
	t.stats.BytesOut += sign * stats.GetBytesOut()
	t.stats.RecordsIn += sign * stats.GetRecordsIn()
	t.stats.RecordsOut += sign * stats.GetRecordsOut()
	t.stats.Spills += sign * stats.GetSpills()
	t.stats.CodeTime += sign * stats.GetCodeTime()
	t.stats.SortTime += sign * stats.GetSortTime()
	t.stats.ShuffleTime += sign * stats.GetShuffleTime()
	t.stats.StorageTime += sign * stats.GetStorageTime()
	t.extremes = nil
	t.busy += sign * (winner.EndedAt - winner.StartedAt)
	t.endedAt = max(t.endedAt, winner.EndedAt)
	if sign > 0 {
		t.counters.Merge(winner.Result.GetCounters(), winner.Result.GetCountersDropped())
	} else {
		t.counters.Subtract(winner.Result.GetCounters())
	}
	if skipped := winner.Result.GetSkipped(); skipped != nil {
		// A winner that goes leaves its files listed: they are as bad as before.
		t.skipped = t.skipped.With(&model.Skipped{Count: sign * skipped.Count, Files: skipped.Files})
	}
	if left := winner.Result.GetLeftFiles(); left != nil {
		t.left = t.left.With(&model.LeftFiles{Count: sign * left.Count, Names: left.Names, MoreNames: left.MoreNames})
		if t.left.Count == 0 {
			t.left = nil
		}
	}
	if winner.Stderr == "" {
		return
	}
	t.noisy += sign
	if t.noisiest == winner && sign < 0 {
		t.noisiest = nil
	} else if sign > 0 && winner.Stderr != stderrNotKept && (t.noisiest == nil || winner.Claim.Task < t.noisiest.Claim.Task) {
		t.noisiest = winner
	}
}
