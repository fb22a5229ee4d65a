package coord

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/sched/leader"
)

const (
	longestWatch = 30 * time.Second
	// tasksPerPage keeps a page of outcomes to a few megabytes, even with stderr.
	tasksPerPage = 500
)

type service struct{ *Coordinator }

// query runs read on the serving term's scheduler. An error of read is the caller's own fault.
func query[T any](ctx context.Context, s service, read func(*term, *sched.Scheduler) (T, error)) (T, error) {
	var none T
	t, err := s.term(ctx)
	if err != nil {
		return none, err
	}
	var answer T
	refused := make(chan error, 1)
	t.send(func() {
		t.loop.Query(ctx, func(scheduler *sched.Scheduler) {
			var refusal error
			answer, refusal = read(t, scheduler)
			refused <- refusal
		})
	})
	refusal, err := receive(ctx, t, refused)
	if err != nil {
		return none, err
	}
	if refusal != nil {
		return none, withCode(refusal)
	}
	return answer, nil
}

// changeJob passes a request to the loop's Submit, Cancel or Retry, and returns the job's status after it.
func changeJob[R any](ctx context.Context, s service, method func(*leader.Loop, leader.Caller, R, func(leader.Result)), request R) (*model.Status, error) {
	t, err := s.term(ctx)
	if err != nil {
		return nil, err
	}
	results := make(chan leader.Result, 1)
	t.send(func() { method(t.loop, ctx, request, func(result leader.Result) { results <- result }) })
	result, err := receive(ctx, t, results)
	switch {
	case err != nil:
		return nil, err
	case result.Err != nil:
		return nil, unavailable(result.Err)
	case result.Refusal != nil:
		return nil, withCode(result.Refusal)
	}
	return result.Status, nil
}

// withCode gives a refusal an RPC code that clients do not retry.
func withCode(refusal error) error {
	switch {
	case errors.Is(refusal, sched.ErrNoJob):
		return connect.NewError(connect.CodeNotFound, refusal)
	case errors.Is(refusal, sched.ErrRevised):
		return connect.NewError(connect.CodeAlreadyExists, refusal)
	}
	return connect.NewError(connect.CodeFailedPrecondition, refusal)
}

func (s service) Submit(ctx context.Context, request *model.SubmitRequest) (*model.SubmitResponse, error) {
	if err := model.CheckJob(request.Job, request.Spec); err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	status, err := changeJob(ctx, s, (*leader.Loop).Submit, request)
	if err != nil {
		return nil, err
	}
	return &model.SubmitResponse{Status: status}, nil
}

func (s service) Cancel(ctx context.Context, request *model.CancelRequest) (*model.CancelResponse, error) {
	status, err := changeJob(ctx, s, (*leader.Loop).Cancel, request)
	if err != nil {
		return nil, err
	}
	return &model.CancelResponse{Status: status}, nil
}

func (s service) Retry(ctx context.Context, request *model.RetryRequest) (*model.RetryResponse, error) {
	if request.Next != nil {
		if err := model.CheckJob(request.Job, request.Next.Spec); err != nil {
			return nil, connect.NewError(connect.CodeInvalidArgument, err)
		}
	}
	status, err := changeJob(ctx, s, (*leader.Loop).Retry, request)
	if err != nil {
		return nil, err
	}
	return &model.RetryResponse{Status: status}, nil
}

func (s service) FinishUpload(ctx context.Context, request *model.FinishUploadRequest) (*model.FinishUploadResponse, error) {
	status, err := changeJob(ctx, s, (*leader.Loop).FinishUpload, request)
	if err != nil {
		return nil, err
	}
	return &model.FinishUploadResponse{Status: status}, nil
}

func (s service) Watch(ctx context.Context, request *model.WatchRequest) (*model.WatchResponse, error) {
	var jobEnded, termEnded <-chan struct{}
	read := func(t *term, scheduler *sched.Scheduler) (*model.WatchResponse, error) {
		status, err := scheduler.Status(request.Job)
		t.loop.ExplainWaiting(status)
		if status.GetState() == model.State_STATE_RUNNING {
			if t.jobEnded[request.Job] == nil {
				t.jobEnded[request.Job] = make(chan struct{})
			}
			jobEnded = t.jobEnded[request.Job]
			termEnded = t.ctx.Done()
		}
		reply := &model.WatchResponse{Status: status}
		if request.WithRunning {
			scheduler.ListRunning(request, reply)
		}
		return reply, err
	}
	reply, err := query(ctx, s, read)
	if err != nil || jobEnded == nil || request.WaitMs <= 0 {
		return reply, err
	}
	select {
	case <-jobEnded:
	case <-time.After(min(time.Duration(request.WaitMs)*time.Millisecond, longestWatch)):
	case <-termEnded:
		return nil, errTermEnded()
	case <-ctx.Done():
		return nil, unavailable(ctx.Err())
	}
	return query(ctx, s, read)
}

func (s service) ListJobs(ctx context.Context, request *model.ListJobsRequest) (*model.ListJobsResponse, error) {
	return query(ctx, s, func(t *term, scheduler *sched.Scheduler) (*model.ListJobsResponse, error) {
		page := scheduler.Statuses(request.After)
		t.loop.ExplainWaiting(page...)
		return &model.ListJobsResponse{Jobs: page}, nil
	})
}

func (s service) ReadJob(ctx context.Context, request *model.ReadJobRequest) (*model.ReadJobResponse, error) {
	var asked *term
	reply, err := query(ctx, s, func(t *term, scheduler *sched.Scheduler) (*model.ReadJobResponse, error) {
		asked = t
		if request.ShuffleDir != "" {
			return &model.ReadJobResponse{ShuffleDirAddress: scheduler.AddressOf(request.ShuffleDir)}, nil
		}
		job, err := scheduler.Job(request.Job)
		if err != nil || !request.Winners {
			return &model.ReadJobResponse{Spec: job.GetSpec(), Revision: job.GetRevision()}, err
		}
		winners, err := scheduler.Winners(request.Job, model.TaskID{Stage: request.Stage, Task: request.FromTask})
		return &model.ReadJobResponse{Revision: job.Revision, Winners: winners}, err
	})
	// A deposed leader may name winners that have since been replaced, and the worker would build on their files.
	if err == nil && request.Winners {
		if err := asked.Confirm(ctx); err != nil {
			return nil, unavailable(err)
		}
	}
	return reply, err
}

// ListOutcomes reads the store, since the scheduler keeps neither failures nor the tasks of jobs that have ended.
func (s service) ListOutcomes(ctx context.Context, request *model.ListOutcomesRequest) (*model.ListOutcomesResponse, error) {
	from := model.TaskID{Stage: request.Stage, Task: request.FromTask}
	t, err := query(ctx, s, func(t *term, scheduler *sched.Scheduler) (*term, error) {
		job, err := scheduler.Job(request.Job)
		if err == nil && (!job.Spec.Has(from) || request.ToTask > job.Spec.Stages[from.Stage].Tasks) {
			err = errors.New("the job has no such task")
		}
		return t, err
	})
	if err != nil {
		return nil, err
	}
	page := &model.ListOutcomesResponse{NextTask: max(min(request.ToTask, from.Task+tasksPerPage), from.Task)}
	for _, table := range []model.Table{model.Done, model.Failures} {
		span := model.KeyRange{Table: table, Job: request.Job, From: from, To: model.TaskID{Stage: from.Stage, Task: page.NextTask}}
		err := t.Read(ctx, span, 0, func(e model.Entry) { page.Outcomes = append(page.Outcomes, e.Value.(*model.Outcome)) })
		if err != nil {
			return nil, unavailable(err)
		}
	}
	slices.SortFunc(page.Outcomes, func(a, b *model.Outcome) int {
		return cmp.Or(cmp.Compare(a.Claim.Task, b.Claim.Task), model.CompareAttempts(a.Claim.Attempt, b.Claim.Attempt))
	})
	return page, nil
}
