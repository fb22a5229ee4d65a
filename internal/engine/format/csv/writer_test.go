package csv

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

func TestWriter(t *testing.T) {
	null := row.NullValue()
	for _, c := range []struct {
		table  format.Table
		names  string
		values []row.Value
		want   string
	}{
		{CSV, "", nil, ""},
		{CSV, "k v", nil, "k,v\n"},
		{CSV, "a b c d", cells("=1+1", "+1", "-1", "@x"), "a,b,c,d\n=1+1,+1,-1,@x\n"},
		{CSV, "a b c d", cells("x,y", "5\"", "\r\n", " a;b\t"), "a,b,c,d\n\"x,y\",\"5\"\"\",\"\r\n\", a;b\t\n"},
		{TSV, "a b", cells("x,y", "x\ty"), "a\tb\nx,y\t\"x\ty\"\n"},
		{CSV, "a b c d", []row.Value{null, row.TextValue(nil), row.Cell(nil, false), row.QuotedEmptyCell()}, "a,b,c,d\n,\"\",,\"\"\n"},
		{CSV, "a b c", []row.Value{row.IntValue(-7), row.DecimalValue(150, 2), row.DateValue(1)}, "a,b,c\n-7,1.50,1970-01-02\n"},
		{CSV, "a", []row.Value{row.TextValue([]byte("x\xed\xa0\xbd"))}, "a\nx\ufffd\n"},
		{CSV, "a", []row.Value{null}, "a\n\"\"\n"},
		{CSV, "a b", []row.Value{null, {}}, "a,b\n\"\",\n"},
		{CSV, "a;b", cells("1;2"), "\"a;b\"\n\"1;2\"\n"},
	} {
		var rows [][]row.Value
		if c.values != nil {
			rows = append(rows, c.values)
		}
		if got := write(t, c.table, strings.Fields(c.names), rows...); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestLeadingSpacesAreReadBack(t *testing.T) {
	expect(t, testFile{text: write(t, CSV, []string{"k", " v"}, cells("a", " 1"))}, "k|v/a| 1")
}

func TestWriterLosesNoRowSilently(t *testing.T) {
	if newWriter(io.Discard, nil, ",").Write(row.Row{}) == nil {
		t.Error("a row with no columns was taken")
	}
	reading, part := io.Pipe()
	reading.Close()
	w := newWriter(part, []string{"k"}, ",")
	if err := w.Write(row.Row{Values: cells(strings.Repeat("x", flushSize))}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Write returned %v", err)
	}
	if err := newWriter(part, []string{"k"}, ",").Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Close returned %v", err)
	}
}

func BenchmarkWrite(b *testing.B) {
	values := cells("1", "2026-04-14 00:46:23", "Zürich", "c111374", "product-230", "some words, and then some more of them", "11", "950.61")
	w := newWriter(io.Discard, strings.Fields("a b c d e f g h"), ",")
	b.SetBytes(int64(len(row.AppendLine(nil, values))))
	for b.Loop() {
		if err := w.Write(row.Row{Values: values}); err != nil {
			b.Fatal(err)
		}
	}
}
