package hadoop

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/client/scan"
	"github.com/sheaf-mr/sheaf/internal/program/streaming"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// shippedFiles is what goes into each task's directory.
type shippedFiles struct {
	// paths maps a name in the task's directory to an absolute path on this machine.
	paths map[string]string
	// sources maps such a name to the path that the user gave for it.
	sources map[string]string
	// fileOptions holds the paths that followed -file.
	fileOptions []string
	// fetched maps the URL of an object to its copy in scratch.
	fetched map[string]string
	// scratch holds fetched objects, unpacked archives and programs that were made executable, once there are any.
	scratch string
}

func (s *shippedFiles) close() {
	if s.scratch != "" {
		os.RemoveAll(s.scratch)
	}
}

func (s *shippedFiles) newDir() (dir string, err error) {
	if s.scratch == "" {
		if s.scratch, err = os.MkdirTemp("", "sheaf-streaming-"); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(s.scratch, "")
}

func (s *shippedFiles) addAll(ctx context.Context, o options) error {
	s.paths = map[string]string{}
	s.sources = map[string]string{}
	s.fetched = map[string]string{}
	for _, option := range []string{"files", "archives"} {
		for uri := range strings.FieldsFuncSeq(o.first(option), func(r rune) bool { return r == ',' }) {
			if url, ok := s3URL(uri); ok {
				if _, err := storage.Locate(url); err != nil { // The URL is not quoted, since it may hold a secret key.
					return fmt.Errorf("-%s: %w", option, err)
				}
			}
			if err := s.addURI(ctx, uri, option == "archives"); err != nil {
				return fmt.Errorf("-%s %s: %w", option, uri, err)
			}
		}
	}
	for _, name := range o["file"] {
		path, err := locate(name)
		if err == nil {
			err = s.add(filepath.Base(path), path)
		}
		if err != nil {
			return fmt.Errorf("-file %s: %w", name, err)
		}
		s.fileOptions = append(s.fileOptions, path)
	}
	return nil
}

func (s *shippedFiles) addURI(ctx context.Context, uri string, archive bool) error {
	uri, name, _ := strings.Cut(uri, "#")
	path, err := locateAnywhere(unescape(uri))
	if err != nil {
		return err
	}
	if _, ok := s3URL(path); ok {
		if path, err = s.fetch(ctx, path); err != nil {
			return err
		}
	}
	name = cmp.Or(unescape(name), filepath.Base(path))
	if err := s.add(name, path); err != nil || !archive {
		return err
	}
	delete(s.paths, name)
	dir, err := s.newDir()
	if err != nil {
		return err
	}
	files, err := unpack(ctx, path, dir, archiveLimits)
	for _, file := range files {
		s.paths[filepath.Join(name, file)] = filepath.Join(dir, file)
	}
	return err
}

// unescape leaves a name alone if its percent signs are no escapes.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func (s *shippedFiles) add(name, path string) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	if !filepath.IsLocal(name) || name != filepath.Clean(name) || name == "." {
		return fmt.Errorf("%q is not a name inside the task's directory", name)
	}
	if other, taken := s.sources[name]; taken && other != path {
		return fmt.Errorf("%s is shipped as %s too", other, name)
	}
	s.paths[name] = path
	s.sources[name] = path
	return nil
}

// find returns the local path of a name in the task's directory. taken is set if something is shipped at or above that
// name.
func (s *shippedFiles) find(name string) (path string, taken bool) {
	for above := name; above != "."; above = filepath.Dir(above) {
		if root, ok := s.paths[above]; ok {
			return root + name[len(above):], true
		}
		if s.sources[above] != "" {
			return "", true // an archive, which lacks it
		}
	}
	return "", false
}

// addCommandFiles ships the local files that a command names, and returns the command as its task runs it. Hadoop's
// local mode would find those files, since it runs tasks in the caller's directory.
func (s *shippedFiles) addCommandFiles(text string) (string, error) {
	first, rest, _ := strings.Cut(text, " ")
	if path, err := locate(first); err == nil && slices.Contains(s.fileOptions, path) {
		text = strings.TrimSuffix(filepath.Base(path)+" "+rest, " ")
	}
	for i, word := range streaming.Words(text) {
		name := filepath.Clean(word)
		if !filepath.IsLocal(name) {
			continue
		}
		path, taken := s.find(name)
		if !taken && !strings.Contains("/"+name, "/.") {
			path, _ = filepath.Abs(name)
		}
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || !taken && scan.IsInstalled(path) {
			continue
		}
		if i == 0 && info.Mode()&0o111 == 0 {
			if path, err = s.executableCopy(path); err != nil {
				return "", err
			}
		}
		s.paths[name] = path
	}
	return text, nil
}

func (s *shippedFiles) executableCopy(path string) (string, error) {
	dir, err := s.newDir()
	if err != nil {
		return "", err
	}
	copied := filepath.Join(dir, filepath.Base(path))
	if err := replaceFile(copied, func(w io.Writer) error { return appendFile(w, path) }); err != nil {
		return "", err
	}
	return copied, os.Chmod(copied, 0o700)
}
