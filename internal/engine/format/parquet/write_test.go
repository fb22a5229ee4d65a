package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/engine/row/types"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func typeNamed(name string) *model.Type { return testkit.Must(types.Parse("c=" + name))[0].Type }

func timestampOf(scale int32, utc bool) *model.Type {
	return &model.Type{Kind: model.Type_KIND_TIMESTAMP, Scale: scale, Utc: utc}
}

func nestedType(kind model.Type_Kind, parts ...*model.Type) *model.Type {
	return &model.Type{Kind: kind, Fields: schemaOfTypes(parts...).Columns}
}

// schemaOfTypes names its columns c0, c1 and so on.
func schemaOfTypes(all ...*model.Type) *model.Schema {
	schema := &model.Schema{}
	for i, t := range all {
		schema.Columns = append(schema.Columns, &model.Column{Name: fmt.Sprint("c", i), Type: t})
	}
	return schema
}

func textOf(text string) row.Value { return row.TextValue([]byte(text)) }

func writeRows(schema *model.Schema, compression string, rows [][]row.Value) ([]byte, error) {
	var part bytes.Buffer
	w, err := newWriter(&part, schema, &model.Writing{Compression: compression})
	if err != nil {
		return nil, err
	}
	for _, values := range rows {
		if err := w.Write(row.Row{Values: values}); err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	err = w.Close()
	return part.Bytes(), err
}

func writeValue(t *model.Type, v row.Value) ([]byte, error) {
	return writeRows(schemaOfTypes(t), "", [][]row.Value{{v}})
}

func footerOfWritten(t *testing.T, file []byte) (footer pq.FileMetaData) {
	end := len(file) - 8
	testkit.Check(t, thrift.Unmarshal(new(thrift.CompactProtocol), file[end-int(binary.LittleEndian.Uint32(file[end:])):end], &footer))
	return footer
}

func TestAValueIsStoredInATypeThatHoldsItExactly(t *testing.T) {
	number := func(text string) row.Value { return row.JSONNumber([]byte(text)) }
	one, null := row.IntValue(1), row.NullValue()
	integer := typeNamed("int")
	pair, byName := nestedType(model.Type_KIND_STRUCT, integer, integer), nestedType(model.Type_KIND_MAP, typeNamed("text"), integer)
	uint64s, int8s := &model.Type{Kind: model.Type_KIND_INT, Bits: 64, Unsigned: true}, &model.Type{Kind: model.Type_KIND_INT, Bits: 8}
	var refused row.Value
	for _, c := range []struct {
		column    *model.Type
		given, as row.Value
	}{
		{integer, number("3.0"), row.IntValue(3)},
		{integer, number("-12e2"), row.IntValue(-1200)},
		{integer, row.DecimalValue(500, 2), row.IntValue(5)},
		{integer, row.Cell(nil, false), null},
		{integer, number("2.5"), refused},
		{integer, number("9223372036854775808"), refused},
		{integer, number("18446744073709551617"), refused},
		{integer, row.FloatValue(math.NaN()), refused},
		{integer, row.FloatValue(1<<60 + 256), refused},
		{integer, textOf("1"), refused},
		{integer, row.BoolValue(true), refused},
		{int8s, row.IntValue(128), refused},
		{int8s, row.IntValue(-129), refused},
		{uint64s, row.IntValue(-1), refused},
		{typeNamed("float"), row.IntValue(1 << 60), row.FloatValue(1 << 60)},
		{typeNamed("float"), number("-0.0"), row.FloatValue(math.Copysign(0, -1))},
		{typeNamed("float"), row.DecimalValue(1, 1), row.FloatValue(0.1)},
		{typeNamed("float"), number("0.10000000000000001"), row.FloatValue(0.1)},
		{typeNamed("float"), row.IntValue(1<<53 + 1), refused},
		{typeNamed("float"), number("0.1234567890123456789012"), refused},
		{typeNamed("float"), number("1e999"), refused},
		{typeNamed("float"), number("1e-999"), refused},
		{typeNamed("float32"), number("0.1"), row.Float32Value(0.1)},
		{typeNamed("float32"), row.FloatValue(0.1), refused},
		{typeNamed("float32"), row.IntValue(1<<24 + 1), refused},
		{typeNamed("decimal(5,2)"), row.IntValue(-999), row.DecimalValue(-99900, 2)},
		{typeNamed("decimal(5,2)"), row.DecimalValue(15, 1), row.DecimalValue(150, 2)},
		{typeNamed("decimal(5,2)"), number("1.5000"), row.DecimalValue(150, 2)},
		{typeNamed("decimal(30,2)"), number("-25e-2"), row.DecimalValue(-25, 2)},
		{typeNamed("decimal(5,2)"), row.IntValue(1000), refused},
		{typeNamed("decimal(5,2)"), row.DecimalValue(100000, 2), refused},
		{typeNamed("decimal(5,2)"), number("0.001"), refused},
		{typeNamed("decimal(76,0)"), number("1e76"), refused},
		{timestampOf(6, false), row.DateValue(-2), row.TimestampValue(-2*86400, 0, false)},
		{timestampOf(6, false), row.TimestampValue(0, 0, true), refused},
		{timestampOf(6, false), row.TimestampValue(0, 1, false), refused},
		{timestampOf(9, false), row.TimestampValue(1e10, 0, false), refused},
		{timestampOf(9, false), row.TimestampValue(math.MaxInt64/int64(1e9), 999_999_999, false), refused},
		{&model.Type{Kind: model.Type_KIND_TIME, Scale: 3}, row.TimeValue(1000), refused},
		{typeNamed("date"), row.DateValue(1 << 31), refused},
		{typeNamed("text"), textOf("a\xed\xa0\xbd"), textOf("a\ufffd")},
		{typeNamed("text"), row.Cell(nil, false), textOf("")},
		{typeNamed("text"), one, refused},
		{typeNamed("bytes"), textOf("\xff"), row.BytesValue([]byte{0xff})},
		{&model.Type{}, one, refused},
		{pair, rowtest.Struct([]string{"c1"}, one), rowtest.Struct([]string{"c0", "c1"}, null, one)},
		{pair, rowtest.Struct([]string{"c1", "c0"}, one, row.IntValue(2)), rowtest.Struct([]string{"c0", "c1"}, row.IntValue(2), one)},
		{pair, rowtest.Struct([]string{"other"}, one), refused},
		{pair, rowtest.Struct([]string{"c1"}, textOf("a")), refused},
		{pair, rowtest.List(), refused},
		{byName, rowtest.Struct([]string{"a"}, one), rowtest.Map(textOf("a"), one)},
		{byName, rowtest.Map(null, one), refused},
		{nestedType(model.Type_KIND_STRUCT), rowtest.Struct([]string{"a"}, one), refused},
	} {
		t.Run(fmt.Sprint(c.given, " as ", types.String(c.column)), func(t *testing.T) {
			got, err := writeValue(c.column, c.given)
			if c.as.Kind() == row.Missing {
				testkit.ErrorHas(t, err, `column "c0`, "--types")
			} else if err != nil || !bytes.Equal(got, testkit.Must(writeValue(c.column, c.as))) {
				t.Errorf("it is not stored as %v: %v", c.as, err)
			}
		})
	}
}

func TestALearntTypeHoldsTheNumbersThatItWasLearntFrom(t *testing.T) {
	g, columns, learnt := rowtest.New(1), row.NewColumns("n"), map[model.Type_Kind]int{}
	for range 2000 {
		learner := types.NewLearner(&model.Describing{Types: true})
		var rows [][]row.Value
		var err error
		for range 1 + g.IntN(3) {
			digits := rowtest.OneOf(g, fmt.Sprint(g.Int64()>>g.IntN(64)), fmt.Sprint(g.Uint64()), fmt.Sprintf("%.*f", g.IntN(30), -g.Float64()),
				fmt.Sprintf("%.*e", g.IntN(22), g.Float64()*math.Pow10(g.IntN(80)-40)), "-0", "1e400")
			v := rowtest.OneOf(g, row.JSONNumber([]byte(digits)), row.JSONNumber([]byte(digits)), g.Value(typeNamed("float32")), g.Value(typeNamed("decimal(20,4)")))
			rows = append(rows, []row.Value{v})
			err = errors.Join(err, learner.Add(row.Row{Columns: columns, Values: []row.Value{v}}, func() string { return "" }))
		}
		schema, conflict := learner.Schema()
		if err != nil || conflict != nil {
			continue
		}
		learnt[schema.Columns[0].Type.Kind]++
		_, err = writeRows(schema, "", rows)
		testkit.Check(t, err)
	}
	if min(learnt[model.Type_KIND_INT], learnt[model.Type_KIND_DECIMAL], learnt[model.Type_KIND_FLOAT]) < 100 {
		t.Errorf("too few of some type were learnt: %v", learnt)
	}
}

func TestWriterRefusesWhatParquetCannotStore(t *testing.T) {
	for length := range 20 {
		for at := range length {
			text := bytes.Repeat([]byte{'a'}, length)
			text[at] = 0xfc
			_, err := writeValue(typeNamed("list<text>"), rowtest.List(row.TextValue(text)))
			testkit.ErrorHas(t, err, `"c0[]"`, "--encoding")
		}
	}
	_, err := writeRows(model.SchemaOf("Z\xfcrich"), "", nil)
	testkit.ErrorHas(t, err, "--encoding")
	_, err = writeRows(model.SchemaOf("a"), "bzip2", nil)
	testkit.ErrorHas(t, err, "bzip2", "--compress")
	_, err = writeValue(&model.Type{Kind: model.Type_KIND_DECIMAL, Precision: 77}, row.NullValue())
	testkit.ErrorHas(t, err, "77 digits", "--types")
	_, err = writeRows(schemaOfTypes(make([]*model.Type, row.MaxColumns+1)...), "", nil)
	testkit.ErrorHas(t, err, "more than 20000 columns")

	deep, value := typeNamed("int"), row.IntValue(1)
	for range row.MaxDepth {
		deep, value = nestedType(model.Type_KIND_LIST, deep), rowtest.List(value)
	}
	_, err = writeValue(deep, value)
	testkit.Check(t, err)
	_, err = writeValue(nestedType(model.Type_KIND_LIST, deep), row.NullValue())
	testkit.ErrorHas(t, err, "nested more than 100 deep")
}

func TestWriterRefusesARowThatWouldOverflowAPage(t *testing.T) {
	wide := nestedType(model.Type_KIND_LIST, nestedType(model.Type_KIND_STRUCT, make([]*model.Type, 100)...))
	for column, v := range map[*model.Type]row.Value{
		typeNamed("text"): row.TextValue(make([]byte, 2000)),
		wide:              rowtest.List(slices.Repeat([]row.Value{rowtest.Struct(nil)}, 10)...),
	} {
		w := testkit.Must(newWriter(io.Discard, schemaOfTypes(column), nil))
		w.(*partWriter).batchBytes = maxWrittenRowBytes - 1000 // as if earlier columns had taken the rest
		testkit.ErrorHas(t, w.Write(row.Row{Values: []row.Value{v}}), `"c0"`, "500 MiB")
		testkit.ErrorHas(t, w.Close(), "500 MiB")
	}
}

func TestWriterReturnsThePartsError(t *testing.T) {
	reader, part := io.Pipe()
	reader.Close()
	w := testkit.Must(newWriter(part, model.SchemaOf("a"), nil))
	if err := w.Close(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestTheSameRowsGiveTheSameBytes(t *testing.T) {
	g := rowtest.New(1)
	schema, other := schemaOfTypes(everyScalarType()...), g.Schema(3)
	rows := randomValues(g, schema, 500)
	for compression, codec := range map[string]pq.CompressionCodec{"": pq.Zstd, "zstd": pq.Zstd, "gzip": pq.Gzip} {
		first := testkit.Must(writeRows(schema, compression, rows))
		testkit.Must(writeRows(other, compression, randomValues(g, other, 100))) // It leaves the shared buffers dirty.
		testkit.Equal(t, bytes.Equal(testkit.Must(writeRows(schema, compression, rows)), first), true)
		testkit.Equal(t, footerOfWritten(t, first).RowGroups[0].Columns[0].MetaData.Codec, codec)
	}
}

func TestRowGroupsAndDictionariesSuitTheValues(t *testing.T) {
	var part bytes.Buffer
	w := testkit.Must(newWriter(&part, schemaOfTypes(typeNamed("int"), typeNamed("int")), nil))
	values := make([]row.Value, 2)
	for i := range int64(groupRowCount + 10) {
		values[0], values[1] = row.IntValue(i%5), row.IntValue(i)
		if err := w.Write(row.Row{Values: values}); err != nil {
			t.Fatal(err)
		}
	}
	testkit.Check(t, w.Close())
	var got []string
	for _, group := range footerOfWritten(t, part.Bytes()).RowGroups {
		got = append(got, fmt.Sprint(group.NumRows, group.Columns[0].MetaData.Encoding, group.Columns[1].MetaData.Encoding))
	}
	testkit.Equal(t, got, []string{"1048576 [PLAIN RLE RLE_DICTIONARY] [PLAIN RLE]", "10 [PLAIN RLE RLE_DICTIONARY] [PLAIN RLE]"})
}

func liveHeapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestWriterMemoryIsBounded(t *testing.T) {
	const total, most = 100 << 20, 64 << 20
	noise := make([]byte, 32<<20)
	random := rand.NewChaCha8([32]byte{})
	_, _ = random.Read(noise)
	for _, c := range []struct {
		name                   string
		columns, filled, bytes int
	}{
		{"a few columns", 4, 4, 500},
		{"thousands of columns", 5000, 5000, 100},
		{"a huge value in each column in turn", 30, 1, 4 << 20},
	} {
		before, peak := liveHeapBytes(), 0
		w := testkit.Must(newWriter(io.Discard, schemaOfTypes(slices.Repeat([]*model.Type{typeNamed("bytes")}, c.columns)...), nil))
		values := make([]row.Value, c.columns)
		rows := total / (c.filled * c.bytes)
		for i := range rows {
			clear(values)
			for j := range c.filled {
				values[(i+j)%c.columns] = row.BytesValue(noise[random.Uint64()%uint64(len(noise)-c.bytes):][:c.bytes])
			}
			testkit.Check(t, w.Write(row.Row{Values: values}))
			if i%(rows/20) == 0 {
				peak = max(peak, liveHeapBytes()-before)
			}
		}
		testkit.Check(t, w.Close())
		t.Logf("%s: %d MiB", c.name, peak>>20)
		if peak > most {
			t.Errorf("%s: the writer held %d MiB", c.name, peak>>20)
		}
		runtime.GC() // With the next one, this empties the pools.
	}
}

func TestWritingARowAllocatesNothing(t *testing.T) {
	scalars := everyScalarType()
	schema := schemaOfTypes(append(scalars, nestedType(model.Type_KIND_LIST, nestedType(model.Type_KIND_STRUCT, scalars...)))...)
	rows := rowtest.New(1).Rows(schema, 20)
	rows[0].Values[0] = row.JSONNumber([]byte("1.0"))
	rows[0].Values[len(scalars)-5] = row.JSONNumber([]byte("0.30000000000000004"))
	w := testkit.Must(newWriter(io.Discard, schema, nil))
	defer w.Close()
	// Buffers grow now and then, which rounds down to nothing.
	const runs = 20_000
	perRow := testing.AllocsPerRun(runs, func() { testkit.Check(t, w.Write(rows[0])) })
	testkit.Equal(t, perRow, 0)
}

func BenchmarkWriteSmallPart(b *testing.B) {
	schema := schemaOfTypes(slices.Repeat([]*model.Type{typeNamed("text")}, 8)...)
	rows := randomValues(rowtest.New(1), schema, 10)
	b.ReportAllocs()
	for b.Loop() {
		testkit.Must(writeRows(schema, "", rows))
	}
}
