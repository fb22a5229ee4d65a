package display

import (
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// worthTimes is the least time of all tasks together for which a summary says where it went.
const worthTimes = time.Second

func times(s *model.Stats) []int64 {
	return []int64{s.GetCodeTime(), s.GetSortTime(), s.GetShuffleTime(), s.GetStorageTime()}
}

func totalTime(s *model.Stats) (total time.Duration) {
	for _, spent := range times(s) {
		total += time.Duration(spent)
	}
	return total
}

// timeTable has a row for each stage whose finished tasks took longer than least.
func (p *Printer) timeTable(status *model.Status, least time.Duration) {
	t := p.table()
	t.row("STAGE", "CODE", "SORTING", "SHUFFLE", "STORAGE", "READ", "WRITTEN", "SPILLS")
	for _, stage := range status.Stages {
		if totalTime(stage.Stats) <= least {
			continue
		}
		cells := []string{stage.Name}
		for _, spent := range times(stage.Stats) {
			if spent == 0 {
				cells = append(cells, "-")
			} else {
				cells = append(cells, duration(time.Duration(spent)))
			}
		}
		t.row(append(cells, size(stage.Stats.BytesIn), size(stage.Stats.BytesOut), fmt.Sprint(stage.Stats.Spills))...)
	}
	t.flush()
}

func allTasksTime(status *model.Status) (total time.Duration) {
	for _, stage := range status.Stages {
		total += totalTime(stage.Stats)
	}
	return total
}

// holdUps names each task that the job had to wait for, with what to do about it.
func (p *Printer) holdUps(status *model.Status) {
	for _, stage := range status.Stages {
		h := stage.SlowestTask
		if h == nil {
			continue
		}
		task := fmt.Sprintf("%s/%d took %s", stage.Name, h.Task, duration(time.Duration(h.Took)))
		if p.cluster {
			task += " on " + h.WorkerName
		}
		if stage.Tasks > 1 {
			task += fmt.Sprintf(", against %s for the others", duration(time.Duration(h.Usual)))
		}
		switch bulk := h.Skew; {
		case bulk.GetFile() != "":
			p.Linef("One file held the job up: %s.", task)
			p.Linef("  %s (%s) is compressed, so tasks cannot share it. Unpack it, or store it as several files.",
				p.relative(bulk.File), size(bulk.Bytes))
		case bulk.GetKey() != "":
			p.Linef("One key held the job up: %s.", task)
			p.Linef("  The key %s has about %s, which one task must reduce. Combine its values in the map, or divide the key.",
				bulk.Key, size(bulk.Bytes))
		default:
			p.Linef("One task held the job up: %s.", task)
			p.Linef("  If its input is harder than theirs, %s may spread it.", sharing(stage))
		}
	}
}

func sharing(stage *model.StageStatus) string {
	if stage.Kind == model.Stage_KIND_REDUCE {
		return "more --reducers"
	}
	return "a smaller --split-size"
}
