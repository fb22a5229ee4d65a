package inputfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// CopyResult writes a finished output's parts in order, decompressed and otherwise as they are. It changes nothing, and
// fails if a part is lost or the result is replaced meanwhile. output is what storage.Locate returns. A gap that
// may or may not be a loss fails it only once all is written, and not at all with allowGaps.
func CopyResult(ctx context.Context, to io.Writer, output string, allowGaps bool) error {
	listing, err := listResult(ctx, output)
	if err != nil {
		return err
	}
	if listing.success == nil {
		return fmt.Errorf("%s is %w: it has no %s", output, ErrUnfinished, storage.SuccessName)
	}
	parts := slices.DeleteFunc(listing.parts, func(part *model.File) bool {
		return path.Ext(part.Path) != "" && !compression.NamedCompressed(part.Path)
	})
	gaps, err := findGaps(ctx, listing.success, parts)
	switch {
	case err != nil:
		return err
	case gaps.loss != "":
		return fmt.Errorf("%s is an incomplete result: %s", output, gaps.loss)
	case len(parts) == 0 && listing.other != "":
		return fmt.Errorf("%s holds %s, but no part with a name like %s", output, listing.other, storage.PartName(0))
	}
	for _, part := range parts {
		if err := copyText(ctx, to, part); err != nil {
			return err
		}
	}
	if len(gaps.names) > 0 && !listing.lazy && !allowGaps {
		return fmt.Errorf("%s is an incomplete result: %s is missing. If its job ran with -lazyOutput, add --allow-gaps",
			output, gaps.names[0])
	}
	// A commit removes _SUCCESS before it touches a part, so this shows that all the parts were of one result.
	return Opener{Local: true}.Unchanged(ctx, listing.success)
}

// A resultListing is what lies directly in an output.
type resultListing struct {
	// success is nil if there is no _SUCCESS.
	success *model.File
	// parts are in order, and may have any suffix.
	parts []*model.File
	// owned says that a job has taken the output, and has not released it.
	owned bool
	// lazy says that -lazyOutput has left parts out.
	lazy bool
	// other is one of the other names that are not hidden.
	other string
}

func listResult(ctx context.Context, output string) (*resultListing, error) {
	files, err := filesIn(ctx, output)
	if err != nil {
		return nil, err
	}
	listing := &resultListing{}
	for _, file := range files {
		name := strings.TrimPrefix(file.Path, strings.TrimSuffix(output, "/")+"/")
		switch {
		case name == storage.SuccessName:
			listing.success = file
		case name == storage.LazyOutputName:
			listing.lazy = true
		case storage.LooksLikePart(name):
			listing.parts = append(listing.parts, file)
		case name != storage.SuccessName+"/" && storage.MarksOutput(strings.TrimSuffix(name, "/")):
			listing.owned = true
		case name != "" && !isHidden(name):
			listing.other = name
		}
	}
	return listing, nil
}

// filesIn lists what is directly in an output, by name. All but parts and _SUCCESS may have only a path.
func filesIn(ctx context.Context, output string) (files []*model.File, err error) {
	if s3.IsURL(output) {
		return listObjects(ctx, output+"/", "/")
	}
	entries, err := os.ReadDir(output)
	if unopened, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s is %w: %w", output, ErrUnfinished, unopened.Err)
	}
	for _, entry := range entries {
		file := &model.File{Path: path.Join(output, entry.Name())}
		if entry.Name() == storage.SuccessName || storage.LooksLikePart(entry.Name()) {
			if file, err = Stat(file.Path); err != nil {
				return nil, err
			}
		}
		files = append(files, file)
	}
	return files, err
}

func copyText(ctx context.Context, to io.Writer, file *model.File) error {
	open := func(offset, length int64) (io.ReadCloser, error) { return Read(ctx, file, offset, length) }
	decompressed := format.WholeFiles{Reading: &model.Reading{Formats: model.Reading_FORMATS_BY_SUFFIX}}
	reader, err := decompressed.Open(open, file, &model.Piece{Length: file.Size})
	if err != nil {
		return err
	}
	defer reader.Close()
	for err == nil {
		var text []byte
		if text, err = reader.NextBytes(); err == nil {
			_, err = to.Write(text)
		}
	}
	return storage.Ignore(err, io.EOF)
}
