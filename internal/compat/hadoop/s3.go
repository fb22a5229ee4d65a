package hadoop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/program/streaming"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
)

// s3Schemes have all been the name of Hadoop's connector.
var s3Schemes = []string{"s3", "s3a", "s3n"}

// s3URL returns Sheaf's spelling of a name on S3, and false for any other name.
func s3URL(name string) (string, bool) {
	scheme, rest, found := strings.Cut(name, "://")
	return "s3://" + rest, found && slices.Contains(s3Schemes, scheme)
}

// locateAnywhere is locate for a name that may be on S3.
func locateAnywhere(name string) (string, error) {
	url, ok := s3URL(name)
	if !ok {
		return locate(name)
	}
	if _, err := storage.Locate(url); err != nil {
		return "", err
	}
	// Hadoop treats a key as a path, so "$DIR/"/x names the same object as "$DIR"/x.
	bucket, key, _ := strings.Cut(strings.TrimPrefix(url, "s3://"), "/")
	return strings.TrimSuffix("s3://"+bucket+path.Clean("/"+key), "/"), nil
}

// s3Settings matches the properties that decide where requests go, who makes them, and how objects are protected.
var s3Settings = wholeName(`fs\.s3[an]?\.(bucket\..+\.)?((access|secret)\.key|session\.token|aws(AccessKeyId|SecretAccessKey)|endpoint(\.region)?|` +
	`aws\.credentials\.provider|assumed\.role\..+|server-side-encryption.*|encryption\..+|acl\.default)`)

// checkS3Settings refuses what would be ignored, in a job that uses S3. It quotes no value, which may be a secret.
func checkS3Settings(o options, p streaming.Properties) (all error) {
	names := strings.Join(slices.Concat(o["input"], o["output"], o["files"], o["archives"]), ",")
	usesS3 := slices.ContainsFunc(strings.Split(names, ","), func(name string) bool {
		_, ok := s3URL(name)
		return ok
	})
	if !usesS3 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if s3Settings().MatchString(name) {
			all = errors.Join(all, fmt.Errorf("%s is not supported: Sheaf takes the server and the credentials from AWS_* variables "+
				"or ~/.aws, and leaves encryption and access rights to the bucket", name))
		}
	}
	return all
}

// An objectGlob is one name of -input on S3.
type objectGlob struct {
	// base has no wildcard, and pattern is relative to it.
	base, pattern string
}

// match returns the object or the directory above it that the pattern names, and the names from there down to the object.
func (g objectGlob) match(url string) (matched string, below []string, ok bool) {
	names := strings.Split(strings.TrimPrefix(url, g.base+"/"), "/")
	for i := range names {
		if above := strings.Join(names[:i+1], "/"); names[i] != "" && doublestar.MatchUnvalidated(g.pattern, above) {
			return g.base + "/" + above, names[i+1:], true
		}
	}
	return "", nil, false
}

// list returns all objects that could match, and the prefix that they have in common.
func (g objectGlob) list(ctx context.Context) (objects []*model.File, prefix string, err error) {
	wildcard := strings.IndexAny(g.pattern, `*?[{\`)
	if wildcard < 0 {
		// As a directory first, since logs would also list all of logs2.
		prefix = g.base + "/" + g.pattern + "/"
		objects, err = inputfile.ListObjects(ctx, prefix)
		if err != nil || len(objects) > 0 {
			return objects, prefix, err
		}
		wildcard = len(g.pattern)
	}
	prefix = g.base + "/" + g.pattern[:wildcard]
	objects, err = inputfile.ListObjects(ctx, prefix)
	return objects, prefix, err
}

// addObjects applies to a listing of S3 the rules that addPaths applies to a file system.
func (l *lister) addObjects(name string) error {
	url, err := locateAnywhere(name)
	if err != nil {
		return err
	}
	// Dividing after "s3:/" makes a bucket a directory like any other.
	base, pattern := doublestar.SplitPattern(stars.ReplaceAllString(url, "*"))
	if base == "s3:" {
		base = "s3:/"
	}
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%s: %w", name, doublestar.ErrBadPattern)
	}
	g := objectGlob{base, pattern}
	objects, prefix, err := g.list(l.ctx)
	if err != nil {
		return err
	}
	if err := l.checkListing(g, prefix, objects); err != nil {
		return err
	}
	// This is the order in which directories are walked.
	slices.SortFunc(objects, func(a, b *model.File) int {
		return strings.Compare(strings.ReplaceAll(a.Path, "/", "\x00"), strings.ReplaceAll(b.Path, "/", "\x00"))
	})
	found := false
	for _, object := range objects {
		matched, below, ok := g.match(object.Path)
		if !ok || l.skips(matched) || l.inOutput(object.Path) {
			continue
		}
		found = true
		switch {
		case inputfile.MarksDirectory(object.Path, object.Size), len(below) > 0 && hidden(below[0]):
		case len(below) > 1 && !l.recursive && !l.ignoreSubdirs:
			return subdirectoryError(matched + "/" + below[0])
		case l.readsBelow(below):
			l.files = append(l.files, object)
		}
	}
	if !found {
		return matchesNothing(name)
	}
	return nil
}

func (l *lister) readsBelow(names []string) bool {
	return !slices.ContainsFunc(names, hidden) && (len(names) <= 1 || l.recursive)
}

func (l *lister) inOutput(url string) bool { return strings.HasPrefix(url, l.output+"/") }

func (l *lister) checkListing(g objectGlob, prefix string, objects []*model.File) error {
	urls := make([]string, len(objects))
	for i, object := range objects {
		urls[i] = object.Path
	}
	return inputfile.CheckListing(l.ctx, prefix, urls, func(url string) bool {
		matched, below, ok := g.match(url)
		return ok && !l.skips(matched) && !l.inOutput(url) && l.readsBelow(below)
	})
}

// fetch copies an object that is to be shipped, and returns the copy's path. An object is fetched only once.
func (s *shippedFiles) fetch(ctx context.Context, url string) (string, error) {
	if copied := s.fetched[url]; copied != "" {
		return copied, nil
	}
	objects, err := inputfile.List(ctx, []string{url}, "")
	if err != nil {
		return "", err
	}
	if objects[0].Path != url {
		return "", errors.New("only single objects can be shipped from S3: name each one, or make an archive")
	}
	stored, err := inputfile.Read(ctx, objects[0], 0, 0)
	if err != nil {
		return "", err
	}
	defer stored.Close()
	dir, err := s.newDir()
	if err != nil {
		return "", err
	}
	copied := filepath.Join(dir, path.Base(url))
	s.fetched[url] = copied
	return copied, replaceFile(copied, func(w io.Writer) error {
		_, err := io.Copy(w, stored)
		return err
	})
}
