// Package inputfile lists and opens a job's input files.
package inputfile

import "github.com/sheaf-mr/sheaf/internal/storage"

type ListError = storage.InputError

const (
	StreamSize = storage.Stream
	Stdin      = storage.Stdin
)

var (
	List           = storage.List
	ListTree       = storage.ListTree
	ListObjects    = storage.ListObjects
	Stat           = storage.Stat
	Describe       = storage.Describe
	Open           = storage.Open
	Head           = storage.Head
	ReadFrom       = storage.ReadFrom
	CopyResult     = storage.CopyResult
	ErrUnfinished  = storage.ErrUnfinished
	CheckComplete  = storage.CheckComplete
	CheckListing   = storage.CheckListing
	MarksDirectory = storage.MarksDirectory
)
