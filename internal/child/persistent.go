package child

import "io"

// Persistent describes a child that a worker runs for every job, in place of the program that the job names. The
// process is kept however long it is idle, as long as its attempts succeed and its job lasts.
type Persistent struct {
	Argv []string
	// Directory is where every attempt runs, instead of in a private one.
	Directory string
	// Output gets the end of what each attempt printed.
	Output io.Writer
}
