package parquet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func declaredTypes(f *storedFile) string {
	var all []string
	for _, column := range testkit.Must(Parquet.Inspect(f.piece(f.whole()))).Schema.Columns {
		name := types.String(column.Type)
		if t := column.Type; t.Kind == model.Type_KIND_TIME || t.Kind == model.Type_KIND_TIMESTAMP {
			name += fmt.Sprintf("(%d,%v)", t.Scale, t.Utc)
		}
		all = append(all, name)
	}
	return strings.Join(all, " ")
}

func TestFilesOfPeersAreRead(t *testing.T) {
	dir := t.TempDir()
	printed := peers.Python(t, dir, string(testkit.Must(os.ReadFile("testdata/make_files.py"))))
	want := strings.Split(strings.TrimSpace(printed), "\n")
	peers.DuckDB(t, dir, `
COPY (FROM 'rows-none-1.0.parquet') TO 'rows-duckdb-1.parquet';
COPY (FROM 'rows-none-1.0.parquet') TO 'rows-duckdb-2.parquet' (PARQUET_VERSION V2, COMPRESSION zstd);
COPY (SELECT (-128)::TINYINT a, 65535::USMALLINT b, 4294967295::UINTEGER c, 0.1::FLOAT d, -1.5::DECIMAL(4,1) e, 1.25::DECIMAL(18,4) f,
  'x'::ENUM('x') g, '{"a":1}'::JSON h, '00112233-4455-6677-8899-aabbccddeeff'::UUID i, '\xFFa'::BLOB j, TIME '01:02:03.000004' k,
  TIMESTAMP_MS '1969-12-31 23:59:59.999' l, TIMESTAMPTZ '2020-01-02 03:04:05.000006+00' m) TO 'duckdb.parquet';`)
	load := func(name string) *storedFile {
		return &storedFile{data: testkit.Must(os.ReadFile(filepath.Join(dir, name)))}
	}
	matching := func(pattern string) []string { return testkit.Must(filepath.Glob(filepath.Join(dir, pattern))) }

	testkit.Equal(t, len(matching("rows-*")), 24)
	for _, path := range matching("rows-*") {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			f := load(name)
			wantRows(t, f, want...)
			for _, sampled := range []bool{false, true} {
				if got := testkit.Must(f.json(f.cut(int64(len(f.data)/7), sampled)...)); !slices.Equal(got, want) {
					t.Errorf("pieces with Sampled %v have %d rows, which are not the file's", sampled, len(got))
				}
			}
		})
	}

	t.Run("types", func(t *testing.T) {
		wantRows(t, load("duckdb.parquet"), `{"a":-128,"b":65535,"c":4294967295,"d":0.1,"e":-1.5,"f":1.2500,"g":"x","h":"{\"a\":1}",`+
			`"i":"00112233-4455-6677-8899-aabbccddeeff","j":"\\xFFa","k":"01:02:03.000004","l":"1969-12-31T23:59:59.999","m":"2020-01-02T03:04:05.000006Z"}`)
		testkit.Equal(t, declaredTypes(load("duckdb.parquet")),
			"int8 uint16 uint32 float32 decimal(4,1) decimal(18,4) text text text bytes time(6,false) timestamp(3,false) timestamp(6,true)")
		wantRows(t, load("scalars.parquet"),
			`{"half":-1.5,"nothing":null,"fixed":"a\\x00","clock":"00:00:00.001","fine":"00:00:00.000000001","instant":"1969-12-31T23:59:59.999999999Z"}`,
			`{"half":5.9604645e-08,"nothing":null,"fixed":null,"clock":"23:59:59.999","fine":null,"instant":"1970-01-01T00:00:00.000000001Z"}`)
		wantRows(t, load("int96.parquet"), `{"t":"1969-12-31T23:59:59.999999999"}`, `{"t":"1970-01-01T00:00:00.000000001"}`)
	})

	t.Run("pages that compress very well", func(t *testing.T) {
		wantRows(t, load("same.parquet"), slices.Repeat([]string{`{"n":7}`}, 200_000)...)
	})

	t.Run("a sample has its share of the rows", func(t *testing.T) {
		f := load("rows-plain-1.0.parquet")
		tenth := int64(len(f.data)) / 10
		got := testkit.Must(f.json(&model.Piece{Offset: 5 * tenth, Length: tenth, Sampled: true}))
		testkit.Equal(t, got, want[750:900])
	})

	t.Run("each row group starts a piece", func(t *testing.T) {
		f := load("rows-groups-1.0.parquet")
		starts := testkit.Must(Parquet.Inspect(f.piece(f.whole()))).Starts
		testkit.Equal(t, len(starts), 22)
		for i, start := range starts {
			testkit.Equal(t, testkit.Must(f.json(&model.Piece{Offset: start, Length: 1})), want[70*i:min(70*i+70, len(want))])
		}
	})

	t.Run("columns are selected as from whole rows", func(t *testing.T) {
		names := []string{"USER.id", "text", "user.items", "attrs.p7", "attrs.pre3.n", "user", "absent", "user.absent", "id.x"}
		f, selector := load("rows-snappy-2.0.parquet"), row.NewSelector(names...)
		var selected []string
		var declared []*model.Type
		testkit.Check(t, f.each(f.whole(), func(r row.Row) error {
			r, err := selector.Select(r)
			selected, declared = append(selected, string(row.AppendObject(nil, r))), r.Columns.Types
			return err
		}))
		f.wanted = onlyColumns(names...)
		wantRows(t, f, selected...)
		r := testkit.Must(Parquet.Open(f.piece(f.whole())))
		testkit.Equal(t, fmt.Sprint(testkit.Must(r.Next()).Columns.Types), fmt.Sprint(declared))

		f.wanted = onlyColumns("user.id")
		testkit.Equal(t, len(testkit.Must(newReader(f.piece(f.whole()))).columns), 1)

		f = load("int96.parquet")
		f.wanted = &model.RowReading{AllColumns: true, Spellings: []string{"other", " T"}}
		wantRows(t, f, `{" T":"1969-12-31T23:59:59.999999999"}`, `{" T":"1970-01-01T00:00:00.000000001"}`)
	})

	t.Run("damage gives rows or an error", func(t *testing.T) {
		g := rowtest.New(1)
		for _, path := range matching("few-*") {
			good := load(filepath.Base(path)).data
			for i := range 100 {
				data := slices.Clone(good)
				for range 1 + g.IntN(3) {
					data[g.IntN(len(data))] = rowtest.OneOf(g, 0, 1, 0x7f, 0xff, byte(g.Uint32()))
				}
				checkDamaged(t, data, i%4 == 0)
			}
		}
	})
}
