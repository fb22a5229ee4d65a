package input

import (
	"bufio"
	"fmt"
	"io"
)

// Suffix is what the name of a file ends in, if Compress wrote it.
func Suffix(compression string) (string, error) {
	f, err := encoder(compression)
	if err != nil {
		return "", err
	}
	return f.suffix, nil
}

// IsSuffix reports whether Suffix returns this for some compression.
func IsSuffix(suffix string) bool {
	return find(func(f *format) bool { return f.encode != nil && f.suffix == suffix }) != nil
}

// Suffixes returns all that Suffix can.
func Suffixes() (suffixes []string) {
	for _, f := range formats {
		if f.encode != nil {
			suffixes = append(suffixes, f.suffix)
		}
	}
	return suffixes
}

// Compress returns a writer whose output depends on the bytes written alone, and is valid even if there are none.
// Its Close leaves stored open.
func Compress(compression string, stored io.Writer) (io.WriteCloser, error) {
	f, err := encoder(compression)
	if err != nil {
		return nil, err
	}
	return f.encode(stored)
}

// Decompress reads what Compress writes, and whatever else counts as that compression in an input.
// Its Close leaves stored open.
func Decompress(compression string, stored io.Reader) (io.ReadCloser, error) {
	f, err := encoder(compression)
	if err != nil {
		return nil, err
	}
	return f.decode(bufio.NewReaderSize(stored, blockSize))
}

func encoder(compression string) (*format, error) {
	if f := find(func(f *format) bool { return f.encode != nil && f.name == compression }); f != nil {
		return f, nil
	}
	return nil, fmt.Errorf("cannot compress with %q", compression)
}
