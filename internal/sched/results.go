package sched

import "github.com/sheaf-mr/sheaf/internal/model"

// results is for Status.Results.
func (j *jobState) results() (results []*model.ResultStatus) {
	for _, st := range j.stages {
		if !st.WritesParts || int(st.Step) >= len(j.Spec.Steps) || j.Spec.Steps[st.Step].Output == nil {
			continue
		}
		output := j.Spec.OutputOf(st.index)
		result := &model.ResultStatus{
			Name: output.Name, Format: output.Writing.GetFormat(), Partitioned: len(output.PartitionBy) > 0,
			Records: st.totals.stats.RecordsOut, Bytes: st.totals.stats.BytesOut, Parts: int64(st.winners),
		}
		if result.Partitioned {
			// The maps have counted all the rows, and written some of the parts.
			maps := &j.stages[st.index-1].totals
			result.Records = maps.stats.RecordsOut
			result.Bytes = maps.files.Bytes + st.totals.files.Bytes
			result.Parts = maps.files.Count + st.totals.files.Count
		}
		results = append(results, result)
	}
	return results
}
