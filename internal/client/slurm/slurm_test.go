package slurm

// Real Slurm is in e2e/slurm_test.go. These tests are for what it cannot be made to do.

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestSharesAreReadFromTheRightTaskOfAnArray(t *testing.T) {
	const shown = `JobId=71 ArrayJobId=7 ArrayTaskId=1 JobName=x
   JobState=COMPLETED
     Nodes=other CPU_IDs=0 Mem=1 GRES=

JobId=7 ArrayJobId=7 ArrayTaskId=2 JobName=a JobState=FAILED
   JobState=RUNNING Reason=None
   NumNodes=4 NumCPUs=12
     Nodes=a[1-2] CPU_IDs=0-3,8 Mem=4000 GRES=gpu:a100:2(IDX:0,3),gpu:t4:1(IDX:4),nic:1(IDX:0)
     Nodes=b CPU_IDs=5 Mem=0 GRES=
     Nodes=c CPU_IDs=5 Mem=10 GRES=gpu(IDX:0-3),gpumem:8(IDX:0)
`
	job := testkit.Must(record(shown).job("7"))
	testkit.Equal(t, job.stateOf(ID{}), Running)
	var got []string
	for _, share := range testkit.Must(job.shares()) {
		got = append(got, share.Name+" "+share.Offers.Text())
	}
	testkit.Equal(t, got, []string{"a[1-2] memory=4000MiB,cores=5,gpu=3", "b cores=1", "c memory=10MiB,cores=1,gpu=4"})

	_, err := record(shown).job("8")
	testkit.ErrorHas(t, err, "does not show job 8")
	for _, line := range []record{"Nodes=a CPU_IDs=3-1 Mem=1", "Nodes=a CPU_IDs=0 Mem=1G", "Nodes=a Mem=1"} {
		_, err := line.shares()
		testkit.ErrorHas(t, err, string(line))
	}
}

func TestAnAllocationIsOverOnlyWhenSlurmSaysSo(t *testing.T) {
	for shown, want := range map[record]State{
		"JobState=TIMEOUT Restarts=1":     Over,
		"JobState=PENDING Restarts=2":     Over,
		"JobState=RUNNING Restarts=2":     Over,
		"JobState=COMPLETING Restarts=2":  Completing,
		"JobState=RUNNING Restarts=1":     Running,
		"JobState=SUSPENDED Restarts=1":   "SUSPENDED",
		"JobState=NEWFANGLED Restarts=1":  "NEWFANGLED",
		"Something=else entirely, or nil": "",
	} {
		testkit.Equal(t, shown.stateOf(ID{Restarts: 1}), want)
	}
}

func TestOneOfManyTakesAnAbandonedHold(t *testing.T) {
	dir := t.TempDir()
	testkit.Must((&Allocation{ID: ID{Job: "dead"}}).Take(dir))
	abandoned := testkit.Must(ReadHold(dir))
	var holders atomic.Int32
	var rivals sync.WaitGroup
	for range 8 {
		rivals.Go(func() {
			_ = abandoned.End() // One that is late must not end the new hold.
			_, err := (&Allocation{ID: ID{Job: "next"}}).Take(dir)
			if err == nil {
				holders.Add(1)
			} else if !errors.Is(err, ErrTaken) {
				t.Error(err)
			}
		})
	}
	rivals.Wait()
	testkit.Equal(t, holders.Load(), 1)
	testkit.Equal(t, errors.Is(abandoned.End(), ErrTaken), true)
	testkit.Equal(t, testkit.Must(ReadHold(dir)).Job, "next")
}

func TestAFailureJustBeforeTheWorkersSignalIsExcused(t *testing.T) {
	stopping := make(chan struct{})
	s := syncInterceptor{stopping: stopping}
	failedAt := func(at time.Time) *model.Outcome {
		return &model.Outcome{EndedAt: at.UnixNano(), Problem: model.Problemf(model.Problem_CLASS_FAILED, "signal: terminated")}
	}
	testkit.Equal(t, s.excuseIfSignalled(failedAt(time.Now().Add(-signalSkew))).TaskFailed(), true)
	time.AfterFunc(time.Millisecond, func() { close(stopping) })
	testkit.Equal(t, s.excuseIfSignalled(failedAt(time.Now().Add(time.Hour))).Problem.Class, model.Problem_CLASS_ABANDONED)
}

// fixedStatus is a coordinator whose job stands still.
type fixedStatus struct {
	client.Service
	stages []*model.StageStatus
}

func (f fixedStatus) Watch(context.Context, *model.WatchRequest) (*model.WatchResponse, error) {
	return &model.WatchResponse{Status: &model.Status{Stages: f.stages}}, nil
}

func TestAJobFailsOnceTheNodesThatAreLeftCannotFinishIt(t *testing.T) {
	withGPU, plain := Node{"g", &model.Resources{Cores: 1, Gpus: 1}}, Node{"p", &model.Resources{Cores: 1}}
	stepsOf := func(stage *model.StageStatus, nodes ...Node) *steps {
		service := fixedStatus{stages: []*model.StageStatus{stage}}
		return newSteps(&Allocation{Nodes: nodes}, Config{Service: service, Logger: hclog.NewNullLogger(), Warn: func(string) {}}, access{})
	}
	down := errors.New("it is down")
	stage := &model.StageStatus{Name: "map", Tasks: 2, Done: 1, Needs: &model.Resources{Gpus: 1}}
	testkit.Check(t, stepsOf(stage, withGPU, plain).giveUp(t.Context(), plain, down))
	testkit.ErrorHas(t, stepsOf(stage, withGPU, plain).giveUp(t.Context(), withGPU, down), "it is down", "map needs gpu=1")
	stage.Done = 2
	testkit.Check(t, stepsOf(stage, withGPU, plain).giveUp(t.Context(), withGPU, down))

	// Slurm does not count these nodes' memory, so only their workers can tell.
	s := stepsOf(&model.StageStatus{Name: "map", Tasks: 1, Needs: &model.Resources{Memory: 2 << 30}}, withGPU, plain)
	small := joinReport{Memory: 1 << 30, SeesState: true}
	testkit.Check(t, s.joined(t.Context(), plain, small))
	testkit.ErrorHas(t, s.joined(t.Context(), withGPU, small), "map needs memory=2GiB", "memory=1GiB")
}
