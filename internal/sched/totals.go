package sched

import (
	"cmp"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// totals sums a stage's winners as they come and go, so that a status costs nothing per task.
type totals struct {
	stats    model.Stats
	counters model.Counters
	// files are all that the winners have staged besides their parts, and rejectedLists those that list bad records.
	files, rejectedLists model.StagedFiles
	// withLines counts the winners whose part holds lines, where it might have held rows.
	withLines int64
	// unfinished counts the winners that have read a last line which may yet prove half written.
	unfinished int64
	// empty counts the winners whose part or shuffle file has no bytes.
	empty      int64
	skipped    *model.Skipped
	leftFiles  *model.LeftFiles
	badRecords *model.BadRecords
	unread     *model.UnreadInput
	// reused counts the winners that ran nothing, and published those of them whose files are in the output already.
	reused, published int64
	// busy is the sum of the other winners' running times, and busyBytes of what they read.
	busy, busyBytes int64
	endedAt         int64
	// peakMemory is the most that a winner used, unless peakIsStale: then that winner is gone.
	peakMemory  int64
	peakIsStale bool
	// extremes is nil until it is asked for.
	extremes *extremes
	// withStderr counts the winners that wrote to stderr, and stderrSample is the one with the lowest task number.
	withStderr   int64
	stderrSample *model.Outcome
	stderrBytes  int
}

// otherFiles counts the staged files that do not list bad records: the user's own or, in a step that partitions, parts.
func (t *totals) otherFiles() (count, bytes int64) {
	return t.files.Count - t.rejectedLists.Count, t.files.Bytes - t.rejectedLists.Bytes
}

// add counts a winner, or with a sign of -1 takes it out.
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
	t.countPeak(stats.GetPeakMemory(), sign)
	t.files.Count += sign * winner.Result.GetFiles().GetCount()
	t.files.Bytes += sign * winner.Result.GetFiles().GetBytes()
	if size := winner.Result.GetBadRecords().GetListBytes(); size > 0 {
		t.rejectedLists.Count += sign
		t.rejectedLists.Bytes += sign * size
	}
	if winner.Result.GetSize() == 0 {
		t.empty += sign
	}
	if winner.Result.GetContent() == model.Result_CONTENT_LINES {
		t.withLines += sign
	}
	if len(winner.Result.GetUnfinishedIn()) > 0 {
		t.unfinished += sign
	}
	t.badRecords = t.badRecords.Plus(winner.Result.GetBadRecords(), sign)
	t.extremes = nil
	if origin := winner.Result.GetOrigin(); origin == nil {
		t.busy += sign * duration(winner)
		t.busyBytes += sign * stats.GetBytesIn()
	} else {
		t.reused += sign
		if origin.Published {
			t.published += sign
		}
	}
	t.endedAt = max(t.endedAt, winner.EndedAt)
	if sign > 0 {
		t.counters.Merge(winner.Result.GetCounters(), winner.Result.GetCountersDropped())
	} else {
		t.counters.Subtract(winner.Result.GetCounters())
	}
	if skipped := winner.Result.GetSkipped(); skipped != nil {
		// The files stay listed when a winner is taken out, since their bad records are still there.
		t.skipped = t.skipped.With(&model.Skipped{Count: sign * skipped.Count, Files: skipped.Files})
	}
	if left := winner.Result.GetLeftFiles(); left != nil {
		t.leftFiles = t.leftFiles.With(&model.LeftFiles{Count: sign * left.Count, Names: left.Names, MoreNames: left.MoreNames})
		if t.leftFiles.Count == 0 {
			t.leftFiles = nil
		}
	}
	t.countUnread(winner, sign)
	if winner.Stderr == "" {
		return
	}
	t.withStderr += sign
	t.stderrBytes += int(sign) * len(winner.Stderr)
	if sign < 0 && t.stderrSample != nil && t.stderrSample.Claim.Task == winner.Claim.Task {
		t.stderrSample = nil
	} else if sign > 0 && winner.Stderr != model.StderrNotKept && (t.stderrSample == nil || winner.Claim.Task < t.stderrSample.Claim.Task) {
		t.stderrSample = winner
	}
}

// countUnread keeps its example when that winner is taken out, since the task will run the same mapper again.
func (t *totals) countUnread(winner *model.Outcome, sign int64) {
	bytes := winner.Result.GetUnreadBytes()
	if bytes == 0 {
		return
	}
	was := cmp.Or(t.unread, &model.UnreadInput{Example: winner.Claim.Task})
	t.unread = &model.UnreadInput{Bytes: was.Bytes + sign*bytes, Tasks: was.Tasks + sign, Example: min(was.Example, winner.Claim.Task)}
	if t.unread.Tasks == 0 {
		t.unread = nil
	}
}

// countPeak keeps a maximum, which unlike a sum cannot be updated when its winner is taken out.
func (t *totals) countPeak(peak, sign int64) {
	if peak >= t.peakMemory {
		t.peakMemory, t.peakIsStale = peak, sign < 0
	}
}

// peakMemory visits the tasks only after the largest winner has been replaced by a smaller one.
func (st *stage) peakMemory() int64 {
	if t := &st.totals; t.peakIsStale {
		t.peakMemory, t.peakIsStale = 0, false
		for n := range st.tasks {
			t.countPeak(st.tasks[n].winner.PeakMemory(), +1)
		}
	}
	return st.totals.peakMemory
}
