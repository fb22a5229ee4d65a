package display

import (
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// minTimeForTable is how long all tasks together must have run for a summary to break their time down.
const minTimeForTable = time.Second

// times lists the time that tasks took in each of timeTable's columns.
func times(s *model.Stats) []int64 {
	return []int64{s.GetCodeTime(), s.GetSortTime(), s.GetShuffleTime(), s.GetStorageTime()}
}

func totalTime(s *model.Stats) (total time.Duration) {
	for _, nanoseconds := range times(s) {
		total += time.Duration(nanoseconds)
	}
	return total
}

// isMeasured reports whether a task of the stage has finished, or has been ended for its memory.
func isMeasured(stage *model.StageStatus) bool {
	return totalTime(stage.Stats) > 0 || stage.Stats.GetPeakMemory() > 0
}

// timeTable has a row for each measured stage whose finished tasks took at least so long.
func (p *Printer) timeTable(status *model.Status, least time.Duration) {
	t := p.table()
	t.row("STAGE", "CODE", "SORTING", "SHUFFLE", "STORAGE", "READ", "WRITTEN", "SPILLS", "PEAK MEMORY")
	for _, stage := range status.Stages {
		if !isMeasured(stage) || totalTime(stage.Stats) < least {
			continue
		}
		cells := []string{stage.Name}
		for _, nanoseconds := range times(stage.Stats) {
			if nanoseconds == 0 {
				cells = append(cells, "-")
			} else {
				cells = append(cells, duration(time.Duration(nanoseconds)))
			}
		}
		peak := "-"
		if stage.Stats.PeakMemory > 0 {
			peak = size(stage.Stats.PeakMemory)
		}
		t.row(append(cells, size(stage.Stats.BytesIn), size(stage.Stats.BytesOut), fmt.Sprint(stage.Stats.Spills), peak)...)
	}
	t.flush()
}

func jobTaskTime(status *model.Status) (total time.Duration) {
	for _, stage := range status.Stages {
		total += totalTime(stage.Stats)
	}
	return total
}

func (p *Printer) stragglers(status *model.Status) {
	for _, stage := range status.Stages {
		if stage.SlowestTask == nil {
			continue
		}
		headline, detail := p.Straggler(stage)
		p.Linef("%s", headline)
		p.Linef("  %s", detail)
		if split := TimeSplit(stage.SlowestTask.Stats); split != "" {
			p.Linef("  Its time went to %s.", split)
		}
	}
}

// Straggler names a stage's slowest task, with the skew that caused it, if known, and what to do about it.
func (p *Printer) Straggler(stage *model.StageStatus) (headline, detail string) {
	slowest := stage.SlowestTask
	task := fmt.Sprintf("%s/%d took %s", stage.Name, slowest.Task, duration(time.Duration(slowest.Took)))
	if p.cluster {
		task += " on " + slowest.WorkerName
	}
	if stage.Tasks > 1 {
		task += fmt.Sprintf(", against %s for the others", duration(time.Duration(slowest.Usual)))
	}
	remedy := "a smaller --split-size"
	if stage.Kind == model.Stage_KIND_REDUCE {
		remedy = "more --reducers"
	}
	cause := "task"
	switch skew := slowest.Skew; {
	case skew.GetFile() != "":
		cause = "file"
		detail = fmt.Sprintf("%s (%s) is compressed, so tasks cannot share it. Unpack it, or store it as several files.",
			p.relative(skew.File), size(skew.Bytes))
	case skew.GetKey() != "":
		cause = "key"
		detail = fmt.Sprintf("The key %s has about %s, which one task must reduce. Combine its values in the map, or divide the key.",
			skew.Key, size(skew.Bytes))
	case slowest.Input != "":
		detail = fmt.Sprintf("It was reading %s. If that is harder than their input, %s may spread it.", p.relative(slowest.Input), remedy)
	default:
		detail = fmt.Sprintf("If its input is harder than theirs, %s may spread it.", remedy)
	}
	return fmt.Sprintf("One %s held the job up: %s.", cause, task), detail
}
