package model

const (
	// Stdin is the File.Path of the input "-". No file has it, since their paths are absolute.
	Stdin = "stdin"
	// StdinDevice is the system's name for that input.
	StdinDevice = "/dev/stdin"
)

// SystemPath is a File.Path as a program would open it.
func SystemPath(path string) string {
	if path == Stdin {
		return StdinDevice
	}
	return path
}
