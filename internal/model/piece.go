package model

import "fmt"

// Describe names a piece of a file for users.
func (p *Piece) Describe(file *File) string {
	if p.Offset == 0 && p.Length >= file.Size {
		return file.Path
	}
	return fmt.Sprintf("%s, bytes %d-%d", file.Path, p.Offset, p.Offset+p.Length)
}
