package hadoop

import (
	"archive/tar"
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/engine/compression"
)

// limits bounds what one archive unpacks to.
type limits struct{ bytes, entries int64 }

var archiveLimits = limits{bytes: 8 << 30, entries: 200_000}

// An unpacker writes through a Root, so that neither a name nor a link leads out of its directory.
type unpacker struct {
	ctx         context.Context
	root        *os.Root
	limit, used limits
	files       []string
}

// unpack fills dir, and returns the names of its files. A link counts as a copy of its target, which is how it is shipped.
func unpack(ctx context.Context, archive, dir string, limit limits) ([]string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	u := &unpacker{ctx: ctx, root: root, limit: limit}
	switch name := strings.ToLower(archive); {
	case strings.HasSuffix(name, ".zip"), strings.HasSuffix(name, ".jar"):
		err = u.unzip(archive)
	case strings.HasSuffix(name, ".tar"), strings.HasSuffix(name, ".tar.gz"), strings.HasSuffix(name, ".tgz"):
		err = u.untar(archive, !strings.HasSuffix(name, ".tar"))
	default:
		err = errors.New("an archive's name must end in .zip, .jar, .tar, .tar.gz or .tgz")
	}
	if err == nil {
		u.used = limits{}
		err = u.list(".", nil)
	}
	return u.files, err
}

// countEntry counts an entry of this size against the limits.
func (u *unpacker) countEntry(size int64) error {
	if size < 0 || size > u.limit.bytes-u.used.bytes || u.used.entries == u.limit.entries {
		return fmt.Errorf("it unpacks to more than the limit of %s or %s entries",
			humanize.IBytes(uint64(u.limit.bytes)), humanize.Comma(u.limit.entries))
	}
	u.used = limits{u.used.bytes + size, u.used.entries + 1}
	return u.ctx.Err()
}

func (u *unpacker) unzip(archive string) error {
	r, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer r.Close()
	for _, file := range r.File {
		content, err := file.Open() // which fails rather than give more than the stated size
		if err == nil {
			// Like Hadoop, this takes a link in a zip for the small file that it is stored as.
			entry := &tar.Header{Typeflag: tar.TypeReg, Name: file.Name, Size: int64(file.UncompressedSize64), Mode: int64(file.Mode().Perm())}
			if file.Mode().IsDir() {
				entry.Typeflag = tar.TypeDir
			}
			err = errors.Join(u.write(entry, content), content.Close())
		}
		if err != nil {
			return fmt.Errorf("%q: %w", file.Name, err)
		}
	}
	return nil
}

func (u *unpacker) untar(archive string, gzipped bool) error {
	f, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer f.Close()
	var stored io.Reader = f
	if gzipped {
		text, err := compression.NewReader("gzip", f)
		if err != nil {
			return err
		}
		defer text.Close()
		stored = text
	}
	for r := tar.NewReader(stored); ; {
		entry, err := r.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of gzip comes after tar's padding.
			_, err = io.Copy(io.Discard, io.LimitReader(stored, u.limit.bytes-u.used.bytes))
			return err
		}
		if err != nil {
			return err
		}
		if err := u.write(entry, r); err != nil {
			return fmt.Errorf("%q: %w", entry.Name, err)
		}
	}
}

func (u *unpacker) write(entry *tar.Header, content io.Reader) error {
	name := path.Clean(entry.Name)
	if err := u.countEntry(entry.Size); err != nil || entry.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	if entry.Typeflag == tar.TypeDir {
		return u.root.MkdirAll(name, 0o700)
	}
	if err := u.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	if err := u.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) { // a later entry replaces an earlier
		return err
	}
	switch entry.Typeflag {
	case tar.TypeSymlink:
		return u.root.Symlink(entry.Linkname, name) // list refuses one that leads outside
	case tar.TypeLink:
		return u.root.Link(entry.Linkname, name)
	case tar.TypeReg, tar.TypeGNUSparse:
		f, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|fs.FileMode(entry.Mode)&0o111)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, content)
		return errors.Join(err, f.Close())
	}
	return errors.New("it is not a file, a directory or a link")
}

// list follows links, and leaves out those that dangle or close a cycle.
func (u *unpacker) list(name string, above []os.FileInfo) error {
	info, err := u.root.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("a link must stay inside its archive: %w", err)
	case !info.IsDir():
		u.files = append(u.files, name)
		return u.countEntry(info.Size())
	case closesCycle(above, info):
		return nil
	}
	entries, err := fs.ReadDir(u.root.FS(), name)
	if err := errors.Join(err, u.countEntry(0)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := u.list(path.Join(name, entry.Name()), append(above, info)); err != nil {
			return err
		}
	}
	return nil
}
