package model

import (
	"errors"
	"fmt"
	"regexp"
	"sync"

	"google.golang.org/protobuf/proto"
)

// maxStages fits the width of a stage in the store's keys.
const maxStages = 1000

var jobID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`) })

var attemptName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9]{1,19}-[0-9]{1,19}$`) })

// IsJobID reports whether text could be a job's id, and so is safe as a file's name.
func IsJobID(text string) bool { return jobID().MatchString(text) }

// IsAttemptName is IsJobID for what AttemptName returns.
func IsAttemptName(text string) bool { return attemptName().MatchString(text) }

// CheckJob refuses a job that the coordinators could not store or schedule.
func CheckJob(id string, spec *Spec) error {
	switch size := proto.Size(spec); {
	case !IsJobID(id):
		return fmt.Errorf("%q is not a job's id: use up to 64 lower-case letters, digits and hyphens", id)
	case size > MaxSpecBytes:
		return fmt.Errorf("the job's commands and settings take %d bytes, and the limit is %d: ship long ones with --file",
			size, MaxSpecBytes)
	case len(spec.GetStages()) == 0:
		return errors.New("the job has no stages")
	case len(spec.Stages) > maxStages:
		return fmt.Errorf("the job has %d stages, and the limit is %d", len(spec.Stages), maxStages)
	}
	var tasks int64
	for i, stage := range spec.Stages {
		if stage.Tasks < 1 {
			return fmt.Errorf("stage %q has no tasks", stage.Name)
		}
		for _, read := range stage.Reads {
			if read < 0 || int(read) >= i {
				return fmt.Errorf("stage %q reads stage %d, which does not come before it", stage.Name, read)
			}
		}
		tasks += int64(stage.Tasks)
	}
	if tasks > MaxTasks {
		return fmt.Errorf("the job has %d tasks, and the limit is %d: raise --split-size", tasks, MaxTasks)
	}
	return spec.checkPlacement()
}

// Has reports whether the job has such a task.
func (s *Spec) Has(at TaskID) bool {
	return at.Stage >= 0 && int(at.Stage) < len(s.Stages) && at.Task >= 0 && at.Task < s.Stages[at.Stage].Tasks
}

// checkPlacement refuses needs, a priority or a limit that no flag could have given.
func (s *Spec) checkPlacement() error {
	policy := s.GetPolicy()
	switch {
	case PriorityName(policy.GetPriority()) == "":
		return fmt.Errorf("%d is not a priority", policy.Priority)
	case policy.GetMaxRunning() < 0:
		return errors.New("--max-running cannot be negative")
	}
	for stage, needs := range policy.GetStageNeeds() {
		if err := needs.Check(); err != nil {
			return fmt.Errorf("the needs of stage %d: %w", stage, err)
		}
	}
	return nil
}
