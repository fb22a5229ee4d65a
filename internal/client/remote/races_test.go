package remote

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/dircommit"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

// hooks wraps a real coordinator with no workers. A race is staged by running the other command inside one of this
// command's calls.
type hooks struct {
	client.Service
	beforeSubmit, beforeRetry, afterWatch func()
}

func hook(f func()) {
	if f != nil {
		f()
	}
}

func (c hooks) Submit(ctx context.Context, r *model.SubmitRequest) (*model.SubmitResponse, error) {
	hook(c.beforeSubmit)
	return c.Service.Submit(ctx, r)
}

func (c hooks) Retry(ctx context.Context, r *model.RetryRequest) (*model.RetryResponse, error) {
	hook(c.beforeRetry)
	return c.Service.Retry(ctx, r)
}

func (c hooks) Watch(ctx context.Context, r *model.WatchRequest) (*model.WatchResponse, error) {
	defer hook(c.afterWatch)
	return c.Service.Watch(ctx, r)
}

// resending hides a change of term, which a slow write can cause, so that no hook runs twice for one call.
type resending struct {
	client.Service
	t *testing.T
}

func (p resending) Submit(_ context.Context, r *model.SubmitRequest) (*model.SubmitResponse, error) {
	return testkit.Resend(p.t, p.Service.Submit, r)
}

func (p resending) Retry(_ context.Context, r *model.RetryRequest) (*model.RetryResponse, error) {
	return testkit.Resend(p.t, p.Service.Retry, r)
}

func (p resending) Watch(_ context.Context, r *model.WatchRequest) (*model.WatchResponse, error) {
	return testkit.Resend(p.t, p.Service.Watch, r)
}

// A race is the commands on one output.
type race struct {
	*testing.T
	service client.Service
	out     string
}

func (r race) client(h hooks) *client.Client {
	h.Service = r.service
	return client.New(&Cluster{file: &clusterfile.File{Cluster: "c"}, conn: conn{service: h}})
}

func (r race) plan(name string) *plan.Planned {
	input := testkit.Must(proto.Marshal(&model.Plan{Files: []*model.File{{Path: "in"}}}))
	blob := storage.BlobOf(input)
	planned := testkit.Must(plan.Replan(&model.Spec{
		Format: model.SpecFormat, Name: name, Plan: blob.Digest, Output: r.out, Policy: &model.Policy{MaxAttempts: 1},
		Steps:  []*model.Step{{Mapper: name}},
		Stages: []*model.Stage{{Kind: model.Stage_KIND_MAP, Tasks: 1}, {Kind: model.Stage_KIND_COMMIT, Tasks: 1}},
	}, func(string) ([]byte, error) { return input, nil }))
	planned.Fingerprint, planned.Blobs = name, []storage.Blob{blob}
	return planned
}

// start runs "fresh" with --fresh, so that it replaces a stopped job where any other would revise it.
func (r race) start(name string, h hooks) (*client.Handle, error) {
	return r.client(h).Start(r.Context(), r.plan(name), client.Options{Rerun: plan.Rerun{Fresh: name == "fresh"}})
}

var lastID atomic.Int32

// abandoned returns the id of a job whose client died between taking the output and Submit.
func (r race) abandoned(name string) string {
	id := fmt.Sprintf("%09d-000000", lastID.Add(1))
	testkit.Must(0, dircommit.New(r.out).Take(context.Background(), &model.Owner{Job: id, Cluster: "c", Fingerprint: name}, "", nil))
	return id
}

func (r race) cancelled() *client.Handle {
	job := testkit.Must(r.start("a", hooks{}))
	testkit.Must(job.Cancel(r.Context()))
	return job
}

func (r race) refused(want string) func(*client.Handle, error) {
	return func(_ *client.Handle, err error) {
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
		if err := dircommit.New(r.out).Owned(context.Background(), job.Id); job.State == model.State_STATE_RUNNING && err != nil {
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
		if id, job := r.abandoned("a"), testkit.Must(r.start("a", hooks{})); job.ID != id {
			r.Errorf("job %s, want %s", job.ID, id)
		}
		r.ends("a running")
	},
	"an id that has run tasks is not used again": func(r race) {
		id := r.abandoned("a")
		testkit.Must(0, os.WriteFile(filepath.Join(r.out, "_sheaf", id, "shuffle", "0.0.2-1"), nil, 0o600))
		if testkit.Must(r.start("a", hooks{})).ID == id {
			r.Error("the id was used again")
		}
		r.ends("a running")
	},
	"the same command overtakes a Submit": func(r race) {
		var second *client.Handle
		first := testkit.Must(r.start("a", hooks{beforeSubmit: func() { second = testkit.Must(r.start("a", hooks{})) }}))
		if first.ID != second.ID {
			r.Errorf("jobs %s and %s", first.ID, second.ID)
		}
		r.ends("a running")
	},
	"a different command waits for a Submit": func(r race) {
		submit := &model.SubmitRequest{Job: r.abandoned("a"), Spec: r.plan("a").Spec}
		r.refused(taken)(r.start("b", hooks{afterWatch: func() { testkit.Must(r.service.Submit(r.Context(), submit)) }}))
		r.ends("a running")
	},
	"a Submit that comes too late gives way": func(r race) {
		r.refused(taken)(r.start("a", hooks{beforeSubmit: func() { testkit.Must(r.start("b", hooks{})) }}))
		r.ends("a cancelled, b running")
	},
	"a take-over overtakes a retry": func(r race) {
		job := r.cancelled()
		late := r.client(hooks{beforeRetry: func() { testkit.Must(r.start("fresh", hooks{})) }})
		r.refused("cannot go on")(late.Retry(r.Context(), job.ID, client.Options{}))
		r.ends("a cancelled, fresh running")
	},
	"a retry overtakes a take-over": func(r race) {
		job := r.cancelled()
		retry := sync.OnceFunc(func() { testkit.Must(r.client(hooks{}).Retry(r.Context(), job.ID, client.Options{})) })
		r.refused("which is running")(r.start("fresh", hooks{afterWatch: retry}))
		r.ends("a running")
	},
	"two commands resume at once": func(r race) {
		job := r.cancelled()
		testkit.Must(r.start("a", hooks{beforeRetry: func() { testkit.Must(r.start("a", hooks{})) }}))
		if revision := testkit.Must(job.Status(r.Context())).Revision; revision != 2 {
			r.Errorf("revision %d, want 2", revision)
		}
		r.ends("a running")
	},
	"two different fixes at once": func(r race) {
		r.cancelled()
		r.refused(taken)(r.start("a1", hooks{beforeRetry: func() { testkit.Must(r.start("a2", hooks{})) }}))
		r.ends("a2 running")
	},
	"the same fix twice at once": func(r race) {
		job := r.cancelled()
		testkit.Must(r.start("a1", hooks{beforeRetry: func() { testkit.Must(r.start("a1", hooks{})) }}))
		if revision := testkit.Must(job.Status(r.Context())).Revision; revision != 2 {
			r.Errorf("revision %d, want 2", revision)
		}
		r.ends("a1 running")
	},
	"a fix overtakes the old command": func(r race) {
		r.cancelled()
		r.refused(taken)(r.start("a", hooks{beforeRetry: func() { testkit.Must(r.start("a1", hooks{})) }}))
		r.ends("a1 running")
	},
	"a fixed job is no longer what its owner record says": func(r race) {
		r.cancelled()
		testkit.Must(r.start("a1", hooks{}))
		r.refused(taken)(r.start("a", hooks{}))
		if action := testkit.Must(r.start("a1", hooks{})).Action; action != client.Attached {
			r.Errorf("Action is %d", action)
		}
	},
	"a take-over overtakes a fix": func(r race) {
		r.cancelled()
		r.refused(taken)(r.start("a1", hooks{beforeRetry: func() { testkit.Must(r.start("fresh", hooks{})) }}))
		r.ends("a1 cancelled, fresh running")
	},
	"a command does not wait for another's fix": func(r race) {
		job := testkit.Must(r.start("a", hooks{}))
		testkit.Must(job.Cancel(r.Context()))
		testkit.Must(testkit.Must(r.start("a1", hooks{})).Cancel(r.Context()))
		_, err := job.Wait(r.Context(), func(*model.Status) {})
		r.refused("another command has gone on")(nil, err)
	},
	"a running job keeps an output that has another path here": func(r race) {
		testkit.Must(r.start("a", hooks{}))
		testkit.Must(0, os.Rename(r.out, r.out+"2"))
		r.out += "2"
		r.refused("knows it as")(r.start("b", hooks{}))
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
			run(race{t, resending{coordinator.Service(), t}, filepath.Join(t.TempDir(), "out")})
		})
	}
}
