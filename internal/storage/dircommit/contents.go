package dircommit

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/sheaf-mr/sheaf/internal/storage"
)

// ownFiles says which files in an output are of Sheaf's results, whole or not: those that its _manifest.json lists or,
// if it has none, the parts directly in it.
type ownFiles struct {
	// manifest is nil if there is no _manifest.json.
	manifest fs.FileInfo
	list     storage.FileList
	names    storage.NameSet
}

func readOwnFiles(d disk, output string) (own ownFiles, err error) {
	path := filepath.Join(output, storage.ManifestName)
	info, err := d.lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return own, storage.Ignore(err, fs.ErrNotExist, syscall.ENOTDIR)
	}
	file, err := d.open(path)
	if err != nil {
		return own, storage.Ignore(err, fs.ErrNotExist)
	}
	defer file.Close()
	if own.manifest, err = file.Stat(); err != nil {
		return own, err
	}
	own.list, err = storage.ReadManifestJSON(path, bufio.NewReaderSize(diskReader{d, file}, 256<<10))
	own.names = own.list.Names()
	return own, err
}

// stale reports whether a commit has replaced the _manifest.json since it was read.
func (o ownFiles) stale(d disk, output string) bool {
	now, err := d.lstat(filepath.Join(output, storage.ManifestName))
	if err != nil || !now.Mode().IsRegular() {
		return o.manifest != nil
	}
	return o.manifest == nil || !os.SameFile(o.manifest, now)
}

func (o ownFiles) hasFile(name string) bool {
	if o.manifest == nil {
		return storage.IsPartName(name)
	}
	return o.names.HasFile(name)
}

// An entryKind says whose an entry in an output is.
type entryKind int

const (
	// foreignEntry is anyone else's. A link always is, unless it is in the place of the kept directory.
	foreignEntry entryKind = iota
	resultFile
	resultDir
	// protocolEntry is one of the names in the package's comment, other than a file of the result.
	protocolEntry
)

func isProtocolFile(name string) bool {
	return name == storage.SuccessName || name == storage.ManifestName || name == storage.LazyOutputName
}

func (o ownFiles) kindOf(name string, entry fs.DirEntry) entryKind {
	switch regular := entry.Type().IsRegular(); {
	case regular && isProtocolFile(name), name == storage.KeptDirName:
		return protocolEntry
	case entry.IsDir() && name == entry.Name() && (name == storage.JobsDirName || isPendingDir(entry)):
		return protocolEntry
	case regular && o.hasFile(name):
		return resultFile
	case entry.IsDir() && o.names.HasDir(name):
		return resultDir
	}
	return foreignEntry
}

// walk visits what lies below a directory of the output, in no order. It enters the directories for which visit says so.
func walk(d disk, output, dir string, visit func(name string, entry fs.DirEntry) (enter bool, err error)) error {
	var subdirs []string
	err := d.scan(filepath.Join(output, dir), func(entry fs.DirEntry) error {
		name := path.Join(dir, entry.Name())
		enter, err := visit(name, entry)
		if enter && entry.IsDir() {
			subdirs = append(subdirs, name)
		}
		return err
	})
	for i := 0; err == nil && i < len(subdirs); i++ {
		err = walk(d, output, subdirs[i], visit)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			err = nil // A commit has just removed it.
		}
	}
	return err
}
