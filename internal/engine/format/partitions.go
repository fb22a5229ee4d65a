package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// This file names the directories of a partitioned result, which directories.go reads back.

// escapedByHive marks the bytes that Hive and Spark write as %XX. Spark would read such an escape as one character, so
// the bytes of other UTF-8 must stay as they are.
var escapedByHive = func() (escaped [256]bool) {
	for b := range byte(' ') {
		escaped[b] = true
	}
	for _, b := range []byte("\"#%'*/:=?\\\x7f{[]^") {
		escaped[b] = true
	}
	return escaped
}()

func needsEscape(b byte) bool { return escapedByHive[b] }

// CheckPartitionColumn refuses a column that other programs would not read back from directories. Its type may be nil.
func CheckPartitionColumn(name string, typ *model.Type) error {
	switch kind := typ.GetKind(); {
	case strings.HasPrefix(name, "_") || strings.HasPrefix(name, "."):
		return fmt.Errorf("the column %q cannot name directories, since readers pass over those that start with %c: rename it", name, name[0])
	case slices.ContainsFunc([]byte(name), needsEscape) || !utf8.ValidString(name) || len(name) > maxNameBytes/2:
		return fmt.Errorf("the column %q cannot name directories: give it a name of up to %d bytes, without control characters or any of %s",
			name, maxNameBytes/2, `"#%'*/:=?\{[]^`)
	case kind == model.Type_KIND_BYTES || kind >= model.Type_KIND_LIST:
		return fmt.Errorf("the column %q cannot name directories, since it holds bytes or nested values", name)
	}
	return nil
}

// WithoutPartitionColumns returns the columns that the files of a partitioned result have.
func WithoutPartitionColumns(all *model.Schema, by []string) (*model.Schema, error) {
	places, err := row.Match(by, all.Names())
	if err != nil {
		return nil, err
	}
	stored := &model.Schema{}
	for i, column := range all.Columns {
		if !slices.Contains(places, row.Place{Column: i}) {
			stored.Columns = append(stored.Columns, column)
		}
	}
	if len(stored.Columns) == 0 && len(all.Columns) > 0 {
		return nil, fmt.Errorf("--partition-by moves %s from the files to the names of their directories, and the rows have no other column: "+
			"keep one, or count the rows with --aggregate count", row.ListNames(by))
	}
	return stored, nil
}

// AppendPartitionValue appends what follows NAME= in the name of a directory. It refuses a value that would not be read back.
func AppendPartitionValue(dst []byte, name string, v row.Value) ([]byte, error) {
	if v.IsNull() {
		return append(dst, hiveNull...), nil
	}
	start := len(dst)
	dst = row.AppendText(dst, v)
	switch text := dst[start:]; {
	case v.Kind() == row.Bytes || v.Kind().IsNested():
		return dst, errors.New("it is bytes or a nested value")
	case string(text) == hiveNull:
		return dst, errors.New("readers would take it for null")
	case !utf8.Valid(text):
		return dst, errors.New("it is not UTF-8")
	case len(text) == len("null") && strings.EqualFold(string(text), "null"):
		// DuckDB takes this word for null too, unless it has an escape.
		dst = fmt.Appendf(dst[:start], "%%%02X%s", text[0], string(text[1:]))
	case slices.ContainsFunc(text, needsEscape):
		dst = appendHiveEscaped(dst[:start], string(text))
	}
	if size := len(name) + len("=") + len(dst) - start; size > maxNameBytes {
		return dst, fmt.Errorf("the name would have %d bytes, and the limit is %d", size, maxNameBytes)
	}
	return dst, nil
}

func appendHiveEscaped(dst []byte, text string) []byte {
	const digits = "0123456789ABCDEF"
	for _, b := range []byte(text) {
		if needsEscape(b) {
			dst = append(dst, '%', digits[b>>4], digits[b&15])
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}
