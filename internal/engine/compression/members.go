package compression

import (
	"bufio"
	"errors"
	"io"
)

// members reads every member of a file. It allows padding after a member: the zeros that fill a block, or the newline
// of a careless script. Any other byte could be lost data, so it must begin a member.
type members struct {
	stored *bufio.Reader
	// start begins the member that is next in stored. Its reader takes no byte past that member.
	start   func() (io.Reader, error)
	current io.Reader
	started bool
}

func isPadding(b byte) bool { return b == 0 || b == '\n' || b == '\r' || b == ' ' || b == '\t' }

func (m *members) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if m.current == nil {
			if err := m.next(); err != nil {
				return 0, err
			}
		}
		if n, err = m.current.Read(p); errors.Is(err, io.EOF) {
			m.current, err = nil, nil
		}
	}
	return n, err
}

// next returns io.EOF only if nothing but padding is left.
func (m *members) next() error {
	for m.started {
		ahead, err := m.stored.Peek(1)
		if err != nil {
			return err
		}
		if !isPadding(ahead[0]) {
			break
		}
		_, _ = m.stored.Discard(1) // it is buffered
	}
	m.started = true
	member, err := m.start()
	if err == nil {
		m.current = member
	}
	return midStream(err)
}
