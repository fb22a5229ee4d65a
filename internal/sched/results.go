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
			Name: output.Name, Format: output.Writing.Holding(st.totals.withLines > 0).GetFormat(), Partitioned: len(output.PartitionBy) > 0,
			Records: st.totals.stats.RecordsOut, Bytes: st.totals.stats.BytesOut, Parts: int64(st.winners) - j.omittedParts(st),
		}
		if result.Partitioned {
			// The maps have counted all the rows, and written some of the parts.
			maps := &j.stages[st.index-1].totals
			result.Records = maps.stats.RecordsOut
			result.Parts, result.Bytes = maps.otherFiles()
			result.Parts += st.totals.files.Count
			result.Bytes += st.totals.files.Bytes
		}
		results = append(results, result)
	}
	return results
}

// omittedParts counts the parts of a stage that the commit leaves out.
func (j *jobState) omittedParts(st *stage) int64 {
	if st.WritesParts && j.Spec.OutputOf(st.index).Writing.GetOmitEmpty() {
		return st.totals.empty
	}
	return 0
}

// usersFiles is for Status.Files. It is nil if there are none.
func (j *jobState) usersFiles() (sum *model.StagedFiles) {
	for _, st := range j.stages {
		count, bytes := st.totals.otherFiles()
		partitions := int(st.Step) < len(j.Spec.Steps) && j.Spec.Steps[st.Step].Partitions()
		if count > 0 && !partitions {
			sum = &model.StagedFiles{Count: sum.GetCount() + count, Bytes: sum.GetBytes() + bytes}
		}
	}
	return sum
}
