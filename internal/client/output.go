package client

import (
	"context"

	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

func inspect(ctx context.Context, name string) (storage.OutputState, error) {
	output, err := outputs.At(name)
	if err != nil {
		return storage.OutputState{}, err
	}
	return output.Inspect(ctx)
}

// checkOwns returns nil while a job owns an output.
func checkOwns(ctx context.Context, job, name string) error {
	output, err := outputs.At(name)
	if err != nil {
		return err
	}
	return output.Owned(ctx, job)
}
