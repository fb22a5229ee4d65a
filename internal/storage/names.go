package storage

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// The names that Sheaf uses in an output. Packages dircommit and s3commit each show their whole layout.
const (
	SuccessName = "_SUCCESS"
	// ManifestName lists the files of a result that is more than plain parts.
	ManifestName = "_manifest.json"
	// JobsDirName holds the owner record, and the files of the job that owns the output.
	JobsDirName = "_sheaf"
	// PendingDirPrefix starts the name of a directory that a client is about to rename to JobsDirName.
	PendingDirPrefix = "_sheaf.new-"
	OwnerName        = "owner.json"
	BlobsName        = "blobs"
	ShuffleName      = "shuffle"
	// LazyOutputName is an empty file in a directory from which -lazyOutput has left parts out. Unlike a PartCount, it
	// survives `cp -r`. Text in _SUCCESS would too, but would end up in `cat OUT/*`.
	LazyOutputName = ".lazy-output"
)

// MarksOutput reports whether a name shows that its directory is a job's output, finished or not.
func MarksOutput(name string) bool {
	return name == SuccessName || name == JobsDirName || strings.HasPrefix(name, PendingDirPrefix)
}

// AttemptFileName is the name under which an attempt keeps its file among the job's. No two attempts share one.
func AttemptFileName(c *model.Claim) string {
	return fmt.Sprintf("%d.%d.%s", c.Stage, c.Task, c.Attempt)
}

// CheckName refuses a job's id or a digest that would lead out of its directory.
func CheckName(name string) error {
	if name == "." || !filepath.IsLocal(name) || filepath.Base(name) != name {
		return Permanent("%q cannot name a job or a blob", name)
	}
	return nil
}

// CheckFileName refuses a name that no file of a result may have: one that leads out of the output, is not in its
// shortest form, or belongs to the commit protocol. Any other bytes are allowed.
func CheckFileName(name string) error {
	top, _, _ := strings.Cut(name, "/")
	switch {
	case name == "." || !filepath.IsLocal(name) || filepath.Clean(name) != name || strings.ContainsRune(name, 0):
		return Permanent("%q is not the name of a file inside the output", name)
	case top == SuccessName || top == ManifestName || top == LazyOutputName || top == KeptDirName || strings.HasPrefix(top, JobsDirName):
		return Permanent("cannot publish %q: Sheaf uses the name %q itself", name, top)
	}
	return nil
}
