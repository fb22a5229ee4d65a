package inputfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// ReadResult passes a finished output's parts to read, in order. It changes nothing, and fails if a part is lost or the
// result is replaced meanwhile. output is what storage.Locate returns. A gap that may or may not be a loss fails it
// only once all is read, and not at all with allowGaps.
func ReadResult(ctx context.Context, output string, allowGaps bool, read func(parts []*model.File) error) error {
	listing, err := listResult(ctx, output)
	if err != nil || listing.success == nil || listing.hasManifest {
		found, err := readListed(ctx, output, read)
		if found || err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	if listing.success == nil {
		return noSuccess(output)
	}
	parts := slices.DeleteFunc(listing.parts, func(part *model.File) bool {
		name, _ := storage.ParsePartName(path.Base(part.Path))
		return name.Suffix != "" && !compression.NamedCompressed(part.Path)
	})
	gaps, err := findGaps(ctx, listing.success, parts)
	switch {
	case err != nil:
		return err
	case gaps.loss != "":
		return &lossError{output, gaps.loss}
	case len(parts) == 0 && listing.other != "":
		return fmt.Errorf("%s holds %s, but no part with a name like %s", output, listing.other, storage.PartName(0))
	}
	if err := read(parts); err != nil {
		return err
	}
	if len(gaps.names) > 0 && !listing.lazy && !allowGaps {
		return fmt.Errorf("%s is an incomplete result: %s is missing. If its job ran with -lazyOutput, add --allow-gaps",
			output, gaps.names[0])
	}
	// A commit removes _SUCCESS before it touches a part, so this shows that all the parts were of one result.
	return Opener{Local: true}.Unchanged(ctx, listing.success)
}

func noSuccess(output string) error {
	return fmt.Errorf("%s is %w: it has no %s", output, ErrUnfinished, storage.SuccessName)
}

// readListed is ReadResult for an output that has a manifest, or for a directory in one. found is false for any other.
func readListed(ctx context.Context, dir string, read func(parts []*model.File) error) (found bool, err error) {
	m, err := marksIn(ctx, dir)
	if err != nil {
		return false, err
	}
	var p *published
	if m.success != nil {
		p, err = readPublished(ctx, dir, m)
	} else if !m.owned {
		p, err = enclosing(ctx, dir)
	}
	if p == nil || err != nil {
		return false, err
	}
	if p.success == nil {
		return true, noSuccess(p.dir)
	}
	listed, err := p.below(dir)
	if err != nil {
		return true, err
	}
	files, err := p.find(ctx, listed)
	if err != nil {
		return true, err
	}
	for _, file := range files {
		file.Partitions = partitionsOf(file.Path, dir)
	}
	if err := read(files); err != nil {
		return true, err
	}
	return true, Opener{Local: true}.Unchanged(ctx, p.success)
}

// below returns what ReadResult reads of the output itself, or of a directory in it.
func (p *published) below(dir string) ([]storage.ListedFile, error) {
	if dir == p.dir {
		return p.contents(true)
	}
	inner := dir[len(p.dir)+1:]
	listed := p.where(func(name string) bool { return strings.HasPrefix(name, inner+"/") })
	if len(listed) == 0 && !slices.ContainsFunc(p.layout.Results, func(r storage.Result) bool { return r.Name == inner }) {
		return nil, fmt.Errorf("%s is %w: the job of %s wrote no such directory", dir, ErrUnfinished, p.dir)
	}
	return listed, nil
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
	lazy        bool
	hasManifest bool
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
		case name == storage.ManifestName:
			listing.hasManifest = true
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
