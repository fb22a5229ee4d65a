package worker

import (
	"context"
	"io/fs"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

type noInputs struct{ storage.Inputs }

func (noInputs) Open(context.Context, *model.File) (storage.Source, error) {
	return nil, fs.ErrNotExist
}

func TestATaskChecksOnlyTheChunksThatItMayRead(t *testing.T) {
	const chunk = model.ChunkSize
	file := &model.File{Size: 8*chunk + 1, ChunkDigests: []uint64{1, 2, 3, 4, 5, 6, 7, 8, 9}}
	pieces := []*model.Piece{{File: 1, Offset: 3 * chunk, Length: chunk}, {Offset: 6 * chunk, Length: 1}, {File: 1, Offset: 8 * chunk, Length: 1}}
	for maxRecord, want := range map[int64][]uint64{100: {1, 0, 3, 4, 5, 0, 0, 8, 9}, 0: {1, 2, 3, 4, 5, 6, 7, 8, 9}} {
		a := new(attempt)
		a.spec, a.storage.Inputs = &model.Spec{MaxRecord: maxRecord}, noInputs{}
		testkit.Equal(t, a.forTask(t.Context(), file, 1, pieces).ChunkDigests, want)
	}
}
