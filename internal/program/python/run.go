package python

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/task"
	"github.com/sheaf-mr/sheaf/internal/program/python/pickle"
)

const (
	// A frame is sent once it has frameBytes, or frameRecords, which may be empty. Each frame wakes both processes, so it is
	// as large as still fits the pipe and the processor's cache.
	frameBytes, frameRecords = 192 << 10, 4096
	// maxUnanswered is how many frames Python may have, so that it never waits while the next is read.
	maxUnanswered = 3
)

// A run gives Python a sequence of records, and emits the items that it makes of them. One goroutine does both by turns,
// a few frames ahead of Python. It waits for an answer only by counts, so all that it does is repeatable.
type run struct {
	*stage
	process *process
	watcher *watcher
	timeout time.Duration
	dir     string
	// batch is the largest size of the stage's batches, or 0 if it has none.
	batch int

	encoder pickle.Encoder
	// filling is the frame that the encoder is at, or nil.
	filling *frame
	// sent holds the frames whose records a failure may yet name. The last unanswered of them await their answers.
	sent       []*frame
	unanswered int
	// sentMu is held to change sent, which presentKey reads from another goroutine. stopAsking ends its calls.
	sentMu     sync.Mutex
	stopAsking func()
	// added counts the records, and ended those whose items have all come.
	added, ended int
	// hasEnded says that the end message has been sent, and hasRaised that Python has answered with failed.
	hasEnded, hasRaised bool

	decoder  pickle.Decoder
	restorer pickle.Restorer
	// keeping says that the records are sent as a keptMessage.
	keeping bool
	keeper  keeper
}

// A frame is one message of records.
type frame struct {
	records
	// first is the number of the first within the run.
	first   int
	message []byte
}

// has reports whether the frame holds the record with this number in the run.
func (f *frame) has(number int) bool { return number >= f.first && number < f.first+len(f.list) }

// begin starts a run, and waits until Python has imported the job and built the stage's classes.
func (s *stage) begin(name string, timeout time.Duration) (_ *run, err error) {
	r := &run{stage: s, timeout: timeout}
	if r.process, err = s.program.warmProcess(s.attempt); err != nil {
		return nil, err
	}
	if r.dir, err = s.attempt.NewRunDir(); err != nil {
		return nil, err
	}
	// A row may take more room in Python's form than in its file's.
	const growth, least, most = 4, 1 << 20, 1 << 30
	r.decoder = pickle.Decoder{More: r.process.items, Limit: int(min(max(growth*s.attempt.Task().Spec.MaxRecord, least), most))}
	words := r.process.words
	words.position.Store(-1)
	words.inBatch.Store(0)
	words.skipping.Store(0)
	r.watcher = watch(s.attempt.Context(), r.process, s.attempt.StallTimeout())
	r.stopAsking = s.attempt.AskForKey(r.presentKey)
	r.process.outgoing <- s.request(name, r.dir)
	started, err := r.receive()
	if err != nil {
		r.close()
		return nil, err
	}
	r.batch = started.Batch
	if started.Columns != nil {
		r.encoder.Only = map[string]bool{}
		for _, name := range started.Columns {
			r.encoder.Only[name] = true
		}
		r.keeping, r.keeper.only = started.PassesRows, r.encoder.Only
	}
	r.watcher.started(timeout)
	return r, nil
}

// add sends a map's record.
func (r *run) add(record row.Row, place task.Place) error {
	if r.keeping && !r.keeper.canKeep(record) {
		if err := r.sendWholeRows(); err != nil {
			return err
		}
	}
	f := r.frame()
	var inexact pickle.ColumnSet
	var err error
	if record.Columns == fileColumns {
		r.encoder.Call("sheaf._task_file\nlocal", record.Values...)
	} else {
		inexact, err = r.encoder.Row(record)
	}
	f.add(record, place, inexact)
	r.added++
	if err != nil {
		return r.failure(r.added-1, task.Permanent(err))
	}
	if r.isFull() {
		return r.send()
	}
	return nil
}

// addGroup sends a key with its rows, or with as many as Python may want.
func (r *run) addGroup(key row.Row, rows *task.Groups) error {
	r.frame().add(key, task.Place{}, 0)
	r.added++
	err := r.encoder.BeginGroup(key.Values)
	for err == nil {
		next, ok := rows.NextRow()
		if !ok {
			break
		}
		if r.isFull() {
			r.encoder.EndGroup(true)
			if err := r.send(); err != nil {
				return err
			}
			r.frame()
			_ = r.encoder.BeginGroup(nil) // Only a value can fail.
			if r.process.words.skipping.Load() == int64(r.added) {
				break
			}
		}
		_, err = r.encoder.Row(next)
	}
	if err != nil {
		return r.failure(r.added-1, task.Permanent(err))
	}
	r.encoder.EndGroup(false)
	if r.isFull() {
		return r.send()
	}
	return nil
}

// isFull also counts the copies of the records, which have the columns that are not sent.
func (r *run) isFull() bool {
	return r.encoder.Len() >= frameBytes || len(r.filling.data) >= 2*frameBytes || len(r.filling.list) >= frameRecords
}

func (r *run) frame() *frame {
	if r.filling != nil {
		return r.filling
	}
	r.filling = &frame{}
	if last := len(r.spare) - 1; last >= 0 {
		r.filling, r.spare = r.spare[last], r.spare[:last]
	}
	r.filling.reset()
	r.filling.first = r.added
	kind := byte(recordsMessage)
	if r.keeping {
		kind = keptMessage
	}
	beginPickle(&r.encoder, r.filling.message, kind)
	return r.filling
}

func (r *run) send() error {
	f := r.filling
	r.filling = nil
	f.message = endPickle(&r.encoder)
	r.sentMu.Lock()
	r.sent = append(r.sent, f)
	r.sentMu.Unlock()
	r.unanswered++
	r.process.outgoing <- f.message
	return r.await(maxUnanswered - 1)
}

// sync waits until Python has been through all the records, though some may still wait in a batch.
func (r *run) sync() error {
	if r.filling != nil {
		if err := r.send(); err != nil {
			return err
		}
	}
	return r.await(0)
}

func (r *run) await(unanswered int) error {
	for r.unanswered > unanswered {
		if _, err := r.receive(); err != nil {
			return err
		}
		r.unanswered--
		// Python is at the last record that has ended, or at a later one.
		for i := len(r.sent) - r.unanswered - 1; i >= 0; i-- {
			if f := r.sent[i]; len(f.list) == 0 || f.first+len(f.list) < r.ended {
				r.spare = append(r.spare, f)
				r.sentMu.Lock()
				r.sent = slices.Delete(r.sent, i, i+1)
				r.sentMu.Unlock()
			}
		}
	}
	return nil
}

// end has Python finish its last batches, and keeps the run's files. The run must still be closed.
func (r *run) end() error {
	if err := r.sync(); err != nil {
		return err
	}
	r.sendEnd()
	if _, err := r.receive(); err != nil {
		return err
	}
	r.unanswered--
	r.spare = append(r.spare, r.sent...)
	dir := r.dir
	r.dir = ""
	return r.attempt.KeepRunDir(dir)
}

func (r *run) sendEnd() {
	beginPickle(&r.encoder, nil, endMessage)
	r.process.outgoing <- endPickle(&r.encoder)
	r.unanswered++
	r.hasEnded = true
}

// abandon passes over all that Python has yet to send of a run that has failed, so that it can have another. Its frames
// are never reused, since they may not have been written yet.
func (r *run) abandon() {
	if r.hasRaised {
		return
	}
	if !r.hasEnded {
		r.sendEnd()
	}
	for r.unanswered > 0 && r.process.alive() {
		_, err := r.process.items()
		done, ok := errors.AsType[*answer](err)
		switch {
		case ok && done.failed:
			return
		case ok:
			r.unanswered--
		case err != nil:
			r.process.kill()
		}
	}
}

func (r *run) close() {
	r.stopAsking()
	r.watcher.stop()
	if r.dir != "" {
		r.attempt.DropRunDir(r.dir)
	}
}

// receive emits items until Python answers a message.
func (r *run) receive() (*reply, error) {
	result := 0
	for {
		b, err := r.decoder.Byte()
		switch {
		case err != nil:
		case b == endOfRecord:
			r.ended++
		case b == resultPrefix:
			low, _ := r.decoder.Byte() // The next call has any error.
			high, _ := r.decoder.Byte()
			result = int(high)<<8 | int(low)
		case (b == pickle.Start || b == keptRecord || b == keyedRecord) && (result == 0 || result < len(r.nodes.Results)):
			err = r.emit(result, b)
			result = 0
		default:
			err = pickle.ErrGarbled
		}
		if err == nil {
			continue
		}
		r.decoder.Reset()
		done, ok := errors.AsType[*answer](err)
		if !ok || done.failed {
			return nil, r.explain(err)
		}
		for _, name := range slices.Sorted(maps.Keys(done.Counts)) {
			r.attempt.CountNamed(name, done.Counts[name])
		}
		return &done.reply, nil
	}
}

// emit takes the byte that the item has begun with.
func (r *run) emit(result int, first byte) (err error) {
	var item row.Row
	if first == pickle.Start {
		item, err = r.decoder.Row()
	} else {
		item, err = r.keptItem(first == keyedRecord)
	}
	if _, ok := errors.AsType[*pickle.ValueError](err); ok {
		return refusal{task.Permanent(err)}
	}
	if err != nil {
		return err
	}
	if f, index := r.find(r.ended); f != nil && f.list[index].inexact != 0 {
		r.restorer.Restore(item, f.row(index), f.list[index].inexact)
	}
	if err := r.out.Or(r.out.EmitRowTo(result, item)); err != nil {
		return refusal{err}
	}
	return nil
}

// find returns the frame that has a record, and its index there, or else nil.
func (r *run) find(number int) (*frame, int) {
	for _, f := range r.sent {
		if f.has(number) {
			return f, number - f.first
		}
	}
	if f := r.filling; f != nil && f.has(number) {
		return f, number - f.first
	}
	return nil, 0
}

var beginColumns = row.NewColumns("file", "job", "digest", "params", "nodes", "results", "env", "debugger")

// request returns the begin message.
func (s *stage) request(name, outputDir string) []byte {
	text := func(text string) row.Value { return pickle.Line([]byte(text)) }
	number := func(n int32) row.Value { return row.IntValue(int64(n)) }
	python, step := s.program.python, s.attempt.Step().Python
	var params []string
	for name, value := range python.Params {
		params = append(params, fmt.Sprintf("%s=%s", name, value))
	}
	slices.Sort(params)
	var e pickle.Encoder
	beginPickle(&e, nil, beginMessage)
	_, _ = e.Row(row.Row{Columns: beginColumns, Values: []row.Value{ // Python can hold any text and any int32.
		text(python.File), text(step.Job), text(step.Digest), listOf(params, text),
		listOf(s.nodes.Nodes, number), listOf(s.nodes.Results, number),
		listOf(s.attempt.RunEnv(name, outputDir), text), text(s.attempt.Task().Replay.GetDebugger()),
	}})
	return endPickle(&e)
}

func listOf[T any](elements []T, convert func(T) row.Value) row.Value {
	list, start := row.Begin(nil, row.List)
	for _, element := range elements {
		list = row.Append(list, convert(element))
	}
	return row.End(list, start)
}
