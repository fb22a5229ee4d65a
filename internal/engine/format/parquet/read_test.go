package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestOldFormsOfListsAndMapsAreRead(t *testing.T) {
	list := groupElement("a", pq.Required, 1, deprecated.List)
	x, y := intElement("x", pq.Required), intElement("y", pq.Required)
	for name, test := range map[string]struct {
		schema []pq.SchemaElement
		leaves int
		want   string
	}{
		"bare values":         {[]pq.SchemaElement{intElement("a", pq.Repeated)}, 1, `[1,2]`},
		"bare groups":         {[]pq.SchemaElement{groupElement("a", pq.Repeated, 1), x}, 1, `[{"x":1},{"x":2}]`},
		"two levels":          {[]pq.SchemaElement{list, intElement("e", pq.Repeated)}, 1, `[1,2]`},
		"three levels":        {[]pq.SchemaElement{list, groupElement("bag", pq.Repeated, 1), x}, 1, `[1,2]`},
		"Avro's":              {[]pq.SchemaElement{list, groupElement("array", pq.Repeated, 1), x}, 1, `[{"x":1},{"x":2}]`},
		"Thrift's":            {[]pq.SchemaElement{list, groupElement("a_tuple", pq.Repeated, 1), x}, 1, `[{"x":1},{"x":2}]`},
		"groups of two":       {[]pq.SchemaElement{list, groupElement("e", pq.Repeated, 2), x, y}, 2, `[{"x":1,"y":1},{"x":2,"y":2}]`},
		"a misannotated map":  {[]pq.SchemaElement{groupElement("a", pq.Required, 1, deprecated.MapKeyValue), groupElement("m", pq.Repeated, 2), x, y}, 2, `{"1":1,"2":2}`},
		"a map with no value": {[]pq.SchemaElement{groupElement("a", pq.Required, 1, deprecated.Map), groupElement("m", pq.Repeated, 1), x}, 1, `[1,2]`},
	} {
		t.Run(name, func(t *testing.T) {
			// The first row goes on in the second page.
			pages := []madePage{plainPage(1, levelRuns("0"), levelRuns("1"), littleEndian(1)), plainPage(2, levelRuns("10"), levelRuns("10"), littleEndian(2))}
			f := madeFile{schema: test.schema, rows: 2, chunks: slices.Repeat([][]madePage{pages}, test.leaves)}.stored()
			wantRows(t, f, `{"a":`+test.want+`}`, `{"a":`+test.want[:1]+test.want[len(test.want)-1:]+`}`)
		})
	}
	t.Run("two levels within two levels", func(t *testing.T) {
		schema := []pq.SchemaElement{list, groupElement("e", pq.Repeated, 1, deprecated.List), intElement("e", pq.Repeated)}
		page := plainPage(4, levelRuns("0211"), levelRuns("2212"), littleEndian(1, 2, 3))
		wantRows(t, madeFile{schema: schema, rows: 1, chunks: [][]madePage{{page}}}.stored(), `{"a":[[1,2],[],[3]]}`)
	})
}

func TestOddWritersAreUnderstood(t *testing.T) {
	for name, change := range map[string]func(*madeFile, *madePage){
		"LZ4 in Hadoop's blocks": func(m *madeFile, p *madePage) {
			m.codec = pq.Lz4
			var blocks []byte
			for value := range slices.Chunk(p.body, 4) {
				blocks = slices.Concat(blocks, []byte{0, 0, 0, 4, 0, 0, 0, 5, 4 << 4}, value)
			}
			p.store(blocks)
		},
		"LZ4 in a bare block": func(m *madeFile, p *madePage) {
			m.codec = pq.Lz4
			p.store(append([]byte{12 << 4}, p.body...))
		},
		"a chunk that is longer than it says": func(m *madeFile, _ *madePage) {
			m.edit = func(f *pq.FileMetaData) { f.RowGroups[0].Columns[0].MetaData.TotalCompressedSize -= 15 }
		},
		"an annotation that does not fit": func(m *madeFile, _ *madePage) { m.schema[0].ConvertedType = thrift.New(deprecated.UTF8) },
		"an unknown annotation":           func(m *madeFile, _ *madePage) { m.schema[0].LogicalType.Value = &pq.GeometryType{CRS: "x"} },
		"an index page and an empty page": func(m *madeFile, p *madePage) {
			m.chunks[0] = []madePage{{PageHeader: pq.PageHeader{Type: pq.IndexPage}}, plainPage(0), *p}
		},
	} {
		t.Run(name, func(t *testing.T) { wantRows(t, threeInts(change), `{"n":1}`, `{"n":2}`, `{"n":3}`) })
	}
	t.Run("levels with the highest bit first", func(t *testing.T) {
		page := plainPage(3, []byte{0b10_01_00_00}, littleEndian(7))
		page.DataPageHeader.V.DefinitionLevelEncoding = pq.BitPacked
		schema := []pq.SchemaElement{groupElement("s", pq.Optional, 1), intElement("n", pq.Optional)}
		wantRows(t, madeFile{schema: schema, rows: 3, chunks: [][]madePage{{page}}}.stored(), `{"s":{"n":7}}`, `{"s":{"n":null}}`, `{"s":null}`)
	})
}

func TestDecimalsOfAnyLengthAreExact(t *testing.T) {
	g := rowtest.New(1)
	for range 5000 {
		stored := make([]byte, 1+g.IntN(40))
		filler := rowtest.OneOf[byte](g, 0, 0xff)
		for i := range stored {
			stored[i] = rowtest.OneOf(g, filler, filler, byte(g.Uint32()))
		}
		n := new(big.Int).SetBytes(stored)
		if stored[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
		}
		scale := g.IntN(60)
		c := valueConverter{layout: valueLayout{typ: &model.Type{Precision: 100, Scale: int32(scale)}}}
		got := c.decimal(stored)
		want := new(big.Rat).SetFrac(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
		testkit.Equal(t, string(row.AppendText(nil, got)), want.FloatString(scale))
		testkit.Equal(t, got.IsLiteral(), !n.IsInt64())
	}
}

// wideFile has so many columns, each with so many pages of 1,000 rows. Every value is the number of its row.
func wideFile(columns, pages int) *storedFile {
	m := madeFile{topColumns: int32(columns), rows: int64(1000 * pages)}
	var chunk []madePage
	for p := range pages {
		var values []byte
		for i := range 1000 {
			values = binary.LittleEndian.AppendUint32(values, uint32(1000*p+i))
		}
		chunk = append(chunk, plainPage(1000, values))
	}
	for i := range columns {
		m.schema = append(m.schema, intElement(fmt.Sprint("c", i), pq.Required))
		m.chunks = append(m.chunks, chunk)
	}
	return m.stored()
}

// countWide reads a wideFile, and checks its values.
func countWide(t *testing.T, f *storedFile) (rows int) {
	testkit.Check(t, f.each(f.whole(), func(r row.Row) error {
		for _, v := range r.Values {
			if v.Int64() != int64(rows) {
				return fmt.Errorf("row %d has %s", rows, v)
			}
		}
		rows++
		return nil
	}))
	testkit.Equal(t, []int{f.open, f.mostOpen}, []int{0, 1})
	return rows
}

func TestOnlyTheColumnsInUseAreFetched(t *testing.T) {
	data := wideFile(10, 25).data
	for _, test := range []struct {
		columns  []string
		requests int
	}{{nil, 1}, {[]string{"c3"}, 2}, {[]string{"c4", "c2", "c3"}, 2}, {[]string{"c1", "c5"}, 3}} {
		f := &storedFile{data: data, wanted: onlyColumns(test.columns...)}
		testkit.Equal(t, countWide(t, f), 25_000)
		testkit.Equal(t, f.requests, test.requests)
		testkit.Equal(t, (f.fetched-tailBytes)/100_000, len(test.columns))
	}
	small := wideFile(10, 2)
	countWide(t, small)
	testkit.Equal(t, small.requests, 1)
}

func TestALargeChunkIsStreamedWithNoAllocationForARow(t *testing.T) {
	const pages = 2 * maxWindow / 4000
	f := wideFile(1, pages)
	allocated := bytesAllocatedBy(func() { testkit.Equal(t, countWide(t, f), 1000*pages) })
	if allocated > maxWindow*3/2 || f.requests > 5 {
		t.Errorf("%d bytes were read in %d requests, with %d bytes allocated", len(f.data), f.requests, allocated)
	}
}

func TestThousandsOfColumnsNeedFewRequests(t *testing.T) {
	f := wideFile(3000, 1)
	testkit.Equal(t, countWide(t, f), 1000)
	testkit.Equal(t, f.requests, 3) // the tail, the rest of the footer, and the row group
}

func TestAnErrorOfTheStorageKeepsItsClass(t *testing.T) {
	data := wideFile(3000, 1).data
	for _, cause := range []error{model.Problemf(model.Problem_CLASS_UNFIT, "no route"), errors.New("no route")} {
		for ok := range 3 {
			_, err := (&storedFile{data: data, fail: cause, okRequests: ok}).json()
			problem, _ := errors.AsType[*model.Problem](err)
			if !errors.Is(err, cause) || problem.GetClass() != model.Problem_CLASS_UNFIT || strings.Contains(err.Error(), "corrupt") {
				t.Errorf("after %d requests: %v", ok, err)
			}
		}
	}
}
