package model

import "path/filepath"

// Uploads reports whether tasks read a copy of an input file, which a client makes in the job's directory.
// An object on S3 needs none, and a stream has been stored there already.
func (s *Spec) Uploads(file *File) bool {
	return s.GetPolicy().GetUpload() && file.Blob == "" && filepath.IsAbs(file.Path)
}
