package ui

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const syntheticID = "1marqf321-3wt0q0"

// synthetic is a deployment with one made-up job, too large to run in a test. Every 10,000th task fails once.
type synthetic struct {
	client.Deployment
	client.Conn
	client.Service
	tasks int64
	began time.Time
	// done tasks have a winner. reruns are further lost attempts at task 1, and deleted counts attempts with no record.
	done, reruns, deleted atomic.Int64
	stopped               atomic.Bool
	pages, held, opens    atomic.Int64
}

func newSynthetic(tasks int64) *synthetic {
	return &synthetic{tasks: tasks, began: time.Now().Add(-10 * time.Minute)}
}

func (s *synthetic) finish(tasks int64) { s.done.Store(tasks) }

func (s *synthetic) status() *model.Status {
	done := s.done.Load()
	failures := (done + 9_999) / 10_000
	return &model.Status{
		Id: syntheticID, Name: "synthetic", Output: "/data/out", State: model.State_STATE_RUNNING, Revision: 1,
		SubmittedAt: s.began.UnixNano(), Interrupted: s.stopped.Load(),
		Stages: []*model.StageStatus{{
			Name: "map", Kind: model.Stage_KIND_MAP, Tasks: s.tasks, Done: done, Failed: failures,
			Attempts: done + failures + s.reruns.Load() + s.deleted.Load(), Fraction: float64(done) / float64(s.tasks),
		}},
	}
}

func (s *synthetic) List(context.Context) ([]*model.Status, error) {
	return []*model.Status{s.status()}, nil
}
func (s *synthetic) Open(string) client.Conn   { s.held.Add(1); s.opens.Add(1); return s }
func (s *synthetic) Release()                  { s.held.Store(0) }
func (s *synthetic) Timeouts() client.Timeouts { return client.Timeouts{Call: time.Minute} }

func (s *synthetic) Call(ctx context.Context, call func(context.Context, client.Service) error) error {
	return call(ctx, s)
}

func (s *synthetic) Watch(context.Context, *model.WatchRequest) (*model.WatchResponse, error) {
	return &model.WatchResponse{Status: s.status()}, nil
}

func (s *synthetic) ReadJob(context.Context, *model.ReadJobRequest) (*model.ReadJobResponse, error) {
	spec := &model.Spec{
		Name: "synthetic", Output: "/data/out", Steps: []*model.Step{{}},
		Stages: []*model.Stage{{Name: "map", Kind: model.Stage_KIND_MAP, Tasks: int32(s.tasks), WritesParts: true}},
	}
	return &model.ReadJobResponse{Spec: spec, Revision: 1}, nil
}

func (s *synthetic) ListOutcomes(_ context.Context, r *model.ListOutcomesRequest) (*model.ListOutcomesResponse, error) {
	s.pages.Add(1)
	page := &model.ListOutcomesResponse{NextTask: r.ToTask}
	for task := r.FromTask; task < min(r.ToTask, int32(s.done.Load())); task++ {
		start := s.began.Add(time.Duration(task/80) * 400 * time.Millisecond)
		add := func(took time.Duration, problem *model.Problem) {
			page.Outcomes = append(page.Outcomes, &model.Outcome{
				Claim: &model.Claim{Task: task}, WorkerName: fmt.Sprint("node-", task%23%20), Problem: problem,
				StartedAt: start.UnixNano(), EndedAt: start.Add(took).UnixNano(),
			})
		}
		if task%10_000 == 0 {
			add(0, model.Problemf(model.Problem_CLASS_FAILED, "exit status 1"))
		}
		for n := s.reruns.Load(); task == 1 && n > 0; n-- {
			add(0, model.Problemf(model.Problem_CLASS_WORKER_LOST, "gone"))
		}
		if task%25_000 == 7_777 {
			add(30*time.Second, nil)
		} else {
			add(time.Duration(250+task%149)*time.Millisecond, nil)
		}
	}
	return page, nil
}
