package model

import (
	"iter"
	"strings"
)

// NeedsCheck reports whether CheckWinners could refuse the job. withFiles says that some winner has Result.Files.
// The scheduler seals any other job at once.
func (s *Spec) NeedsCheck(withFiles bool) bool {
	for i, stage := range s.Stages {
		// Any other stage's results are checked by the tasks that read them.
		if stage.WritesParts && s.seeksColumns(stage) || s.mayMixItems(int32(i)) {
			return true
		}
	}
	return withFiles
}

// CheckWinners refuses what only all of a job's winners can show. It runs before the job is sealed, so the user can still
// fix the job and keep its tasks. winners has those of each stage before the commit. files yields the name of all that
// they would publish, with its task, in the order of storage.CompareNames, and may be ranged over more than once.
//
// A new refusal goes here. sched.Winners must pass on what it reads of a result, and NeedsCheck must hold whenever it can refuse.
func (s *Spec) CheckWinners(winners [][]*Outcome, files iter.Seq2[string, TaskID]) error {
	for i, ofStage := range winners {
		if stage := s.Stages[i]; stage.WritesParts && s.seeksColumns(stage) {
			if err := checkColumns(s.Steps[stage.Step].RequiredColumns, ofStage); err != nil {
				return err
			}
		}
		if err := s.checkItems(int32(i), ofStage); err != nil {
			return err
		}
	}
	if err := s.CheckBadRecords(s.badRecordsByStage(winners)); err != nil {
		return err
	}
	if err := s.checkResultDirectories(files); err != nil {
		return err
	}
	return s.checkNames(files)
}

// checkNames refuses two files of one name, and a file that has the name of another's directory. Both are neighbours.
func (s *Spec) checkNames(files iter.Seq2[string, TaskID]) error {
	const advice = "give each file a name of its own, such as one with $SHEAF_RUN in it"
	var last string
	var lastTask TaskID
	for name, task := range files {
		rest, extends := strings.CutPrefix(name, last)
		if extends && (rest == "" || rest[0] == '/') {
			first, second := s.TaskName(lastTask.Stage, lastTask.Task), s.TaskName(task.Stage, task.Task)
			if rest == "" {
				return Problemf(Problem_CLASS_PERMANENT, "%s and %s both wrote %q: %s", first, second, name, advice)
			}
			return Problemf(Problem_CLASS_PERMANENT, "%s wrote the file %q, and %s needs a directory of that name for %q", first, last, second, name)
		}
		last, lastTask = name, task
	}
	return nil
}
