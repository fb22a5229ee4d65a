package child

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"

	"google.golang.org/protobuf/proto"
)

// A frame is a big-endian length and then one message. The longest is a task that lists many small files.
const (
	headerSize = 4
	maxFrame   = 64 << 20
)

// errGarbled means that the other end is alive but does not speak the protocol.
var errGarbled = errors.New("garbled message")

func encodeFrame(m proto.Message) ([]byte, error) {
	frame, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, headerSize), m)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errGarbled, err)
	}
	size := len(frame) - headerSize
	if size > maxFrame {
		return nil, frameTooLong(int64(size))
	}
	binary.BigEndian.PutUint32(frame, uint32(size))
	return frame, nil
}

func readFrame(r io.Reader, m proto.Message) error {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return err
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if size > maxFrame {
		return frameTooLong(size)
	}
	var body bytes.Buffer // Grows with what arrives, not with what the header promises.
	body.Grow(int(min(size, bytes.MinRead)) + bytes.MinRead)
	if _, err := io.CopyN(&body, r, size); err != nil {
		return err
	}
	if err := proto.Unmarshal(body.Bytes(), m); err != nil {
		return fmt.Errorf("%w: %w", errGarbled, err)
	}
	return nil
}

func frameTooLong(size int64) error {
	return fmt.Errorf("%w: %d bytes, and the limit is %d", errGarbled, size, maxFrame)
}

// A wire is one end of two sockets, one for each direction. Any goroutine may send, and one may receive.
type wire struct {
	conn *net.UnixConn
	in   *bufio.Reader
	// out is a blocking file, which keeps it out of Go's poller. That would wake a thread whenever the other end has
	// read a message.
	out     *os.File
	sending sync.Mutex
	// descriptors holds those that have arrived with messages that have yet to be read.
	descriptors []int
}

// newWire takes the sockets over. Descriptors that the other end sends are dropped, unless the wire accepts them.
func newWire(in, out *os.File, acceptDescriptors bool) (*wire, error) {
	defer in.Close()
	conn, err := net.FileConn(in)
	if err != nil {
		out.Close()
		return nil, err
	}
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		out.Close()
		return nil, errors.New("not a Unix socket")
	}
	w := &wire{conn: unixConn, in: bufio.NewReader(conn), out: out}
	if acceptDescriptors {
		w.in.Reset(descriptorReader{w})
	}
	return w, nil
}

func (w *wire) close() {
	w.conn.Close()
	w.out.Close()
}

// send writes a message and, unless file is nil, a copy of its descriptor.
func (w *wire) send(m proto.Message, file *os.File) error {
	frame, err := encodeFrame(m)
	if err != nil {
		return err
	}
	w.sending.Lock()
	defer w.sending.Unlock()
	var n int
	if file != nil {
		n, err = w.sendWith(frame, file)
	}
	if err == nil && n < len(frame) {
		_, err = w.out.Write(frame[n:])
	}
	return err
}

// sendWith sends a descriptor with at least the start of a frame.
func (w *wire) sendWith(frame []byte, file *os.File) (n int, err error) {
	out, err := w.out.SyscallConn()
	if err != nil {
		return 0, err
	}
	closedErr := out.Write(func(fd uintptr) (done bool) {
		for {
			n, err = syscall.SendmsgN(int(fd), frame, syscall.UnixRights(int(file.Fd())), nil, 0)
			if !errors.Is(err, syscall.EINTR) {
				return true
			}
		}
	})
	return n, cmp.Or(closedErr, err)
}

func (w *wire) receive(m proto.Message) error { return readFrame(w.in, m) }

// takeFile returns the descriptor of the message just received, or nil if the process had no room for one.
func (w *wire) takeFile(name string) *os.File {
	if len(w.descriptors) == 0 {
		return nil
	}
	fd := w.descriptors[0]
	w.descriptors = w.descriptors[1:]
	return os.NewFile(uintptr(fd), name)
}

// A descriptorReader reads a wire's bytes, and queues the descriptors among them.
type descriptorReader struct{ *wire }

func (r descriptorReader) Read(p []byte) (int, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	n, controlSize, _, _, err := r.conn.ReadMsgUnix(p, control) // Marks them close-on-exec.
	if err != nil {
		return 0, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:controlSize])
	if err != nil {
		return n, err
	}
	for _, m := range messages {
		fds, err := syscall.ParseUnixRights(&m)
		if err != nil {
			return n, err
		}
		r.descriptors = append(r.descriptors, fds...)
	}
	return n, nil
}
