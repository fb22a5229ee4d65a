package sched_test

import (
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestUnneededFilesAreNamedAFewAtATimeUntilTheyAreDeleted(t *testing.T) {
	const files = 1000
	w := newCluster(t)
	w.specs["j"] = &model.Spec{Format: model.SpecFormat, Stages: model.LayOut([]*model.Step{{Reducers: 1}, {Reducers: 1}}, files, 1)}
	w.apply(w.sched.Submit("j", w.specs["j"], w.now))
	w.play("join w")
	for stage := range int32(3) {
		w.finishAll(stage, func(o *model.Outcome) { o.Result.Size = 1 })
	}
	w.play("cancel j\nretry j")

	p := w.workers["w"]
	ask := func(deleted ...string) *model.SyncResponse {
		p.request = &model.SyncRequest{Worker: p.request.Worker, Sequence: p.request.Sequence + 1, Jobs: []string{"j"}, Deleted: deleted}
		w.sched.Sync(p.request, 0)
		return w.sched.ReplyNow("w")
	}
	named := map[int32]bool{}
	for reply := ask(); len(reply.Unneeded) > 0; {
		again := ask()
		if !slices.EqualFunc(reply.Unneeded, again.Unneeded, func(a, b *model.Claim) bool { return proto.Equal(a, b) }) {
			t.Fatal("the files of a reply that was lost are not named again")
		}
		if size := proto.Size(reply); size > 16<<10 {
			t.Fatalf("a reply takes %d bytes", size)
		}
		var deleted []string
		for _, c := range reply.Unneeded {
			if c.Stage != 0 || c.Revision != 2 || named[c.Task] {
				t.Fatalf("%v is named, and is not a first map of revision 2, or is deleted already", c)
			}
			named[c.Task] = true
			deleted = append(deleted, c.Attempt)
		}
		reply = ask(deleted...)
	}
	if len(named) != files {
		t.Errorf("only these are named: %v", slices.Sorted(maps.Keys(named)))
	}
}
