package task

import (
	"errors"
	"fmt"
	"io"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// An itemWriter writes a part for model.Writing.OrLines. Its first row decides whether that is a table or lines, before
// the part's file is created, and so before that has its name.
type itemWriter struct {
	content  *model.Result_Content
	newTable func() (format.TableWriter, error)
	// linesTo returns where lines go.
	linesTo func() io.Writer

	table format.TableWriter
	lines *format.LineWriter
}

func (w *itemWriter) Write(r row.Row) (err error) {
	switch isItem := r.IsItem(); {
	case isItem && r.Values[0].Kind() != row.Text:
		return fmt.Errorf("the result has the item %s, which is %s, and only dicts and strings can be written: map() it to one of those",
			r.Values[0], r.Values[0].Kind())
	case isItem && w.table != nil, !isItem && w.lines != nil:
		return errors.New(model.MixedItems)
	case isItem:
		if w.lines == nil {
			*w.content = model.Result_CONTENT_LINES
			w.lines = format.NewLineWriter(w.linesTo())
		}
		w.lines.EndLine(append(w.lines.Buffer(), r.Values[0].Bytes()...))
		return w.lines.Err()
	case w.table == nil:
		*w.content = model.Result_CONTENT_ROWS
		if w.table, err = w.newTable(); err != nil {
			return err
		}
	}
	return w.table.Write(r)
}

// Close makes an empty part a table. The commit leaves that out if the other parts are lines.
func (w *itemWriter) Close() (err error) {
	if w.lines != nil {
		return w.lines.Close()
	}
	if w.table == nil {
		if w.table, err = w.newTable(); err != nil {
			return err
		}
	}
	return w.table.Close()
}
