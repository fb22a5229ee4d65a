package python

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"
	"sync/atomic"

	"github.com/sheaf-mr/sheaf/internal/program/python/pickle"
)

// A message is a byte for its kind, its length in four bytes, and its content. python/sheaf/_task_wire.py is the other end.
//
// A run is begin, any number of frames of records, and end. Each holds a pickle, and Python answers each with done, or
// else with failed, after which it passes over the rest of the run. Those two hold a reply, as JSON.
const (
	beginMessage, recordsMessage, endMessage = 'B', 'R', 'E'
	// keptMessage is a frame of records that Python need not send back. See keeper.
	keptMessage                              = 'K'
	itemsMessage, doneMessage, failedMessage = 'I', 'D', 'F'

	headerSize = 5
)

// The contents of all items messages make up one stream. It has a pickle for each item, and these between them.
const (
	// endOfRecord follows the items that a record, or a group, has led to.
	endOfRecord = '\n'
	// resultPrefix, and a number in two bytes, come before an item of any result but the first.
	resultPrefix = 'r'
	// keptRecord stands for an item that is the record itself. So does keyedRecord, but a pickle follows that has a key for it.
	keptRecord, keyedRecord = '=', '+'
)

// sharedWords are the start of a file that both processes map. Python sets them at the cost of a store, and they outlast
// its death. The rest of the file takes its stack when it crashes or stalls.
type sharedWords struct {
	// position is the number, within the run, of the record or the group that Python has last started on.
	position atomic.Int64
	// returned is set whenever a function of the user's returns or yields.
	returned atomic.Int64
	// waiting is set while Python waits for the wire, and inBatch while it works on a batch.
	waiting, inBatch atomic.Int64
	// skipping is 1 more than the number of a group whose other rows are not wanted.
	skipping atomic.Int64
}

// A reply is the content of a done or a failed message.
type reply struct {
	// Batch is the largest size of the stage's map_batches, or 0.
	Batch int `json:"batch"`
	// Columns, unless it is nil, has all that the stage can look at of a row.
	Columns []string `json:"columns"`
	// PassesRows says that the stage's results include the rows themselves, so Columns holds only for a keptMessage.
	PassesRows bool             `json:"passes_rows"`
	Counts     map[string]int64 `json:"counts"`

	Cause     string `json:"cause"`
	Traceback string `json:"traceback"`
	Permanent bool   `json:"permanent"`
	// DiskFull says that the exception is, or comes of, a write that had no room.
	DiskFull bool `json:"disk_full"`
	// Importing has the top-level modules whose import has raised.
	Importing []string `json:"importing"`
}

// beginPickle starts a message in buffer, for endPickle to finish.
func beginPickle(e *pickle.Encoder, buffer []byte, kind byte) {
	e.Begin(append(buffer[:0], kind, 0, 0, 0, 0))
}

func endPickle(e *pickle.Encoder) []byte {
	message := e.End()
	binary.LittleEndian.PutUint32(message[1:], uint32(len(message)-headerSize))
	return message
}

// A receiver reads Python's messages.
type receiver struct {
	in *bufio.Reader
	// left is how much of the current items message has not been read.
	left int
}

// An answer ends the items that Python has for one message.
type answer struct {
	reply
	failed bool
}

func (a *answer) Error() string { return "Python has answered within an item" }

// items returns more of the stream of items, which is borrowed until the next call. At a done or a failed message it
// returns that as an *answer.
func (r *receiver) items() ([]byte, error) {
	for r.left == 0 {
		var header [headerSize]byte
		if _, err := io.ReadFull(r.in, header[:]); err != nil {
			return nil, err
		}
		size := binary.LittleEndian.Uint32(header[1:])
		switch kind := header[0]; kind {
		case itemsMessage:
			r.left = int(size)
		case doneMessage, failedMessage:
			return nil, r.answer(kind == failedMessage, size)
		default:
			return nil, pickle.ErrGarbled
		}
	}
	if _, err := r.in.Peek(1); err != nil {
		return nil, err
	}
	data, _ := r.in.Peek(min(r.left, r.in.Buffered())) // Neither this nor Discard needs to read.
	_, _ = r.in.Discard(len(data))
	r.left -= len(data)
	return data, nil
}

func (r *receiver) answer(failed bool, size uint32) error {
	content, err := io.ReadAll(io.LimitReader(r.in, int64(size)))
	if err != nil {
		return err
	}
	if len(content) < int(size) {
		return io.ErrUnexpectedEOF
	}
	a := &answer{failed: failed}
	if json.Unmarshal(content, &a.reply) != nil {
		return pickle.ErrGarbled
	}
	return a
}
