package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"
	"github.com/zeebo/xxh3"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/dircommit"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// The test binary is also the workers' child.
func TestMain(m *testing.M) {
	if child.Launched() {
		child.Serve(scriptedProgram{})
	}
	goleak.VerifyTestMain(m)
}

// A scriptedProgram sorts words. Before it writes, it runs the step's mapper as a shell script.
type scriptedProgram struct{}

func (scriptedProgram) Describe(*model.Step) (*model.Description, error) {
	return nil, errors.ErrUnsupported
}

func (scriptedProgram) Run(_ context.Context, task *model.Task, host child.Host) (*model.Result, error) {
	config := shuffle.Config{Partitions: 1, Memory: 16 << 20, Scratch: task.Scratch}
	words, err := readWords(task, host, config)
	if err != nil {
		return nil, err
	}
	out, err := host.Create(false)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	if script := task.Spec.Steps[0].Mapper; script != "" {
		host.Report(&model.Progress{Status: "scripting"})
		cmd := exec.Command("sh", "-c", script)
		cmd.Stderr = os.Stderr
		if err := cmd.Run(); err != nil {
			return nil, fmt.Errorf("%s: %w", script, err)
		}
	}
	if task.Spec.Stages[task.Claim.Stage].WritesParts {
		n, err := io.WriteString(out, strings.Join(words, " "))
		return &model.Result{Size: int64(n), Digest: xxh3.HashString(strings.Join(words, " "))}, err
	}
	sorter := shuffle.NewSorter(config)
	defer sorter.Close()
	for _, word := range words {
		sorter.Add([]byte(word), nil)
	}
	summary, err := sorter.Finish(out)
	return &model.Result{Size: summary.Size, Digest: summary.Digest, Stats: &model.Stats{}}, err
}

func readWords(task *model.Task, host child.Host, config shuffle.Config) (words []string, err error) {
	for _, piece := range task.Pieces {
		in, _, err := host.Open(&model.Open{What: model.Open_WHAT_FILE, Index: piece.File, Offset: piece.Offset})
		if err != nil {
			return nil, err
		}
		text, err := io.ReadAll(in)
		if err = errors.Join(err, in.Close()); err != nil {
			return nil, err
		}
		words = append(words, strings.Fields(string(text))...)
	}
	if task.Segments == 0 {
		return words, nil
	}
	sorted, err := shuffle.Merge(config, int(task.Segments), func(i int) (io.ReadCloser, int64, error) {
		return host.Open(&model.Open{What: model.Open_WHAT_SEGMENT, Index: int32(i)})
	})
	if err == nil {
		defer sorted.Close()
		for sorted.Next() {
			words = append(words, string(sorted.Key()))
		}
		err = sorted.Err()
	}
	if segment, ok := errors.AsType[*shuffle.SegmentError](err); ok {
		return nil, child.Corrupt(int32(segment.Index), err)
	}
	return words, err
}

// The stages of every test job.
const (
	mapStage = iota
	reduceStage
	commitStage
	cleanUpStage
)

type testJob struct {
	id       string
	spec     *model.Spec
	plan     *model.Plan
	blobs    []storage.Blob
	inputs   int64
	revision int32
}

// newJob has one map task for each text.
func newJob(t testing.TB, script string, texts ...string) *testJob {
	dir := t.TempDir()
	j := &testJob{id: "job" + filepath.Base(dir), revision: 1, plan: &model.Plan{}, spec: &model.Spec{
		Format: model.SpecFormat, Name: "test", Output: filepath.Join(dir, "out"),
		Steps: []*model.Step{{Mapper: script, Reducers: 1}}, Policy: &model.Policy{MaxAttempts: 3},
		Stages: []*model.Stage{
			{Name: "map", Kind: model.Stage_KIND_MAP, Tasks: int32(len(texts))},
			{Name: "reduce", Kind: model.Stage_KIND_REDUCE, Tasks: 1, Reads: []int32{mapStage}, WritesParts: true},
			{Name: "commit", Kind: model.Stage_KIND_COMMIT, Tasks: 1, Reads: []int32{reduceStage}},
			{Name: "cleanup", Kind: model.Stage_KIND_CLEANUP, Tasks: 1},
		},
	}}
	for i, text := range texts {
		split := &model.Split{}
		j.plan.Splits = append(j.plan.Splits, split)
		if text == "" {
			continue
		}
		path := filepath.Join(dir, fmt.Sprint("in", i))
		testkit.Check(t, os.WriteFile(path, []byte(text), 0o600))
		info, err := os.Stat(path)
		testkit.Check(t, err)
		split.Pieces = []*model.Piece{{File: int32(len(j.plan.Files)), Length: info.Size()}}
		j.plan.Files = append(j.plan.Files, &model.File{Path: path, Size: info.Size(), ModifiedAt: info.ModTime().UnixNano()})
	}
	j.spec.Plan = j.message(t, j.plan)
	return j
}

func (j *testJob) blob(data []byte) string {
	blob := storage.BlobOf(data)
	j.blobs = append(j.blobs, blob)
	return blob.Digest
}

func (j *testJob) message(t testing.TB, m proto.Message) string {
	data, err := proto.Marshal(m)
	testkit.Check(t, err)
	return j.blob(data)
}

func (j *testJob) ship(t testing.TB, name, text string) *testJob {
	file := &model.Shipped{Name: name, Digest: j.blob([]byte(text)), Executable: strings.HasPrefix(text, "#!")}
	j.spec.Stages[mapStage].Bundle = j.message(t, &model.Bundle{Files: []*model.Shipped{file}})
	return j
}

func (j *testJob) stage(t testing.TB) {
	testkit.Check(t, dircommit.New(j.spec.Output).Take(context.Background(), &model.Owner{Format: model.SpecFormat, Job: j.id}, "", j.blobs))
}

// fileOf returns the path of an attempt's shuffle file, or "" if there is none.
func (j *testJob) fileOf(claim *model.Claim) string {
	file, err := testkit.Must(dircommit.New(j.spec.Output).ForJob(context.Background(), j.id)).Shuffle().Open(context.Background(), claim)
	if err != nil {
		return ""
	}
	defer file.Close()
	return file.Name()
}

// A leader is a coordinator that assigns what its test tells it to.
type leader struct {
	modelconnect.CoordinatorServiceClient
	t testing.TB

	mu sync.Mutex
	// changed is closed, and replaced, at each change.
	changed  chan struct{}
	jobs     map[string]*testJob
	claims   []*model.Claim
	serial   int64
	outcomes map[string]*model.Outcome
	winners  map[winnerKey]*model.Outcome
	last     *model.SyncRequest
	expired  string
	down     bool
	// These go into every reply.
	needed, stderrWanted []string
	losers               []*model.Claim
	// refusal, if set, is the code with which calls fail while it is down.
	refusal connect.Code
	// refused and reads count calls.
	refused, reads int
}

type winnerKey struct {
	job         string
	stage, task int32
}

func newLeader(t testing.TB) *leader {
	return &leader{
		t: t, changed: make(chan struct{}), jobs: map[string]*testJob{},
		outcomes: map[string]*model.Outcome{}, winners: map[winnerKey]*model.Outcome{},
	}
}

func (l *leader) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *leader) await(what string, holds func() bool) {
	l.t.Helper()
	testkit.Await(l.t, what, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return holds()
	})
}

func (l *leader) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	l.change(func() {
		if l.down || request.Sequence < l.last.GetSequence() {
			return
		}
		l.last = request
		for _, o := range request.Finished {
			if i := slices.Index(l.claims, o.Claim); i >= 0 {
				l.claims = slices.Delete(l.claims, i, i+1)
				l.outcomes[o.Claim.Attempt] = o
				if o.Problem == nil {
					l.winners[winnerKey{o.Claim.Job, o.Claim.Stage, o.Claim.Task}] = o
				}
			}
		}
	})
	for held := time.After(time.Second); ; {
		reply, changed, err := l.reply(request)
		if changed == nil {
			return reply, err
		}
		select {
		case <-changed:
		case <-held:
			return reply, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// reply also returns a channel to wait on, if it tells the worker nothing new.
func (l *leader) reply(request *model.SyncRequest) (*model.SyncResponse, chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		l.refused++
		return nil, nil, connect.NewError(cmp.Or(l.refusal, connect.CodeUnavailable), errors.New("no leader"))
	}
	if request != l.last {
		return nil, nil, connect.NewError(connect.CodeAborted, errors.New("replaced"))
	}
	reply := &model.SyncResponse{
		Fence: 1, Sequence: request.Sequence, Lease: 1, Expired: request.Worker.Id == l.expired,
		NeededJobs: l.needed, Losers: l.losers, StderrWanted: l.stderrWanted,
		Claims:     slices.Clone(l.claims[:min(len(l.claims), 32)]),
		ForgetJobs: slices.DeleteFunc(slices.Clone(request.Jobs), func(id string) bool { return l.jobs[id] != nil }),
	}
	same := slices.EqualFunc(reply.Claims, request.Held, func(c *model.Claim, h *model.HeldAttempt) bool { return c.Attempt == h.Attempt })
	if same && len(request.Finished)+len(reply.ForgetJobs) == 0 && !reply.Expired && !request.Leaving {
		return reply, l.changed, nil
	}
	return reply, nil, nil
}

// ReadJob gives winners two at a time.
func (l *leader) ReadJob(_ context.Context, request *model.ReadJobRequest) (*model.ReadJobResponse, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reads++
	j := l.jobs[request.Job]
	switch {
	case j == nil:
		return nil, connect.NewError(connect.CodeNotFound, errors.New("no such job"))
	case j.spec == nil || l.down:
		return nil, connect.NewError(connect.CodeUnavailable, errors.New("loading"))
	case !request.Winners:
		return &model.ReadJobResponse{Spec: j.spec, Revision: j.revision}, nil
	}
	page := &model.ReadJobResponse{}
	for key := (winnerKey{j.id, request.Stage, request.FromTask}); len(page.Winners) < 2 && l.winners[key] != nil; key.task++ {
		page.Winners = append(page.Winners, l.winners[key])
	}
	return page, nil
}

func (l *leader) accept(j *testJob) *testJob {
	j.stage(l.t)
	l.change(func() { l.jobs[j.id] = j })
	return j
}

func (l *leader) assign(j *testJob, stage, task int32) (claim *model.Claim) {
	l.change(func() {
		l.serial++
		claim = &model.Claim{
			Job: j.id, Stage: stage, Task: task, Attempt: model.AttemptName(1, l.serial), Revision: j.revision, InputsVersion: j.inputs,
		}
		l.claims = append(l.claims, claim)
	})
	return claim
}

const success = model.Problem_CLASS_UNSPECIFIED

// ends waits for a claim's outcome, and checks its class and a part of its message.
func (l *leader) ends(claim *model.Claim, class model.Problem_Class, message string) (o *model.Outcome) {
	l.t.Helper()
	l.await(claim.Attempt+" is reported", func() bool { o = l.outcomes[claim.Attempt]; return o != nil })
	if o.Problem.GetClass() != class || !strings.Contains(o.Problem.GetMessage(), message) {
		l.t.Fatalf("got %v, want %v and %q", o, class, message)
	}
	return o
}

// runStage assigns all of a stage's tasks at once, and waits for them to succeed.
func (l *leader) runStage(j *testJob, stage int32) (outcomes []*model.Outcome) {
	l.t.Helper()
	var claims []*model.Claim
	for task := range j.spec.Stages[stage].Tasks {
		claims = append(claims, l.assign(j, stage, task))
	}
	for _, claim := range claims {
		outcomes = append(outcomes, l.ends(claim, success, ""))
	}
	return outcomes
}

type testWorker struct {
	*Worker
	stop context.CancelFunc
	done chan struct{}
	// log may be read once done is closed.
	log bytes.Buffer
}

func startWorker(t testing.TB, coordinator modelconnect.CoordinatorServiceClient, slots int, scratch string, edits ...func(*Config)) *testWorker {
	self, err := os.Executable()
	testkit.Check(t, err)
	w := &testWorker{done: make(chan struct{})}
	config := Config{
		Coordinator: coordinator, Name: "tester", Slots: slots, Scratch: scratch, Self: self,
		Logger: hclog.New(&hclog.LoggerOptions{Output: &w.log}),
	}
	for _, edit := range edits {
		edit(&config)
	}
	w.Worker, err = New(config)
	testkit.Check(t, err)
	var ctx context.Context
	ctx, w.stop = context.WithCancel(context.Background())
	go func() {
		defer close(w.done)
		if err := w.Run(ctx); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(w.close)
	return w
}

func (w *testWorker) close() {
	w.stop()
	<-w.done
}

// inScratch lists the paths in the worker's own directory that match.
func (w *testWorker) inScratch(pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(w.config.Scratch, "*", pattern))
	return paths
}

func setUp(t testing.TB, slots int) (*leader, *testWorker) {
	l := newLeader(t)
	return l, startWorker(t, l, slots, t.TempDir())
}
