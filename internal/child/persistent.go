package child

import "io"

// A Persistent is a child that a worker brings itself, in place of the one that a job names. It is kept for as long as
// its attempts succeed and its job lasts, however long it is idle.
type Persistent struct {
	Argv []string
	// Directory is where every attempt runs, instead of in a private one.
	Directory string
	// Output gets the end of what each attempt printed.
	Output io.Writer
}
