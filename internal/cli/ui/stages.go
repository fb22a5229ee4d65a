package ui

import "github.com/sheaf-mr/sheaf/internal/model"

// A stageDetail is what a job's own page shows of a stage.
type stageDetail struct {
	stageView
	FailedTheJob            bool
	Running, Failed, Reused int64
	// Kept and Begun are as in model.StageHistory.
	Kept  int64
	Begun bool

	BytesIn, BytesOut, RecordsIn, Spills, PeakMemory int64
	Time                                             timeSplit
}

// A timeSplit says what tasks have spent their time on.
type timeSplit struct {
	Code, Sorting, Shuffle, Storage float64
}

func viewTimeSplit(stats *model.Stats) timeSplit {
	return timeSplit{
		Code: milliseconds(stats.GetCodeTime()), Sorting: milliseconds(stats.GetSortTime()),
		Shuffle: milliseconds(stats.GetShuffleTime()), Storage: milliseconds(stats.GetStorageTime()),
	}
}

func viewStages(status *model.Status) []stageDetail {
	stages := []stageDetail{}
	for i, st := range status.Stages {
		history := status.History.Stage(i)
		stats := st.Stats
		stages = append(stages, stageDetail{
			stageView: viewStage(st), FailedTheJob: status.Cause != nil && int(status.Cause.Claim.GetStage()) == i,
			Running: st.Running, Failed: st.Failed, Reused: st.Reused,
			Kept: history.GetKept(), Begun: history.GetBegun(),
			BytesIn: stats.GetBytesIn(), BytesOut: stats.GetBytesOut(), RecordsIn: stats.GetRecordsIn(),
			Spills: stats.GetSpills(), PeakMemory: stats.GetPeakMemory(), Time: viewTimeSplit(stats),
		})
	}
	return stages
}
