package s3commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
)

// An inventory tells Sheaf's objects in an output from everyone else's.
type inventory struct {
	// etag is that of _manifest.json, and listed holds its files. With no manifest, etag is "".
	etag   string
	listed storage.NameSet
}

func (inv inventory) owns(name string) bool {
	switch {
	case name == storage.SuccessName || name == storage.ManifestName:
		return true
	case inv.etag == "":
		return storage.IsPartName(name)
	default:
		return inv.listed.HasFile(name)
	}
}

// manifestLabel starts the tag of a _manifest.json with this digest. The tag shows that Sheaf wrote exactly that text.
func manifestLabel(digest *xxh3.Hasher) string { return fmt.Sprintf("manifest-%016x-", digest.Sum64()) }

func (o output) readInventory(ctx context.Context) (inventory, error) {
	for {
		object, err := o.client.Stat(ctx, o.at(storage.ManifestName))
		if err != nil || strings.HasPrefix(object.Tag, tombstoneLabel) {
			return inventory{}, storage.Ignore(err, fs.ErrNotExist)
		}
		files, err := o.readManifest(ctx, object)
		if !errors.Is(err, s3.ErrChanged) && !errors.Is(err, fs.ErrNotExist) { // Or a commit has just replaced it.
			return inventory{etag: object.ETag, listed: files.Names()}, err
		}
	}
}

func (o output) readManifest(ctx context.Context, object s3.Object) (storage.FileList, error) {
	content := o.client.Read(ctx, object, 0, object.Size)
	defer content.Close()
	digest := xxh3.New()
	files, err := storage.ReadManifestJSON(object.URL, io.TeeReader(content, digest))
	if err == nil {
		_, err = io.Copy(digest, content)
	}
	if err == nil && !strings.HasPrefix(object.Tag, manifestLabel(digest)) {
		return storage.FileList{}, storage.Permanent("%s is not as Sheaf wrote it (it was edited, or uploaded by another program), "+
			"so Sheaf cannot tell which files there are its own: remove the output, or choose another", object.URL)
	}
	return files, err
}

// walk visits the objects at any depth, but for the empty ones with which a web console shows directories.
func (o output) walk(ctx context.Context, visit func(name string, object s3.Object) error) error {
	return o.client.Walk(ctx, o.at(), "", func(object s3.Object) error {
		if object.Size == 0 && strings.HasSuffix(object.URL, "/") {
			return nil
		}
		return visit(o.nameOf(object.URL), object)
	})
}

func inJobsDir(name string) bool { return strings.HasPrefix(name, storage.JobsDirName+"/") }

// A survey is what one listing of the output shows.
type survey struct {
	inventory
	finished, hasJobsDir bool
	// file is one of the result's, and stranger the first that is not Sheaf's. The listing ends there.
	file, stranger string
	files          int64
}

func (o output) survey(ctx context.Context) (s survey, err error) {
	// A refusal of a listing says why, as that of a Stat cannot.
	manifests, err := o.client.List(ctx, o.at(storage.ManifestName), "/")
	if err == nil && len(manifests) > 0 {
		s.inventory, err = o.readInventory(ctx)
	}
	if err != nil {
		return s, err
	}
	err = o.walk(ctx, func(name string, _ s3.Object) error {
		switch {
		case name == storage.SuccessName:
			s.finished = true
		case inJobsDir(name):
			s.hasJobsDir = true
		case inKeptDir(name):
		case s.owns(name):
			s.file = name
			if name != storage.ManifestName {
				s.files++
			}
		default:
			s.stranger = name
			return fs.SkipAll
		}
		return nil
	})
	return s, storage.Ignore(err, fs.SkipAll)
}

func (o output) Inspect(ctx context.Context) (state storage.OutputState, err error) {
	s, err := o.survey(ctx)
	// A commit may have replaced the manifest during the listing, so only what two surveys agree on is a stranger's.
	for err == nil && s.stranger != "" {
		last := s
		s, err = o.survey(ctx)
		if err == nil && s.stranger == last.stranger && s.etag == last.etag {
			return state, storage.OtherFilesError(o.url, s.stranger)
		}
	}
	if err != nil {
		return state, err
	}
	if s.file != "" && !s.finished && !s.hasJobsDir && s.etag == "" {
		return state, storage.OtherFilesError(o.url, s.file+" with no "+storage.SuccessName)
	}
	state.Finished, state.Files = s.finished, s.files
	if s.hasJobsDir {
		var record ownerRecord
		record, err = o.readRecord(ctx)
		state.Owner = record.Owner
	}
	state.Partial = s.etag != "" && !s.finished && state.Owner == nil
	return state, err
}
