package storage

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// A partCount lets a reader tell a lost part from one that -lazyOutput left out. The commit keeps it in the metadata
// of _SUCCESS, so that this stays an empty file: an extended attribute in a directory, and the upload's tag on S3.
type partCount struct {
	// published parts have numbers below tasks.
	published, tasks int
}

const (
	partCountAttribute = "user.sheaf.parts"
	partCountFormat    = "parts-v1-%d-of-%d-"
	// lazyName is an empty file in a directory from which -lazyOutput has left parts out. Unlike the count, it survives
	// `cp -r`. Text in _SUCCESS would too, but would end up in `cat OUT/*`.
	lazyName = ".lazy-output"
)

// partCountLabel encodes the count of a result. winners includes those whose parts are left out.
func partCountLabel(winners []*model.Outcome, writing *model.Writing) string {
	return fmt.Sprintf(partCountFormat, len(kept(winners, writing)), len(winners))
}

// setPartCount ignores errors: a result is whole without its count, and not every file system can store one.
func setPartCount(success, label string) {
	_ = unix.Setxattr(success, partCountAttribute, []byte(label), 0)
}

// readPartCount returns nil if a _SUCCESS has no count, as after a copy, or from an older release or another program.
func readPartCount(ctx context.Context, success string) (*partCount, error) {
	if !s3.IsURL(success) {
		label := make([]byte, 64)
		n, _ := unix.Getxattr(success, partCountAttribute, label) // Systems differ in their errors for "there is none".
		return parsePartCount(string(label[:max(n, 0)])), nil
	}
	client, err := clientFor(success)
	if err != nil {
		return nil, err
	}
	object, err := client.Stat(ctx, success)
	if errors.Is(err, s3.ErrUnanswered) {
		return nil, err
	}
	// A refusal counts as no count, since a reader's permissions may cover only the parts.
	return parsePartCount(object.Tag), ctx.Err()
}

func parsePartCount(label string) *partCount {
	var count partCount
	if _, err := fmt.Sscanf(label, partCountFormat, &count.published, &count.tasks); err != nil || count.tasks > model.MaxTasks {
		return nil
	}
	return &count
}
