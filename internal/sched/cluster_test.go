package sched_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/testing/memstore"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A cluster is a scheduler, its store, and workers that do nothing but sync until an event says otherwise.
type cluster struct {
	t       *testing.T
	store   memstore.Store
	fence   int64
	sched   *sched.Scheduler
	now     int64
	workers map[string]*fakeWorker
	specs   map[string]*model.Spec
	// claims holds every attempt that was ever stored, and unseen the workers whose leases have ended unknown to the leader.
	claims map[string]*model.Claim
	unseen []string
	out    strings.Builder
}

type fakeWorker struct {
	request *model.SyncRequest
	silent  bool
}

func newCluster(t *testing.T) *cluster {
	w := &cluster{
		t: t, now: int64(time.Hour), workers: map[string]*fakeWorker{}, specs: map[string]*model.Spec{},
		claims: map[string]*model.Claim{},
	}
	w.startLeader()
	return w
}

func (w *cluster) logf(format string, args ...any) { fmt.Fprintf(&w.out, format+"\n", args...) }

func (w *cluster) startLeader() {
	w.fence, w.unseen = w.store.Lead(), nil
	w.sched = sched.New(w.fence)
	w.store.Load(w.sched.Observe)
	for _, id := range slices.Sorted(maps.Keys(w.workers)) {
		w.sync(w.workers[id])
	}
}

func (w *cluster) play(events string) string {
	w.out.Reset()
	for line := range strings.Lines(events) {
		if words := strings.Fields(line); words[0] != "#" {
			w.event(words[0], words[1:])
		}
	}
	w.runUntilIdle()
	w.compareWithNewLeader()
	return w.out.String()
}

type options map[string]string

func (o options) number(name string, otherwise int32) int32 {
	if n, err := strconv.Atoi(o[name]); err == nil {
		return int32(n)
	}
	return otherwise
}

func (o options) resources(name string) *model.Resources {
	return testkit.Must(model.ParseResources(o[name]))
}

func (w *cluster) event(verb string, words []string) {
	var args []string
	opts := options{}
	for _, word := range words {
		if name, value, ok := strings.Cut(word, "="); ok {
			opts[name] = value
		} else {
			args = append(args, word)
		}
	}
	switch verb {
	case "join": // WORKER [name=NAME] [slots=N] [format=N] [serves=1] [offers=RESOURCES]
		p := &fakeWorker{request: &model.SyncRequest{Worker: &model.Worker{
			Id: args[0], Name: cmp.Or(opts["name"], args[0]), Slots: opts.number("slots", 1),
			Formats: []int32{opts.number("format", model.SpecFormat)}, Offers: opts.resources("offers"),
		}}}
		if opts["serves"] != "" {
			p.request.Worker.Location = &model.Location{ShuffleDir: args[0], Address: args[0]}
		}
		w.workers[args[0]] = p
		w.sync(p)
	case "submit": // JOB [sample=1] [maps=N] [reduces=N] [attempts=N] [backups=1] [format=N] [shuffle=1], and as for policyOf
		w.specs[args[0]] = specOf(opts)
		w.apply(w.sched.Submit(args[0], w.specs[args[0]], w.now))
	case "done", "fail": // ATTEMPT... [digest=N] [count=N] [files=N] [class=CLASS] [source=ATTEMPT] [others=ATTEMPT,...] [quick=1] [reused=1] [bytes=N] [peak=N] [unreachable=1]
		for _, attempt := range args {
			w.finish(verb, attempt, opts)
		}
	case "silence", "wake", "drain", "leave": // WORKER
		p := w.workers[args[0]]
		p.silent = verb == "silence"
		p.request.Draining, p.request.Leaving = verb == "drain", verb == "leave"
		w.sync(p)
	case "expire": // WORKER [unseen=1]
		w.workers[args[0]].silent = true
		w.unseen = append(w.unseen, w.store.Revoke(w.workers[args[0]].request.Worker.Lease)...)
		if opts["unseen"] == "" {
			w.reportEndedLeases()
		}
	case "progress": // ATTEMPT bytes=N [of=N]
		p := w.workers[w.claims[args[0]].Worker]
		i := slices.IndexFunc(p.request.Held, func(h *model.HeldAttempt) bool { return h.Attempt == args[0] })
		p.request.Held[i] = &model.HeldAttempt{Attempt: args[0], Progress: &model.Progress{
			BytesIn: int64(opts.number("bytes", 0)), BytesTotal: int64(opts.number("of", 0)),
		}}
		w.sync(p)
	case "poll": // Each held call runs out.
		w.runUntilIdle()
		for _, id := range slices.Sorted(maps.Keys(w.workers)) {
			if reply := w.sched.ReplyNow(id); reply != nil {
				w.takeReply(id, reply)
			}
		}
	case "new-leader":
		w.startLeader()
	case "after": // DURATION
		d, _ := time.ParseDuration(args[0])
		w.now += int64(d)
	case "uploaded": // JOB [revision=N]
		w.apply(w.sched.FinishUpload(args[0], opts.number("revision", 1)))
	case "cancel": // JOB
		w.apply(w.sched.Cancel(&model.CancelRequest{Job: args[0]}, w.now))
	case "retry": // JOB [revision=N] [policy=1, and as for policyOf] [code=NAME keep=N [mixed=STAGE], and as for submit]
		request := &model.RetryRequest{Job: args[0], Revision: opts.number("revision", 1)}
		if opts["policy"] != "" {
			request.Policy = policyOf(opts)
		}
		if opts["code"] != "" {
			request.Next = &model.NextRevision{Spec: specOf(opts), Keep: opts.number("keep", 0), MixedStages: strings.Fields(opts["mixed"])}
			request.Next.Spec.Name = opts["code"]
		}
		changes, err := w.sched.Retry(request, w.now)
		if err != nil {
			w.logf("%v", err)
		} else if len(changes) > 0 {
			w.apply(changes)
			w.store.LoadTasks(args[0], w.sched.Observe)
			w.specs[args[0]] = changes[0].Put[0].Value.(*model.Job).Spec
		}
	case "collect": // [short=1] [undone=N, the last batches]
		batches := w.sched.CollectGarbage(w.now, opts["short"] != "")
		for _, batch := range batches[:len(batches)-int(opts.number("undone", 0))] {
			w.apply(batch)
		}
	case "status": // JOB
		w.runUntilIdle()
		w.logStatus(args[0])
	case "dead":
		w.runUntilIdle()
		for _, dead := range w.sched.DeadWorkers(w.now) {
			w.logf("%s has been dead for %v", dead.Worker.Id, time.Duration(w.now-dead.DiedAt))
		}
	case "outcomes": // JOB
		w.runUntilIdle()
		w.logOutcomes(args[0])
	default:
		w.t.Fatalf("unknown event %q", verb)
	}
}

// policyOf also reads [needs=RESOURCES] [next-needs=RESOURCES], for the first two stages, and [priority=N] [limit=N] [upload=1].
func policyOf(opts options) *model.Policy {
	return &model.Policy{
		MaxAttempts: opts.number("attempts", 2), Backups: opts["backups"] != "", Upload: opts["upload"] != "",
		Priority: opts.number("priority", 0), MaxRunning: opts.number("limit", 0),
		StageNeeds: map[int32]*model.Resources{0: opts.resources("needs"), 1: opts.resources("next-needs")},
	}
}

func specOf(opts options) *model.Spec {
	spec := &model.Spec{
		Format: opts.number("format", model.SpecFormat), Policy: policyOf(opts), Shuffle: model.Shuffle(opts.number("shuffle", 0)),
	}
	add := func(name string, kind model.Stage_Kind, tasks int32) {
		stage := &model.Stage{Name: name, Kind: kind, Tasks: tasks}
		if len(spec.Stages) > 0 && kind != model.Stage_KIND_CLEANUP {
			stage.Reads = []int32{int32(len(spec.Stages) - 1)}
		}
		if tasks > 0 {
			spec.Stages = append(spec.Stages, stage)
		}
	}
	add("sample", model.Stage_KIND_SAMPLE, opts.number("sample", 0))
	add("map", model.Stage_KIND_MAP, opts.number("maps", 1))
	add("reduce", model.Stage_KIND_REDUCE, opts.number("reduces", 1))
	add("commit", model.Stage_KIND_COMMIT, 1)
	add("cleanup", model.Stage_KIND_CLEANUP, 1)
	return spec
}

func (w *cluster) finish(verb, attempt string, opts options) {
	c := w.claims[attempt]
	if c == nil {
		w.t.Fatalf("no attempt %s", attempt)
	}
	o := &model.Outcome{Claim: c, StartedAt: c.ClaimedAt, EndedAt: w.now + int64(time.Second)}
	if opts["quick"] != "" {
		o.EndedAt = o.StartedAt + int64(5*time.Millisecond)
	}
	if verb == "done" {
		o.Result = &model.Result{Digest: uint64(opts.number("digest", 0)), Stats: &model.Stats{BytesIn: int64(opts.number("bytes", 0))}}
		o.Result.Stats.PeakMemory = int64(opts.number("peak", 0))
		if opts["reused"] != "" {
			o.Result.Origin = &model.Origin{}
		}
		if n := opts.number("files", 0); n != 0 {
			o.Result.Files = &model.StagedFiles{Count: int64(n)}
		}
		if n := opts.number("count", 0); n != 0 {
			o.Result.Counters = map[string]int64{"g.n": int64(n)}
		}
	} else {
		class := model.Problem_Class_value["CLASS_"+cmp.Or(opts["class"], "FAILED")]
		o.Problem = &model.Problem{Class: model.Problem_Class(class), Message: "oops", LostSource: w.claims[opts["source"]]}
		o.Problem.PeakMemory = int64(opts.number("peak", 0))
		o.Problem.Unreachable = opts["unreachable"] != ""
		for other := range strings.FieldsFuncSeq(opts["others"], func(r rune) bool { return r == ',' }) {
			o.Problem.OtherLostSources = append(o.Problem.OtherLostSources, w.claims[other])
		}
	}
	p := w.workers[c.Worker]
	p.request.Held = slices.DeleteFunc(p.request.Held, func(h *model.HeldAttempt) bool { return h.Attempt == attempt })
	p.request.Finished = append(p.request.Finished, o)
	p.silent = false
	w.sync(p)
}

func (w *cluster) sync(p *fakeWorker) {
	if p.silent {
		w.sched.ReplyNow(p.request.Worker.Id) // Its last call runs out.
		return
	}
	r := p.request
	p.request = &model.SyncRequest{
		Worker: r.Worker, Sequence: r.Sequence + 1, Held: slices.Clone(r.Held), Finished: slices.Clone(r.Finished),
		Draining: r.Draining, Leaving: r.Leaving, ObeyedFence: r.ObeyedFence, ObeyedSequence: r.ObeyedSequence,
	}
	var lease int64
	if r.Worker.Lease == 0 {
		lease = w.store.Grant()
	}
	if expired, _ := w.sched.Sync(p.request, lease); expired != nil {
		w.takeReply(r.Worker.Id, expired)
	}
}

func (w *cluster) takeReply(id string, reply *model.SyncResponse) {
	p := w.workers[id]
	if p.silent {
		return
	}
	p.silent = reply.Expired || p.request.Leaving
	if reply.Expired {
		w.logf("tell %s that its lease has ended", id)
	}
	self := p.request.Worker
	p.request.Worker = proto.CloneOf(self)
	p.request.Worker.Lease = reply.Lease
	p.request.ObeyedFence, p.request.ObeyedSequence = reply.Fence, reply.Sequence
	for _, held := range p.request.Held {
		if !slices.ContainsFunc(reply.Claims, func(c *model.Claim) bool { return c.Attempt == held.Attempt }) {
			w.logf("%s kills %s", id, held.Attempt)
		}
	}
	p.request.Held, p.request.Finished = nil, nil
	for i, c := range reply.Claims {
		if reply.Recall && i >= int(self.Slots) {
			handedBack := &model.Outcome{Claim: c, Problem: model.Problemf(model.Problem_CLASS_ABANDONED, "handed back")}
			p.request.Finished = append(p.request.Finished, handedBack)
		} else {
			p.request.Held = append(p.request.Held, &model.HeldAttempt{Attempt: c.Attempt})
		}
	}
	w.sync(p)
}

func (w *cluster) reportEndedLeases() {
	for _, id := range w.unseen {
		w.sched.LeaseEnded(id, w.now)
	}
	w.unseen = nil
}

func (w *cluster) runUntilIdle() {
	for busy, rounds := true, 0; busy; rounds++ {
		if rounds == 10_000 {
			w.t.Fatal("the scheduler never runs out of things to do")
		}
		changes := w.sched.NextBatch(w.now)
		w.apply(changes)
		replies, _ := w.sched.TakeUpdates()
		for _, reply := range replies {
			w.takeReply(reply.Worker, reply.SyncResponse)
		}
		busy = len(changes)+len(replies) > 0
	}
}

func (w *cluster) apply(changes []model.Change) {
	if len(changes) == 0 {
		return
	}
	applied, revision, err := w.store.Apply(w.fence, changes)
	if err != nil {
		w.t.Fatal(err)
	}
	w.sched.Stored(changes, applied, revision)
	for i, change := range changes {
		line := memstore.Describe(change, func(job string) *model.Spec { return w.specs[job] })
		if i > 0 {
			line = "+ " + line
		}
		if !applied[i] {
			line += " (refused)"
		}
		w.logf("%s", line)
		for _, record := range change.Put {
			if c, ok := record.Value.(*model.Claim); ok {
				w.claims[c.Attempt] = c
			}
		}
	}
	if slices.Contains(applied, false) {
		w.reportEndedLeases()
	}
}

func (w *cluster) logStatus(job string) {
	status, err := w.sched.Status(job)
	if err != nil {
		w.logf("%v", err)
		return
	}
	line := fmt.Sprintf("%s %s:", job, status.State.Label())
	for _, st := range status.Stages {
		if st.Attempts > 0 {
			line += fmt.Sprintf(" %s done=%d/%d running=%d attempts=%d;", st.Name, st.Done, st.Tasks, st.Running, st.Attempts)
		}
		if st.Stats.PeakMemory > 0 {
			line += fmt.Sprintf(" peak=%d;", st.Stats.PeakMemory)
		}
	}
	if n, ok := status.Counters["g.n"]; ok {
		line += fmt.Sprintf(" count=%d", n)
	}
	if status.Files != nil {
		line += fmt.Sprintf(" files=%d", status.Files.Count)
	}
	if len(status.MixedStages) > 0 {
		line += fmt.Sprintf(" mixed=%v", status.MixedStages)
	}
	if status.Cause != nil {
		line += fmt.Sprintf(" cause=%s times=%d", status.Cause.Claim.Attempt, status.CauseCount)
	}
	w.logf("%s", strings.TrimSpace(line+" "+status.Waiting))
}

func (w *cluster) logOutcomes(job string) {
	for _, e := range slices.Concat(w.store.List(model.Done, job), w.store.List(model.Failures, job)) {
		o := e.Value.(*model.Outcome)
		line := fmt.Sprintf("%s took %v", o.Claim.Attempt, time.Duration(o.EndedAt-o.StartedAt))
		if o.Problem != nil {
			line += ": " + o.Problem.Message
		}
		if o.Loss != nil {
			line += fmt.Sprintf(", lost %v ago: %v", time.Duration(w.now-o.Loss.At), o.Loss.Cause)
		}
		w.logf("%s", line)
	}
}

// compareWithNewLeader demands that a new leader would see each job as this one does.
func (w *cluster) compareWithNewLeader() {
	if len(w.unseen) > 0 {
		return
	}
	loaded := sched.New(0)
	w.store.Load(loaded.Observe)
	diff := gocmp.Diff(loaded.Statuses(""), w.sched.Statuses(""), protocmp.Transform(),
		protocmp.IgnoreFields(&model.Status{}, "waiting", "unfit_workers"),
		protocmp.IgnoreFields(&model.StageStatus{}, "started_at", "ended_at", "fraction"),
		protocmp.IgnoreFields(&model.Stats{}, "bytes_in"))
	if diff != "" {
		w.t.Errorf("the leader's memory differs from the store (-loaded +in memory):\n%s", diff)
	}
}
