package jsonl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

func objectWithFields(n int) string {
	fields := make([]string, n)
	for i := range fields {
		fields[i] = fmt.Sprintf(`"f%d":%d`, i, i)
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func TestLimitsOfDepthAndWidth(t *testing.T) {
	nested := func(depth int) string { return `{"a":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}" }
	deepest, widest := nested(row.MaxDepth), objectWithFields(row.MaxColumns)
	checkRows(t, fixture{text: deepest + "\n" + widest + "\n" + widest}, deepest, widest, widest)
	checkRows(t, fixture{text: deepest + "\n" + widest, columns: []string{"f19999"}}, `{"f19999":null}`, `{"f19999":19999}`)
	// The second row is read by what the first has taught.
	deepObject := strings.Repeat(`{"a":`, row.MaxDepth+1) + "1" + strings.Repeat("}", row.MaxDepth+1)
	path := "a" + strings.Repeat(".a", row.MaxDepth)
	checkRows(t, fixture{text: deepObject + "\n" + `{"a":` + deepObject + "}", columns: []string{path}},
		`{"`+path+`":1}`, "bad t.jsonl:2: at column 506, arrays and objects are nested more than 100 deep")
	for _, columns := range [][]string{nil, {"b"}} {
		for _, depth := range []int{row.MaxDepth + 1, 1 << 20} {
			checkRows(t, fixture{text: nested(depth), columns: columns},
				"bad t.jsonl:1: at column 106, arrays and objects are nested more than 100 deep")
		}
		checkRows(t, fixture{text: objectWithFields(row.MaxColumns + 1), columns: columns},
			fmt.Sprintf("bad t.jsonl:1: at column %d, the row has more than 20000 columns", len(widest+`"f20000":`)+1))
	}
}

// Comparing each name with every other would take minutes.
func TestANestedObjectMayHaveManyFields(t *testing.T) {
	wide := objectWithFields(200_000)
	text := `{"a":{"f0":"first",` + wide[1:] + "}"
	checkRows(t, fixture{text: text}, `{"a":`+wide+"}")
	checkRows(t, fixture{text: text, columns: []string{"a.f0", "a.f199999"}}, `{"a.f0":0,"a.f199999":199999}`)
}

func TestRecordLimit(t *testing.T) {
	ofSize := func(size int) string { return `{"a":"` + strings.Repeat("x", size-8) + `"}` }
	for _, limit := range []int{20, 3 * blockSize} {
		options := format.Options{MaxRecord: int64(limit)}
		fits := ofSize(limit)
		tooLong := fmt.Sprintf("failed: t.jsonl:2: the row is longer than --max-record (%d bytes)", limit)
		passed := strings.Replace(tooLong, "failed:", "bad", 1) // A line can be passed over.
		for _, long := range []string{ofSize(limit + 1), ofSize(10 * limit)} {
			checkRows(t, fixture{text: fits + "\r\n" + long + "\n{}", options: options}, fits, passed, "{}")
			checkRows(t, fixture{text: "[" + fits + ",\n" + long + ",{}]", options: options}, fits, tooLong)
			checkRows(t, fixture{text: "\n" + long, options: options}, tooLong)
			checkRows(t, fixture{name: "t.json", text: "\n" + long, options: options},
				strings.Replace(tooLong, "jsonl", "json", 1)+": if it only wraps the rows, take them out, as with `jq -c '.data[]'`")
		}
	}
}

// A row is read right wherever in it the buffer ends.
func TestAStreamAcrossBuffers(t *testing.T) {
	const tricky = `{"a\n":[-1.5e+3,true,"😀\ud83d"],"b":-Infinity}`
	written := strings.Replace(tricky, "😀", `\ud83d\ude00`, 1)
	for cut := range len(written) + 6 {
		text := "[{}," + strings.Repeat(" ", blockSize-4-cut) + written + ",1234," + written + "]"
		checkRows(t, fixture{text: text}, "{}", tricky, "bad t.jsonl, row 3: a row must be a JSON object, but this is a number", tricky)
	}
}

func TestRowsTakeNoAllocationAndOneBuffer(t *testing.T) {
	const a, b = `{"id":1,"User":{"id":2,"n":"a\n"},"tags":["x",{"y":1.5}]}`, `{"Other":null,"id":3}`
	const rows = 20_000
	for _, text := range []string{strings.Repeat(a+"\n"+b+"\n", rows), "[" + strings.Repeat(a+","+b+",", rows) + "{}]"} {
		for _, columns := range [][]string{nil, {"user.id", "tags", "absent"}} {
			r, err := JSONL.Open(fixture{text: text, columns: columns}.whole())
			if err != nil {
				t.Fatal(err)
			}
			allocations := testing.AllocsPerRun(1, func() {
				for range rows {
					if _, err := r.Next(); err != nil {
						t.Fatal(err)
					}
				}
			})
			if size := len(r.(*reader).in.buf); allocations > rows/1000 || size > blockSize {
				t.Errorf("%.1s with columns %v: %v allocations, and a buffer of %d bytes", text, columns, allocations, size)
			}
			r.Close()
		}
	}
}

func TestFieldsPastTheLastPlaceKeepTheirNames(t *testing.T) {
	start := strings.TrimSuffix(objectWithFields(lastPlace), "}")
	text := start + `,"x":1,"y":2}` + "\n" + start + `,"y":3,"y":4}` + "\n" + start + "}"
	checkRows(t, fixture{text: text, columns: []string{"x", "y"}}, `{"x":1,"y":2}`, `{"x":null,"y":4}`, `{"x":null,"y":null}`)
}
