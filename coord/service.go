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
)

const (
	longestWatch = 30 * time.Second
	// tasksPerPage keeps a page of outcomes to a few megabytes, even with stderr.
	tasksPerPage = 500
)

type service struct{ *Coordinator }

// ask answers a question on the goroutine of the serving term. The answer's error is the caller's own fault.
func ask[T any](ctx context.Context, s service, question func(*term) (T, error)) (T, error) {
	return consult(ctx, s.term, func(*term) error { return nil }, question)
}

// change is ask after a write. The write's error ends the term.
func change[T any](ctx context.Context, s service, write func(*term) error, question func(*term) (T, error)) (T, error) {
	return consult(ctx, s.leading, write, question)
}

func consult[T any](ctx context.Context, await func(context.Context) (*term, error), write func(*term) error, question func(*term) (T, error)) (T, error) {
	var none, answer T
	t, err := await(ctx)
	if err != nil {
		return none, err
	}
	var refusal error
	err = t.do(ctx, func() error {
		err := write(t)
		if err == nil {
			answer, refusal = question(t)
		}
		return err
	})
	switch {
	case err != nil:
		return none, err
	case errors.Is(refusal, sched.ErrNoJob):
		return none, connect.NewError(connect.CodeNotFound, refusal)
	case errors.Is(refusal, sched.ErrRevised):
		return none, connect.NewError(connect.CodeAlreadyExists, refusal)
	case refusal != nil:
		return none, connect.NewError(connect.CodeFailedPrecondition, refusal)
	}
	return answer, nil
}

func (s service) Submit(ctx context.Context, request *model.SubmitRequest) (*model.SubmitResponse, error) {
	if err := model.CheckJob(request.Job, request.Spec); err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	var refusal error
	return change(ctx, s, func(t *term) error {
		changes := t.sched.Submit(request.Job, request.Spec, now())
		if len(changes) > 0 {
			refusal = t.admitNew(changes[0])
		}
		if refusal != nil {
			return nil //nolint:nilerr // a refusal is the call's answer, and an error would end the term
		}
		_, err := t.apply(changes)
		return err
	}, func(t *term) (*model.SubmitResponse, error) {
		status, err := t.sched.Status(request.Job)
		return &model.SubmitResponse{Status: status}, cmp.Or(refusal, err)
	})
}

func (s service) Cancel(ctx context.Context, request *model.CancelRequest) (*model.CancelResponse, error) {
	return change(ctx, s, func(t *term) error {
		_, err := t.apply(t.sched.Cancel(request.Job, now()))
		return err
	}, func(t *term) (*model.CancelResponse, error) {
		status, err := t.sched.Status(request.Job)
		return &model.CancelResponse{Status: status}, err
	})
}

func (s service) Retry(ctx context.Context, request *model.RetryRequest) (*model.RetryResponse, error) {
	if request.Next != nil {
		if err := model.CheckJob(request.Job, request.Next.Spec); err != nil {
			return nil, connect.NewError(connect.CodeInvalidArgument, err)
		}
	}
	var refusal error
	return change(ctx, s, func(t *term) error {
		var changes []model.Change
		changes, refusal = t.sched.Retry(request)
		if len(changes) == 0 {
			return nil
		}
		refusal = t.admit(changes[0])
		if refusal != nil {
			return nil //nolint:nilerr // a refusal is the call's answer, and an error would end the term
		}
		revision, err := t.apply(changes)
		if err != nil {
			return err
		}
		job, err := t.sched.Job(request.Job)
		if err != nil {
			return err
		}
		return t.LoadTasks(t.ctx, job, revision, t.sched.Observe)
	}, func(t *term) (*model.RetryResponse, error) {
		status, err := t.sched.Status(request.Job)
		return &model.RetryResponse{Status: status}, cmp.Or(refusal, err)
	})
}

func (s service) Watch(ctx context.Context, request *model.WatchRequest) (*model.WatchResponse, error) {
	var ending, termEnding <-chan struct{}
	look := func(t *term) (*model.WatchResponse, error) {
		status, err := t.sched.Status(request.Job)
		t.explain(status)
		if status.GetState() == model.State_STATE_RUNNING {
			if t.endings[request.Job] == nil {
				t.endings[request.Job] = make(chan struct{})
			}
			ending, termEnding = t.endings[request.Job], t.ctx.Done()
		}
		reply := &model.WatchResponse{Status: status}
		if request.WithRunning {
			reply.Running = t.sched.Running(request.Job)
		}
		return reply, err
	}
	reply, err := ask(ctx, s, look)
	if err != nil || ending == nil || request.WaitMs <= 0 {
		return reply, err
	}
	select {
	case <-ending:
	case <-time.After(min(time.Duration(request.WaitMs)*time.Millisecond, longestWatch)):
	case <-termEnding:
		return nil, errTermEnded()
	case <-ctx.Done():
		return nil, unavailable(ctx.Err())
	}
	return ask(ctx, s, look)
}

func (s service) ListJobs(ctx context.Context, request *model.ListJobsRequest) (*model.ListJobsResponse, error) {
	return ask(ctx, s, func(t *term) (*model.ListJobsResponse, error) {
		page := t.sched.Statuses(request.After)
		t.explain(page...)
		return &model.ListJobsResponse{Jobs: page}, nil
	})
}

func (s service) ReadJob(ctx context.Context, request *model.ReadJobRequest) (*model.ReadJobResponse, error) {
	var asked *term
	reply, err := ask(ctx, s, func(t *term) (*model.ReadJobResponse, error) {
		asked = t
		if request.ShuffleDir != "" {
			return &model.ReadJobResponse{ShuffleDirAddress: t.sched.AddressOf(request.ShuffleDir)}, nil
		}
		job, err := t.sched.Job(request.Job)
		if err != nil || !request.Winners {
			return &model.ReadJobResponse{Spec: job.GetSpec(), Revision: job.GetRevision()}, err
		}
		winners, err := t.sched.Winners(request.Job, model.TaskID{Stage: request.Stage, Task: request.FromTask})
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
	t, err := ask(ctx, s, func(t *term) (*term, error) {
		job, err := t.sched.Job(request.Job)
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
