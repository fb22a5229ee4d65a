package task

import (
	"cmp"
	"context"
	"io"
	"maps"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// runRepeatably is Run for a task that may start again within its attempt. An attempt can create its file only once,
// so that waits in scratch until the task has succeeded.
func runRepeatably(ctx context.Context, t *model.Task, host child.Host, prepare func(*Attempt) (Work, error)) (*model.Result, error) {
	file := &spool{dir: t.Scratch}
	defer file.close()
	for {
		file.reset()
		late := &lateHost{Host: host, file: file}
		a := &Attempt{ctx: ctx, task: t, host: late}
		result, err := a.run(prepare)
		if err != nil {
			return nil, err
		}
		if !a.mustStartAgain() {
			return result, late.flush(a)
		}
		maps.Copy(a.aside.failed, t.FatalRecords)
		t.FatalRecords = a.aside.failed
	}
}

// mustStartAgain reports whether a bad record may have left files. Code in this process writes them all in one
// directory, so only a run without the record can take them back.
func (a *Attempt) mustStartAgain() bool { return len(a.aside.failed) > 0 && a.hasRunDir.Load() }

type lateHost struct {
	child.Host
	file             *spool
	created, asLines bool
}

func (h *lateHost) Create(asLines bool) (io.WriteCloser, error) {
	h.created, h.asLines = true, asLines
	return h, nil
}

func (h *lateHost) Write(p []byte) (int, error) { return h.file.Write(p) }
func (h *lateHost) Close() error                { return nil }

func (h *lateHost) flush(a *Attempt) error {
	if !h.created {
		return nil
	}
	defer a.meter.reportTo(h.Host)()
	file, err := h.Host.Create(h.asLines)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(file, io.NewSectionReader(h.file, 0, h.file.size()), make([]byte, spoolMemory))
	return a.unwritable(cmp.Or(err, file.Close()))
}
