package model

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
)

// MaxPartitions is how many directories the rows of one result may be sorted into.
const MaxPartitions = 100_000

// publishes reports whether the step with this index writes parts.
func publishes(steps []*Step, index int) bool {
	return steps[index].Output != nil ||
		index == len(steps)-1 && !slices.ContainsFunc(steps, func(step *Step) bool { return step.Output != nil })
}

// OutputOf says where and how a stage writes parts, if it does.
func (s *Spec) OutputOf(stage int32) *Output {
	var own *Output
	if step := int(s.Stages[stage].Step); step < len(s.Steps) {
		own = s.Steps[step].Output
	}
	if own.GetName() != "" {
		return own
	}
	return &Output{Writing: s.Writing, PartitionBy: own.GetPartitionBy()}
}

// Partitions reports whether the step sorts rows into directories. Both its map and its reduce then publish files.
func (s *Step) Partitions() bool { return len(s.Output.GetPartitionBy()) > 0 }

// TooManyPartitions refuses a result that is past MaxPartitions, and blames some of its columns.
func TooManyPartitions(columns ...string) error {
	return Problemf(Problem_CLASS_PERMANENT, "--partition-by would make more than %d directories, which is the limit: "+
		"there are too many different values of %s", MaxPartitions, strings.Trim(fmt.Sprintf("%q", columns), "[]"))
}

// ResultDirectory returns what all the names in a result's directories start with. It is "" if it has none.
func ResultDirectory(name string, partitionBy []string) string {
	switch {
	case name != "":
		return name + "/"
	case len(partitionBy) > 0:
		return partitionBy[0] + "="
	}
	return ""
}

// checkResultDirectories refuses too many partitions, and any file in a result's directories that is not one of its parts.
// Readers would take that for some of the result's rows.
func (s *Spec) checkResultDirectories(files iter.Seq2[string, TaskID]) error {
	for index, step := range s.Steps {
		prefix := ResultDirectory(step.Output.GetName(), step.Output.GetPartitionBy())
		if prefix == "" {
			continue
		}
		partitions, last := 0, ""
		for name, task := range files {
			if !strings.HasPrefix(name, prefix) {
				continue
			}
			if int(s.Stages[task.Stage].Step) != index || !step.Partitions() && !IsReservedName(name[len(prefix):]) {
				return Problemf(Problem_CLASS_PERMANENT, "%s wrote %q, but names that start with %q are for the parts of a result: choose another",
					s.TaskName(task.Stage, task.Task), name, prefix)
			}
			if dir := path.Dir(name); dir != last {
				partitions, last = partitions+1, dir
			}
			if partitions > MaxPartitions {
				return TooManyPartitions(step.Output.PartitionBy...)
			}
		}
	}
	return nil
}
