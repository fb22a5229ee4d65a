package inputfile

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// A published is a finished output that has a _manifest.json. It may hold several results, and other files beside them.
type published struct {
	dir string
	// success is nil if the user has removed it, to read what is left.
	success *model.File
	files   storage.FileList
	layout  storage.Layout
}

// marks are what shows that a directory is an output. Either file may be nil.
type marks struct {
	success, manifest *model.File
	// owned says that a job has taken the output, and has not released it.
	owned bool
}

func (m marks) unfinished() bool { return m.success == nil && m.owned }

// marksIn looks for the marks alone, however much else a directory holds. It finds none where it may not look.
func marksIn(ctx context.Context, dir string) (m marks, _ error) {
	if !s3.IsURL(dir) {
		m.success, _ = Stat(dir + "/" + storage.SuccessName)
		m.manifest, _ = Stat(dir + "/" + storage.ManifestName)
		_, err := os.Lstat(dir + "/" + storage.JobsDirName)
		m.owned = err == nil
		return m, nil
	}
	objects, err := listObjects(ctx, dir+"/_", "/")
	for _, object := range objects {
		switch name := object.Path[len(dir)+1:]; name {
		case storage.SuccessName:
			m.success = object
		case storage.ManifestName:
			m.manifest = object
		default:
			m.owned = m.owned || name == storage.JobsDirName+"/"
		}
	}
	return m, unlessRefused(ctx, err)
}

// readPublished returns nil if the output is unfinished, or has no manifest of Sheaf's.
func readPublished(ctx context.Context, dir string, m marks) (*published, error) {
	if m.manifest == nil || m.unfinished() {
		return nil, nil
	}
	stream, err := Read(ctx, m.manifest, 0, 0)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	text := bufio.NewReaderSize(stream, 64<<10)
	head, _ := text.Peek(64) // An error comes again with the next read.
	isSheafs := bytes.Contains(head, []byte(`"sheaf_manifest"`))
	p := &published{dir: dir, success: m.success}
	p.files, p.layout, err = storage.ReadManifestAndLayout(m.manifest.Path, text)
	if err != nil && !isSheafs && len(head) > 0 {
		return nil, nil // Other programs use the name too.
	}
	return p, err
}

func (p *published) where(wanted func(name string) bool) (files []storage.ListedFile) {
	for file := range p.files.All() {
		if wanted(file.Name) {
			files = append(files, file)
		}
	}
	return files
}

// contents returns the files that the output's own name stands for, which are never those of two results.
// If `sheaf each` has both printed lines and made files, preferParts chooses.
func (p *published) contents(preferParts bool) ([]storage.ListedFile, error) {
	results := p.layout.Results
	main := slices.IndexFunc(results, func(r storage.Result) bool { return r.Name == "" })
	if main < 0 && len(results) > 1 {
		var names []string
		for _, result := range results {
			names = append(names, result.Name)
		}
		slices.Sort(names)
		return nil, fmt.Errorf("%s %w, %s: name one, as in %[1]s/%[4]s", p.dir, ErrSeveralResults, english.WordSeries(names, "and"), names[0])
	}
	var result storage.Result
	if len(results) > 0 {
		result = results[max(main, 0)]
	}
	parts := p.where(result.Holds)
	others := p.where(func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		return !model.IsReservedName(top) && !slices.ContainsFunc(results, func(r storage.Result) bool { return r.Holds(name) })
	})
	switch {
	case len(others) == 0:
	case p.layout.OfFiles && (!preferParts || allEmpty(parts)):
		return others, nil
	case len(results) <= 1 && model.ResultDirectory(result.Name, result.PartitionBy) == "" && allEmpty(parts):
		// The files may be all that the job was for, or may hold what it has left out of its result. Either guess could be wrong.
		return nil, fmt.Errorf("%s %w, only %s that its job left, such as %q", p.dir, ErrOnlyFiles, english.Plural(len(others), "file", ""), others[0].Name)
	}
	return parts, nil
}

// allEmpty is for the parts of one result.
func allEmpty(parts []storage.ListedFile) bool {
	if len(parts) == 0 {
		return true
	}
	empty := compression.EmptySize(parts[0].Name)
	return !slices.ContainsFunc(parts, func(part storage.ListedFile) bool { return part.Size > empty })
}

// find returns listed files as they are now, and refuses them unless all are there with their sizes.
func (p *published) find(ctx context.Context, listed []storage.ListedFile) ([]*model.File, error) {
	if len(listed) == 0 {
		return nil, nil
	}
	stat, err := p.statter(ctx, listed[0].Name, listed[len(listed)-1].Name)
	if err != nil {
		return nil, err
	}
	var files []*model.File
	for _, want := range listed {
		file := stat(p.dir + "/" + want.Name)
		if file != nil {
			files = append(files, file)
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case p.success == nil:
		case file == nil:
			return nil, &lossError{p.dir, want.Name + " is missing"}
		case file.Size != want.Size:
			return nil, &lossError{p.dir, fmt.Sprintf("%s has %d bytes, and its job wrote %d", want.Name, file.Size, want.Size)}
		}
	}
	return files, nil
}

// statter returns a function that gives the file at a path, or nil. It is for names from first to last.
func (p *published) statter(ctx context.Context, first, last string) (func(path string) *model.File, error) {
	if !s3.IsURL(p.dir) {
		return func(path string) *model.File {
			file, _ := Stat(path)
			return file
		}, nil
	}
	common := path.Dir(first)
	for common != "." && !strings.HasPrefix(last, common+"/") {
		common = path.Dir(common)
	}
	objects, err := ListObjects(ctx, p.dir+"/"+strings.TrimPrefix(common+"/", "./"))
	byURL := make(map[string]*model.File, len(objects))
	for _, object := range objects {
		byURL[object.Path] = object
	}
	return func(url string) *model.File { return byURL[url] }, err
}

// topNames returns the names at the top of the output that its job has written.
func (p *published) topNames() map[string]bool {
	names := map[string]bool{}
	for file := range p.files.All() {
		top, _, _ := strings.Cut(file.Name, "/")
		names[top] = true
	}
	return names
}

// A lossError says that a finished output is no longer whole.
type lossError struct{ dir, loss string }

func (e *lossError) Error() string { return e.dir + " is an incomplete result: " + e.loss }
