package storagetest

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A reuse is what an incremental trialJob takes from the job "old".
type reuse struct {
	// parts maps the job's parts to old's. One with the same number stays, and any other is staged again.
	parts map[int32]int32
	// files holds old's other files that stay.
	files []string
	// shuffled holds old's shuffle files that the job's index names too.
	shuffled []*model.Claim
}

// mapOf is an attempt that writes a shuffle file.
func mapOf(job string, task int32) *model.Claim {
	return &model.Claim{Job: job, Stage: 7, Task: task, Attempt: "1-70"}
}

// keptMaps returns the attempts whose shuffle files outlast the job.
func (j *trialJob) keptMaps() (claims []*model.Claim) {
	for task := range j.maps {
		claims = append(claims, mapOf(j.id, task))
	}
	return append(claims, j.reuse.shuffled...)
}

// keptNames returns all that the job leaves beside its result.
func (j *trialJob) keptNames() (names []string) {
	for _, claim := range j.keptMaps() {
		names = append(names, storage.KeptDirName+"/"+storage.KeptFileName(claim, ""))
	}
	if j.maps > 0 {
		names = append(names, storage.KeptDirName+"/"+storage.IndexName)
	}
	return names
}

func (p *actor) keepShuffleFile(claim *model.Claim) error {
	if err := p.attach(); err != nil {
		return err
	}
	sink, err := p.committer.KeptShuffle().Create(context.Background(), claim)
	if err != nil {
		return err
	}
	return Fill(sink, "shuffled")
}

// reusePart returns the entry for a part that is one of old's.
func (p *actor) reusePart(claim *model.Claim, from int32) (storage.ManifestEntry, error) {
	part := p.entryOf(claim, p.text(claim.Task))
	part.Stays = from == claim.Task
	if part.Stays {
		return part, nil
	}
	if err := p.attach(); err != nil {
		return part, err
	}
	was := storage.ListedFile{Name: storage.PartName(from), Size: part.Size, Digest: part.Digest}
	return part, p.committer.Restage(context.Background(), was, p.world.jobs["old"].stampOf(was.Name), part.StagedFile)
}

func (j *trialJob) stampOf(name string) uint64 {
	i := slices.IndexFunc(j.index.GetTasks(), func(task *model.KnownTask) bool { return task.Part == name })
	return j.index.Tasks[i].PartStamp
}

func stampOfFile(in storage.Published, name string, size int64) uint64 {
	stamp, _ := storage.StampOf(in, slices.Values([]storage.ListedFile{{Name: name, Size: size}}))
	return stamp
}

// writeIndex lists each published file as a task's part, with its stamp. A file that stays keeps the one that it had.
func (p *actor) writeIndex(manifest storage.Manifest) error {
	published, err := p.committer.Published(context.Background())
	if err != nil {
		return err
	}
	index := IndexOf(p.keptMaps()...)
	for file := range manifest.All() {
		task := &model.KnownTask{Part: file.Name, Result: &model.Result{Size: file.Size}}
		if file.Stays {
			task.PartStamp = p.world.jobs["old"].stampOf(file.Name)
		} else {
			task.PartStamp = stampOfFile(published, file.Name, file.Size)
		}
		index.Tasks = append(index.Tasks, task)
	}
	err = p.committer.WriteIndex(context.Background(), index)
	if err == nil {
		p.index = index
	}
	return err
}

// wantIndex demands that the next run could trust each file of the job's result without reading it.
func (w *world) wantIndex(job *trialJob) {
	output := w.Connect(func(string) {})
	index := testkit.Must(output.ReadIndex(context.Background()))
	if index.GetJob() != job.id {
		w.failf("the index is that of %q", index.GetJob())
	}
	published := testkit.Must(output.Published(context.Background()))
	for _, task := range index.Tasks {
		if task.Part != "" && stampOfFile(published, task.Part, task.Result.Size) != task.PartStamp {
			w.failf("%s no longer has the stamp that is in the index", task.Part)
		}
	}
}

// reuseLoser leaves a shuffle file, and stages again a part that a winner has too.
func reuseLoser(p *actor) error {
	if err := p.keepShuffleFile(&model.Claim{Job: p.id, Attempt: "1-98"}); err != nil {
		return err
	}
	part := p.entryOf(&model.Claim{Task: 9, Attempt: "1-99"}, fmt.Sprintln("old", 2))
	was := storage.ListedFile{Name: storage.PartName(2), Size: part.Size, Digest: part.Digest}
	return p.committer.Restage(context.Background(), was, 0, part.StagedFile)
}

// reusingJob follows an incremental job of four parts. Its first part stays, and two more shift up or down by one.
func reusingJob(w *world, up bool) *trialJob {
	old := &trialJob{id: "old", parts: 4, maps: 2}
	job := &trialJob{id: "first", parts: 3, maps: 1, overwrite: true}
	job.reuse = reuse{parts: map[int32]int32{0: 0, 1: 2, 2: 3}, shuffled: []*model.Claim{mapOf("old", 1)}}
	if up {
		old.parts, old.files = 3, [][]string{{"d/gone", "d/stays"}}
		job.parts, job.reuse.parts, job.reuse.files = 4, map[int32]int32{0: 0, 2: 1, 3: 2}, []string{"d/stays"}
	}
	w.prepare(old, wholeJob)
	return job
}

// WithReuse runs incremental jobs, which leave files in place, shift parts, keep shuffle files and write an index.
func WithReuse(t *testing.T, kinds []Kind) {
	t.Parallel()
	kinds = withLongStrides(kinds)
	staged := inTurn(takeOutput, stageWinners)
	committed := inTurn(staged, commitAs("2-9"))
	for name, c := range map[string]struct {
		up bool
		attempts
	}{
		"shift up":   {true, attempts{inTurn(staged, reuseLoser), commitAs("2-9"), inTurn(commitAs("2-10"), cleanUp)}},
		"shift down": {false, attempts{staged, commitAs("2-9"), inTurn(commitAs("2-10"), cleanUp)}},
		"loser":      {false, attempts{staged, reuseLoser, inTurn(commitAs("2-9"), cleanUp)}},
		"clean-up":   {false, attempts{committed, cleanUp, cleanUp}},
	} {
		t.Run(name, func(t *testing.T) {
			explore(t, kinds, true, func(w *world, stopFirst, stopSecond func(*process)) {
				succession(w, reusingJob(w, c.up), c.attempts, stopFirst, stopSecond)
			})
		})
	}
	// Each way round, the late job would either leave something that the next does not keep, or delete what it does.
	for _, maps := range []int32{0, 1} {
		t.Run(fmt.Sprint("second job, maps=", maps), func(t *testing.T) { explore(t, kinds, false, againstAJobThatKeeps(maps)) })
	}
}

func againstAJobThatKeeps(maps int32) scenario {
	return func(w *world, stopFirst, stopSecond func(*process)) {
		w.prepare(&trialJob{id: "old", parts: 1, maps: 1}, wholeJob)
		job := &trialJob{id: "first", parts: 1, maps: 1 - maps, overwrite: true}
		w.prepare(job, takeOutput)
		first := w.start(job, inTurn(stageWinners, commitAs("2-1"), cleanUp))
		stopFirst(first)
		rival := &trialJob{id: "second", parts: 1, maps: maps, overwrite: true, replaces: job.id}
		second := w.start(rival, wholeJob)
		stopSecond(second)
		mustSucceed(second)
		_ = first.finish()
		w.wantOnly(rival)
	}
}
