package s3commit

import (
	"context"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

var errOnlyParts = storage.Permanent("an output on S3 can hold only parts")

func (jobOutput) StageFiles(context.Context, *model.Claim, string, storage.FileList) error {
	return errOnlyParts
}

func (jobOutput) ReadList(context.Context, *model.Claim) ([]byte, error) { return nil, errOnlyParts }
func (jobOutput) DiscardFiles(*model.Claim)                              {}
