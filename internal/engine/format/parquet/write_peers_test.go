package parquet

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A peerFiles writes Parquet files, each with its schema and rows beside it as JSON, for testdata/check_written.py.
type peerFiles struct {
	t   *testing.T
	dir string
}

func (p peerFiles) add(name string, schema *model.Schema, compression string, rows [][]row.Value) {
	data, err := writeRows(schema, compression, rows)
	testkit.Check(p.t, err)
	wanted := struct {
		Columns []*model.Column `json:"columns"`
		Rows    []any           `json:"rows"`
	}{schema.Columns, []any{}}
	for _, values := range rows {
		wanted.Rows = append(wanted.Rows, plainJSON(rowtest.List(values...)))
	}
	path := filepath.Join(p.dir, name)
	testkit.Check(p.t, os.WriteFile(path+".parquet", data, 0o644))
	testkit.Check(p.t, os.WriteFile(path+".json", testkit.Must(json.Marshal(wanted)), 0o644))
}

// plainJSON gives numbers as text, times as nanoseconds, a struct as its values, and a map as pairs.
func plainJSON(v row.Value) any {
	parts := []any{}
	switch v.Kind() {
	case row.Missing, row.Null:
		return nil
	case row.Bool:
		return v.Bool()
	case row.Bytes:
		return hex.EncodeToString(v.Bytes())
	case row.Float:
		return fmt.Sprint(v.Float64())
	case row.Date, row.Time:
		return v.Int64()
	case row.Timestamp:
		seconds, nanoseconds, _ := v.Timestamp()
		return seconds*1e9 + int64(nanoseconds)
	case row.List:
		for element := range v.Elements() {
			parts = append(parts, plainJSON(element))
		}
	case row.Map:
		for key, value := range v.Entries() {
			parts = append(parts, []any{plainJSON(key), plainJSON(value)})
		}
	case row.Struct:
		for _, value := range v.Entries() {
			parts = append(parts, plainJSON(value))
		}
	default:
		return string(row.AppendText(nil, v))
	}
	return parts
}

func everyScalarType() (all []*model.Type) {
	for _, bits := range []int32{8, 16, 32, 64} {
		all = append(all, &model.Type{Kind: model.Type_KIND_INT, Bits: bits}, &model.Type{Kind: model.Type_KIND_INT, Bits: bits, Unsigned: true})
	}
	for _, scale := range []int32{3, 6, 9} {
		all = append(all, &model.Type{Kind: model.Type_KIND_TIME, Scale: scale}, timestampOf(scale, false), timestampOf(scale, true))
	}
	for precision := int32(1); precision <= 38; precision++ {
		all = append(all, typeNamed(fmt.Sprintf("decimal(%d,%d)", precision, precision/3)))
	}
	for _, name := range []string{"bool", "float", "float32", "text", "bytes", "date"} {
		all = append(all, typeNamed(name))
	}
	return all
}

func randomValues(g rowtest.Generator, schema *model.Schema, count int) (rows [][]row.Value) {
	for _, r := range g.Rows(schema, count) {
		rows = append(rows, r.Values)
	}
	return rows
}

func TestPeersReadWhatIsWritten(t *testing.T) {
	t.Parallel()
	duckDB := peers.DuckDBPath(t)
	files := peerFiles{t, t.TempDir()}
	g := rowtest.New(1)

	scalars := schemaOfTypes(everyScalarType()...)
	files.add("scalars", scalars, "", randomValues(g, scalars, 150))
	files.add("scalars-gzip", scalars, "gzip", randomValues(g, scalars, 3))
	files.add("scalars-empty", scalars, "", nil)
	files.add("scalars-null", scalars, "", [][]row.Value{make([]row.Value, len(scalars.Columns))})
	long := schemaOfTypes(typeNamed("decimal(39,0)"), typeNamed("decimal(60,30)"), typeNamed("decimal(76,10)"))
	files.add("long-decimals", long, "", randomValues(g, long, 50))

	null, empty := &model.Type{}, nestedType(model.Type_KIND_STRUCT)
	files.add("nothing", schemaOfTypes(null, nestedType(model.Type_KIND_LIST, null), empty, nestedType(model.Type_KIND_LIST, empty)), "", [][]row.Value{
		{row.NullValue(), rowtest.List(), rowtest.Struct(nil), rowtest.List(rowtest.Struct(nil), row.NullValue())},
		{row.NullValue(), rowtest.List(row.NullValue()), row.NullValue(), row.NullValue()},
	})

	// Four pages of each column. The second has only nulls at first, and the third outgrows its dictionary.
	text := typeNamed("text")
	var pages [][]row.Value
	for i := range 4000 {
		values := []row.Value{row.IntValue(int64(i % 300)), {}, textOf(fmt.Sprintf("%01000d", max(i, 1500))), rowtest.List(textOf(g.Text()), textOf("a"))}
		if i > 2500 {
			values[1] = row.FloatValue(float64(i))
		}
		pages = append(pages, values)
	}
	files.add("pages", schemaOfTypes(typeNamed("int"), typeNamed("float"), text, nestedType(model.Type_KIND_LIST, text)), "", pages)

	for seed := range uint64(40) {
		g := rowtest.New(seed)
		schema := g.Schema(4)
		files.add(fmt.Sprint("random-", seed), schema, "", randomValues(g, schema, g.IntN(60)))
	}
	script := testkit.Must(os.ReadFile("testdata/check_written.py"))
	testkit.Equal(t, peers.Python(t, files.dir, string(script), duckDB), "47 files\n")
}

// DuckDB passes over a row group whose bounds rule out a match, so wrong ones lose rows.
func TestDuckDBFindsRowsByTheirBounds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	long := strings.Repeat("é", 5000)
	data, err := writeRows(schemaOfTypes(typeNamed("float"), typeNamed("float"), typeNamed("text"), typeNamed("text")), "", [][]row.Value{
		{row.FloatValue(1), row.FloatValue(0), textOf("a"), textOf("")},
		{row.FloatValue(math.NaN()), row.FloatValue(0), textOf(long), textOf("é")},
	})
	testkit.Check(t, err)
	testkit.Check(t, os.WriteFile(filepath.Join(dir, "a.parquet"), data, 0o644))
	testkit.Check(t, os.WriteFile(filepath.Join(dir, "none.parquet"), testkit.Must(writeRows(&model.Schema{}, "", make([][]row.Value, 3))), 0o644))
	got := peers.DuckDB(t, dir, `
		SELECT count(*) FROM 'a.parquet' WHERE c0 > 2 AND c2 > 'éé';
		SELECT coalesce(hex(stats_min_value), '-'), coalesce(stats_max_value, '-') FROM parquet_metadata('a.parquet');
		SELECT count(*) FROM 'none.parquet';`)
	testkit.Equal(t, strings.ReplaceAll(got, `"`, ""), "1\n-,-\n"+fmt.Sprintf("%X", "-0.0")+",0.0\n-,-\n,é\n3\n")
}
