package model

import (
	"path/filepath"

	"google.golang.org/protobuf/proto"
)

// ChunkSize is how many bytes each of File.ChunkDigests covers. SpecFormat must rise if it changes.
const ChunkSize = 4 << 20

// MayGrow reports whether the planner has made it possible to tell growth of the file from any other change.
func (f *File) MayGrow() bool { return len(f.ChunkDigests) > 0 }

// Bare returns a copy without what may differ between two plans although nobody has written to the file.
func (f *File) Bare() *File {
	bare := proto.CloneOf(f)
	bare.Inode, bare.ChangedAt, bare.ChunkDigests = 0, 0, nil
	return bare
}

// Uploads reports whether tasks read a copy of an input file, which a client makes in the job's directory.
// An object on S3 needs none, and a stream has been stored there already.
func (s *Spec) Uploads(file *File) bool {
	return s.GetPolicy().GetUpload() && file.Blob == "" && filepath.IsAbs(file.Path)
}
