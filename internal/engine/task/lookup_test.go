package task

import (
	"io"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// An emptyFilesHost counts the files that are opened.
type emptyFilesHost struct {
	child.Host
	opens int
}

func (h *emptyFilesHost) Open(*model.Open) (io.ReadCloser, int64, error) {
	h.opens++
	return io.NopCloser(nil), 0, nil
}

func TestAJoinsTableIsKeptOnlyForTasksWithItsDigest(t *testing.T) {
	join := &model.Join{}
	spec := &model.Spec{Memory: 1 << 20, Steps: []*model.Step{
		{KeysFor: join}, {Sources: []*model.Source{{Splits: 1}}, Lookup: &model.Lookup{Step: 1, Join: join}},
	}}
	spec.Stages = model.LayOut(spec.Steps, 1, 1)
	host := &emptyFilesHost{}
	var opens []int
	for _, digest := range []uint64{1, 1, 2, 0, 0} {
		a := &Attempt{task: &model.Task{Spec: spec, Claim: &model.Claim{Stage: 1}, LookupDigest: digest}, host: host, shuffled: spec.Steps[1]}
		testkit.Check(t, a.openLookup())
		a.closeLookup()
		opens = append(opens, host.opens)
	}
	testkit.Equal(t, opens, []int{1, 1, 2, 3, 4})
}
