package compression

import (
	"io"
	"os"
	"sync"
)

const (
	// decodedInLine is how much text the caller decodes itself, so that a small file or a look at its head costs no goroutine.
	decodedInLine = 1 << 20
	// The decoder may be textBlocks ahead of the caller, which is about one block of bzip2, and the file storedBlocks ahead of it.
	blockSize                = 256 << 10
	textBlocks, storedBlocks = 4, 2
)

// An aheadReader decodes in a goroutine of its own, so that a large file keeps a second core busy. The file is still
// read only within calls of Read. Its errors and its stalls are therefore the caller's, and Close never waits for storage.
type aheadReader struct {
	file    io.Reader
	decoder io.ReadCloser
	inLine  int // bytes that the caller has decoded

	// The rest is nil until the goroutine starts.
	stored, text *blockQueue
	// toFill is stored.empty until the file has ended or failed.
	toFill     chan *block
	stop, done chan struct{}
}

// Read returns the decoder's bytes and then its error, just as if it called the decoder.
func (r *aheadReader) Read(p []byte) (int, error) {
	if r.inLine < decodedInLine {
		n, err := r.decoder.Read(p)
		if err == nil {
			r.inLine += n
		}
		return n, err
	}
	if r.text == nil {
		r.start()
	}
	for r.text.current == nil {
		select {
		case r.text.current = <-r.text.full:
		case b := <-r.toFill:
			r.readFileInto(b)
		}
	}
	return r.text.readCurrent(p)
}

func (r *aheadReader) start() {
	r.stored, r.text = newBlockQueue(storedBlocks), newBlockQueue(textBlocks)
	r.toFill = r.stored.empty
	r.stop, r.done = make(chan struct{}), make(chan struct{})
	go r.decode()
}

func (r *aheadReader) readFileInto(b *block) {
	n, err := r.file.Read(b.memory[:])
	b.unread, b.err = b.memory[:n], err
	r.stored.full <- b
	if err != nil {
		r.toFill = nil
	}
}

func (r *aheadReader) decode() {
	defer close(r.done)
	for err := error(nil); err == nil; {
		select {
		case b := <-r.text.empty:
			size := 0
			for n := 0; size < blockSize && err == nil; size += n {
				n, err = r.decoder.Read(b.memory[size:])
			}
			b.unread, b.err = b.memory[:size], err
			r.text.full <- b
		case <-r.stop:
			return
		}
	}
}

// Close may be called once.
func (r *aheadReader) Close() error {
	if r.text != nil {
		close(r.stop)
		<-r.done
		r.stored.release()
		r.text.release()
	}
	return r.decoder.Close()
}

// decoderInput is what an aheadReader's decoder reads: at first the file itself, and then the blocks that Read takes from it.
type decoderInput struct{ r *aheadReader }

func (in decoderInput) Read(p []byte) (int, error) {
	stored := in.r.stored
	if stored == nil {
		return in.r.file.Read(p)
	}
	if stored.current == nil {
		select {
		case stored.current = <-stored.full:
		case <-in.r.stop:
			return 0, os.ErrClosed
		}
	}
	return stored.readCurrent(p)
}

// A block is some bytes of a stream, and the error that follows them.
type block struct {
	memory *[blockSize]byte
	unread []byte
	err    error
}

var blockMemory = sync.Pool{New: func() any { return new([blockSize]byte) }}

// A blockQueue passes a fixed number of blocks between two goroutines. Each channel has room for all, so no send waits.
type blockQueue struct {
	blocks      []block
	empty, full chan *block
	// current is the block that is being read, or nil.
	current *block
}

func newBlockQueue(size int) *blockQueue {
	q := &blockQueue{blocks: make([]block, size), empty: make(chan *block, size), full: make(chan *block, size)}
	for i := range q.blocks {
		q.blocks[i].memory = blockMemory.Get().(*[blockSize]byte)
		q.empty <- &q.blocks[i]
	}
	return q
}

// readCurrent keeps a block that has an error, so that every later call returns that too.
func (q *blockQueue) readCurrent(p []byte) (int, error) {
	b := q.current
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	switch {
	case len(b.unread) > 0:
	case b.err != nil:
		return n, b.err
	default:
		q.current = nil
		q.empty <- b
	}
	return n, nil
}

func (q *blockQueue) release() {
	for _, b := range q.blocks {
		blockMemory.Put(b.memory)
	}
}
