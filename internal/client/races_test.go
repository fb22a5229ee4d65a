package client

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/dircommit"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

// A cluster is a real coordinator with no workers, as a site and its link. A race is staged by running the other
// command inside one of this command's calls.
type cluster struct {
	Service
	Conn
	Deployment
	beforeSubmit, beforeRetry, afterWatch func()
}

func (c cluster) NewOwner(id string) *model.Owner               { return &model.Owner{Job: id, Cluster: "c"} }
func (c cluster) CheckOwner(*model.Owner) error                 { return nil }
func (c cluster) Create(string) (Conn, error)                   { return c, nil }
func (c cluster) Open(string) Conn                              { return c }
func (c cluster) List(context.Context) ([]*model.Status, error) { return nil, nil }
func (c cluster) Autonomous() bool                              { return true }
func (c cluster) Acquire(context.Context) (bool, error)         { return true, nil }
func (c cluster) Unattended() bool                              { return false }
func (c cluster) Run(context.Context) error                     { return nil }
func (c cluster) Release()                                      {}

func (c cluster) Call(ctx context.Context, call func(context.Context, Service) error) error {
	return call(ctx, c)
}

func hook(f func()) {
	if f != nil {
		f()
	}
}

func (c cluster) Submit(ctx context.Context, r *model.SubmitRequest) (*model.SubmitResponse, error) {
	hook(c.beforeSubmit)
	return c.Service.Submit(ctx, r)
}

func (c cluster) Retry(ctx context.Context, r *model.RetryRequest) (*model.RetryResponse, error) {
	hook(c.beforeRetry)
	return c.Service.Retry(ctx, r)
}

func (c cluster) Watch(ctx context.Context, r *model.WatchRequest) (*model.WatchResponse, error) {
	defer hook(c.afterWatch)
	return c.Service.Watch(ctx, r)
}

// patient hides the end of a term, which a write that times out brings about, so that no hook runs again for it.
type patient struct {
	Service
	t *testing.T
}

func (p patient) Submit(_ context.Context, r *model.SubmitRequest) (*model.SubmitResponse, error) {
	return testkit.Resend(p.t, p.Service.Submit, r)
}

func (p patient) Retry(_ context.Context, r *model.RetryRequest) (*model.RetryResponse, error) {
	return testkit.Resend(p.t, p.Service.Retry, r)
}

func (p patient) Watch(_ context.Context, r *model.WatchRequest) (*model.WatchResponse, error) {
	return testkit.Resend(p.t, p.Service.Watch, r)
}

// A race is the commands on one output.
type race struct {
	*testing.T
	service Service
	out     string
}

func (r race) client(hooks cluster) *Client {
	hooks.Service = r.service
	return New(hooks)
}

// plan gives jobs whose names begin alike the same input.
func (r race) plan(name string) *plan.Planned {
	input := storage.BlobOf(testkit.Must(proto.Marshal(&model.Plan{Files: []*model.File{{Path: name[:1]}}})))
	return &plan.Planned{Fingerprint: name, Blobs: []storage.Blob{input}, Spec: &model.Spec{
		Format: model.SpecFormat, Name: name, Plan: input.Digest, Splits: input.Digest, Output: r.out, Policy: &model.Policy{MaxAttempts: 1},
		Steps:  []*model.Step{{Mapper: name}},
		Stages: []*model.Stage{{Kind: model.Stage_KIND_MAP, Tasks: 1}, {Kind: model.Stage_KIND_COMMIT, Tasks: 1}},
	}}
}

func (r race) start(name string, hooks cluster) (*Handle, error) {
	return r.client(hooks).Start(r.Context(), r.plan(name), Options{})
}

// abandoned returns the id of a job whose client died between taking the output and Submit.
func (r race) abandoned(name string) string {
	id := newID(time.Now())
	testkit.Must(0, dircommit.New(r.out).Take(context.Background(), &model.Owner{Job: id, Cluster: "c", Fingerprint: name}, "", nil))
	return id
}

func (r race) cancelled() *Handle {
	job := testkit.Must(r.start("a", cluster{}))
	testkit.Must(job.Cancel(r.Context()))
	return job
}

func (r race) refused(want string) func(*Handle, error) {
	return func(_ *Handle, err error) {
		r.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			r.Fatalf("got error %v, want one with %q", err, want)
		}
	}
}

// ends checks the jobs of the output, and that the one which runs owns it.
func (r race) ends(want string) {
	r.Helper()
	var got []string
	for _, job := range testkit.Must(testkit.Resend(r, r.service.ListJobs, &model.ListJobsRequest{})).Jobs {
		if job.Output != r.out {
			continue
		}
		got = append(got, job.Name+" "+job.State.Label())
		if err := dircommit.New(r.out).Owned(context.Background(), job.Id); running(job) && err != nil {
			r.Error(err)
		}
	}
	slices.Sort(got) // The ids of one millisecond are in no order.
	if strings.Join(got, ", ") != want {
		r.Errorf("the jobs are %q, want %q", got, want)
	}
}

const taken = "a different job that is running"

var races = map[string]func(race){
	"a dead client's job is submitted by the same command": func(r race) {
		if id, job := r.abandoned("a"), testkit.Must(r.start("a", cluster{})); job.ID != id {
			r.Errorf("job %s, want %s", job.ID, id)
		}
		r.ends("a running")
	},
	"an id that has run tasks is not used again": func(r race) {
		id := r.abandoned("a")
		testkit.Must(0, os.WriteFile(filepath.Join(r.out, "_sheaf", id, "shuffle", "0.0.2-1"), nil, 0o600))
		if testkit.Must(r.start("a", cluster{})).ID == id {
			r.Error("the id was used again")
		}
		r.ends("a running")
	},
	"the same command overtakes a Submit": func(r race) {
		var second *Handle
		first := testkit.Must(r.start("a", cluster{beforeSubmit: func() { second = testkit.Must(r.start("a", cluster{})) }}))
		if first.ID != second.ID {
			r.Errorf("jobs %s and %s", first.ID, second.ID)
		}
		r.ends("a running")
	},
	"a different command waits for a Submit": func(r race) {
		submit := &model.SubmitRequest{Job: r.abandoned("a"), Spec: r.plan("a").Spec}
		r.refused(taken)(r.start("b", cluster{afterWatch: func() { testkit.Must(r.service.Submit(r.Context(), submit)) }}))
		r.ends("a running")
	},
	"a Submit that comes too late gives way": func(r race) {
		r.refused(taken)(r.start("a", cluster{beforeSubmit: func() { testkit.Must(r.start("b", cluster{})) }}))
		r.ends("a cancelled, b running")
	},
	"a take-over overtakes a retry": func(r race) {
		job := r.cancelled()
		late := r.client(cluster{beforeRetry: func() { testkit.Must(r.start("b", cluster{})) }})
		r.refused("cannot go on")(late.Retry(r.Context(), job.ID, Options{}))
		r.ends("a cancelled, b running")
	},
	"a retry overtakes a take-over": func(r race) {
		job := r.cancelled()
		retry := sync.OnceFunc(func() { testkit.Must(r.client(cluster{}).Retry(r.Context(), job.ID, Options{})) })
		r.refused(taken)(r.start("b", cluster{afterWatch: retry}))
		r.ends("a running")
	},
	"two commands resume at once": func(r race) {
		job := r.cancelled()
		testkit.Must(r.start("a", cluster{beforeRetry: func() { testkit.Must(r.start("a", cluster{})) }}))
		if revision := testkit.Must(job.Status(r.Context())).Revision; revision != 2 {
			r.Errorf("revision %d, want 2", revision)
		}
		r.ends("a running")
	},
	"two different fixes at once": func(r race) {
		r.cancelled()
		r.refused(taken)(r.start("a1", cluster{beforeRetry: func() { testkit.Must(r.start("a2", cluster{})) }}))
		r.ends("a2 running")
	},
	"the same fix twice at once": func(r race) {
		job := r.cancelled()
		testkit.Must(r.start("a1", cluster{beforeRetry: func() { testkit.Must(r.start("a1", cluster{})) }}))
		if revision := testkit.Must(job.Status(r.Context())).Revision; revision != 2 {
			r.Errorf("revision %d, want 2", revision)
		}
		r.ends("a1 running")
	},
	"a fix overtakes the old command": func(r race) {
		r.cancelled()
		r.refused(taken)(r.start("a", cluster{beforeRetry: func() { testkit.Must(r.start("a1", cluster{})) }}))
		r.ends("a1 running")
	},
	"a fixed job is no longer what its mark says": func(r race) {
		r.cancelled()
		testkit.Must(r.start("a1", cluster{}))
		r.refused(taken)(r.start("a", cluster{}))
		if how := testkit.Must(r.start("a1", cluster{})).Action; how != Attached {
			r.Errorf("How is %d", how)
		}
	},
	"a take-over overtakes a fix": func(r race) {
		r.cancelled()
		r.refused(taken)(r.start("a1", cluster{beforeRetry: func() { testkit.Must(r.start("b", cluster{})) }}))
		r.ends("a1 cancelled, b running")
	},
	"a command does not wait for another's fix": func(r race) {
		job := testkit.Must(r.start("a", cluster{}))
		testkit.Must(job.Cancel(r.Context()))
		testkit.Must(testkit.Must(r.start("a1", cluster{})).Cancel(r.Context()))
		_, err := job.Wait(r.Context(), func(*model.Status) {})
		r.refused("another command has gone on")(nil, err)
	},
	"a running job keeps an output that has another path here": func(r race) {
		testkit.Must(r.start("a", cluster{}))
		testkit.Must(0, os.Rename(r.out, r.out+"2"))
		r.out += "2"
		r.refused("knows it as")(r.start("b", cluster{}))
	},
}

func TestRacesOnACluster(t *testing.T) {
	ctx, stop := context.WithCancel(context.Background())
	member := testkit.Must(store.Open(ctx, store.Config{Dir: filepath.Join(t.TempDir(), "store"), Logger: hclog.NewNullLogger()}))
	coordinator := coord.New(coord.Config{Store: member})
	ended := make(chan error)
	go func() { ended <- coordinator.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		testkit.Must(0, <-ended)
		member.Close()
	})
	for name, run := range races {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(race{t, patient{coordinator.Service(), t}, filepath.Join(t.TempDir(), "out")})
		})
	}
}
