package inputfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// findObjects looks up all the inputs that are on S3 at once, by their index.
func (l *lister) findObjects(inputs []string) ([][]s3.Object, error) {
	first := slices.IndexFunc(inputs, s3.IsURL)
	if first < 0 {
		return make([][]s3.Object, len(inputs)), nil
	}
	if err := s3.Check(inputs[first]); err != nil {
		return nil, &ListError{first, err}
	}
	client, err := s3.SharedClient(inputs[first])
	if err != nil {
		return nil, &ListError{first, err}
	}
	return s3.Map(l.ctx, client, inputs, func(ctx context.Context, input string) ([]s3.Object, error) {
		if !s3.IsURL(input) {
			return nil, nil
		}
		objects, err := l.objectsOf(ctx, client, input)
		if err != nil {
			return nil, &ListError{slices.Index(inputs, input), err}
		}
		return objects, nil
	})
}

// objectsOf returns the objects that an input names. It tries it as an object, then as a directory, then as a glob.
func (l *lister) objectsOf(ctx context.Context, client *s3.Client, input string) ([]s3.Object, error) {
	dir, err := storage.Locate(input)
	if err != nil {
		return nil, err
	}
	if within(dir, l.output) {
		return nil, l.overlapError(input)
	}
	var named s3.Object
	statErr := fs.ErrNotExist
	if dir == input && strings.Count(input, "/") > 2 {
		// An empty object may be some tool's marker for a directory. And a listing says better why access is denied.
		named, statErr = client.Stat(ctx, input)
		if statErr == nil && named.Size > 0 {
			return []s3.Object{named}, nil
		}
		if errors.Is(statErr, s3.ErrUnanswered) {
			return nil, statErr
		}
	}
	under, err := client.List(ctx, dir+"/", "")
	switch {
	case statErr == nil && len(under) == 0:
		return []s3.Object{named}, nil
	case err != nil:
		return nil, err
	case len(under) > 0:
		// A partitioned result with no rows has only a manifest, and is an empty input and not a mistake.
		isResult := slices.ContainsFunc(under, func(o s3.Object) bool { return o.URL == dir+"/"+storage.ManifestName })
		under, err = l.filterObjects(ctx, under, dir, dir+"/", true, visible)
		if err == nil && len(under) == 0 && !isResult {
			err = holdsNoFiles(input)
		}
		return under, err
	case isGlob(input):
		return l.matchObjects(ctx, client, input)
	case errors.Is(statErr, fs.ErrNotExist):
		return nil, fmt.Errorf("the input %s does not exist", input)
	}
	return nil, statErr
}

// hiddenAt reports whether one of the names on the way to an object is hidden. All but the last are directories.
func hiddenAt(names []string, i int) bool {
	return isHidden(names[i]) && (i == len(names)-1 || !isHivePartition(names[i]))
}

func visible(names []string) bool {
	for i := range names {
		if hiddenAt(names, i) {
			return false
		}
	}
	return true
}

// MarksDirectory reports whether an object is only some tool's way to show an empty directory.
func MarksDirectory(url string, size int64) bool {
	return size == 0 && (strings.HasSuffix(url, "/") || strings.HasSuffix(url, "_$folder$"))
}

// ListObjects returns every object whose URL starts with prefix, hidden or not.
func ListObjects(ctx context.Context, prefix string) ([]*model.File, error) {
	return listObjects(ctx, prefix, "")
}

func listObjects(ctx context.Context, prefix, delimiter string) (files []*model.File, err error) {
	client, err := s3.SharedClient(prefix)
	if err != nil {
		return nil, err
	}
	objects, err := client.List(ctx, prefix, delimiter)
	for _, object := range objects {
		files = append(files, fileOf(object))
	}
	return files, err
}

func fileOf(object s3.Object) *model.File {
	return &model.File{Path: object.URL, Size: object.Size, Etag: object.ETag, Unsigned: object.Unsigned}
}

// filterObjects keeps the files under dir that are wanted for their names below it, in the order of a directory's walk.
// objects are all that start with prefix. whole says that the input is dir itself, and not a glob in it.
func (l *lister) filterObjects(
	ctx context.Context, objects []s3.Object, dir, prefix string, whole bool, wanted func(names []string) bool,
) ([]s3.Object, error) {
	named := func(url string) bool {
		return !within(url, l.output) && wanted(strings.Split(strings.TrimPrefix(url, dir+"/"), "/"))
	}
	urls := make([]string, len(objects))
	for i, object := range objects {
		urls[i] = object.URL
	}
	// listed holds what the manifests of outputs that are read whole say of the objects in them.
	listed := map[string]bool{}
	for _, url := range urls {
		output, isManifest := strings.CutSuffix(url, "/"+storage.ManifestName)
		// Only what reads a whole directory would read a name like this one.
		if isManifest && (whole || output != dir) && named(output+"/\x01/\x01") {
			if err := addListed(ctx, listed, output); err != nil {
				return nil, err
			}
		}
	}
	reads := func(url string) bool {
		for end := len(url); end > len(dir) && len(listed) > 0; end = strings.LastIndexByte(url[:end], '/') {
			if read, known := listed[url[:end]]; known {
				return read
			}
		}
		return named(url)
	}
	if err := CheckListing(ctx, prefix, urls, reads); err != nil {
		return nil, err
	}
	objects = slices.DeleteFunc(objects, func(o s3.Object) bool { return MarksDirectory(o.URL, o.Size) || !reads(o.URL) })
	slices.SortFunc(objects, func(a, b s3.Object) int { return storage.CompareNames(a.URL, b.URL) })
	return objects, nil
}

// addListed marks the URLs that an output stands for as read, and all else that its job has written there as not.
func addListed(ctx context.Context, listed map[string]bool, output string) error {
	files, own, err := inputsIn(ctx, output)
	for name := range own {
		listed[output+"/"+name] = false
	}
	for _, file := range files {
		listed[file.Path] = true
	}
	return err
}

// matchObjects lists all that starts as the glob does: a request for each thousand objects, not for each directory.
func (l *lister) matchObjects(ctx context.Context, client *s3.Client, input string) ([]s3.Object, error) {
	base, pattern := doublestar.SplitPattern(input)
	if !doublestar.ValidatePattern(pattern) {
		return nil, invalidGlob(input)
	}
	if l.asksForParts(base, pattern) {
		return nil, l.overlapError(input)
	}
	prefix := base + "/" + pattern[:strings.IndexAny(pattern+"*", `*?[{\`)]
	objects, err := client.List(ctx, prefix, "")
	if err != nil {
		return nil, err
	}
	pattern, onlyDirectories := strings.CutSuffix(pattern, "/")
	askedFor := hiddenSegments(pattern)
	objects, err = l.filterObjects(ctx, objects, base, prefix, false, func(names []string) bool {
		for i, name := range names {
			if hiddenAt(names, i) && !askedFor.admits(name) {
				break
			}
			// What matches is the object, or a directory above it.
			rest := names[i+1:]
			if visible(rest) && (len(rest) > 0 || !onlyDirectories) && doublestar.MatchUnvalidated(pattern, strings.Join(names[:i+1], "/")) {
				return true
			}
		}
		return false
	})
	if err == nil && len(objects) == 0 {
		err = matchesNoFiles(input)
	}
	return objects, err
}
