package parquet

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func bytesAllocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	testkit.Must(w.Write(data))
	w.Close()
	return b.Bytes()
}

func nestedStructs(depth int) *storedFile {
	return threeInts(func(m *madeFile, _ *madePage) {
		m.schema = append(slices.Repeat([]pq.SchemaElement{groupElement("s", pq.Required, 1)}, depth), m.schema...)
	})
}

func TestBadFilesAreRefusedInLittleMemory(t *testing.T) {
	good := threeInts(func(*madeFile, *madePage) {}).data
	pages := good[:len(good)-trailerSize]
	raw := func(parts ...[]byte) *storedFile { return &storedFile{data: slices.Concat(parts...)} }
	ofFooter := func(edit func(*pq.RowGroup, *pq.ColumnMetaData)) *storedFile {
		return threeInts(func(m *madeFile, _ *madePage) {
			m.edit = func(f *pq.FileMetaData) { edit(&f.RowGroups[0], &f.RowGroups[0].Columns[0].MetaData) }
		})
	}
	claiming := func(size int32, codec pq.CompressionCodec, body []byte) *storedFile {
		return threeInts(func(m *madeFile, p *madePage) {
			m.codec, p.UncompressedPageSize = codec, size
			p.store(body)
		})
	}
	encoded := func(encoding pq.Encoding, body ...byte) *storedFile {
		return threeInts(func(_ *madeFile, p *madePage) {
			p.DataPageHeader.V.Encoding = encoding
			p.store(body)
		})
	}
	values := littleEndian(1, 2, 3)
	huge := binary.AppendUvarint(nil, math.MaxInt32)

	for name, test := range map[string]struct {
		file *storedFile
		want string
	}{
		"empty":     {raw(), "not a Parquet file"},
		"text":      {raw([]byte("a,b\n1,2\n3,4\n5,6\n")), "not a Parquet file"},
		"truncated": {raw(good[:len(good)-1]), "truncated"},
		"gzipped":   {raw(gzipped(good)), "compressed with gzip as a whole"},
		"encrypted": {raw(pages, []byte("1234PARE")), "encrypted"},
		"columns encrypted": {threeInts(func(m *madeFile, _ *madePage) {
			m.edit = func(f *pq.FileMetaData) { f.EncryptionAlgorithm.Value = &pq.AesGcmV1{} }
		}), "encrypted"},
		"footer's size":         {raw(pages, littleEndian(math.MaxInt32), []byte(fileMagic)), "footer is said to have 2147483647 bytes"},
		"list's size":           {raw(withFooter(pages, append([]byte{0x29, 0xfc}, huge...))), "ends too soon"},
		"string's size":         {raw(withFooter(pages, append([]byte{0x68}, huge...))), "ends too soon"},
		"metadata's depth":      {raw(withFooter(pages, bytes.Repeat([]byte{0x1c}, 1<<20))), "cannot be decoded"},
		"schema's depth":        {nestedStructs(row.MaxDepth + 1), "nested more than 100 deep"},
		"count of children":     {threeInts(func(m *madeFile, _ *madePage) { m.topColumns = math.MaxInt32 }), "schema is incomplete"},
		"one name twice":        {threeInts(func(m *madeFile, _ *madePage) { m.topColumns, m.schema = 2, slices.Repeat(m.schema, 2) }), `two columns are named "n"`},
		"rows past the limit":   {ofFooter(func(g *pq.RowGroup, _ *pq.ColumnMetaData) { g.NumRows = 1 << 50 }), "the limit is 2147483647"},
		"too few rows":          {ofFooter(func(g *pq.RowGroup, _ *pq.ColumnMetaData) { g.NumRows = 0 }), "3 values for 0 rows"},
		"too many rows":         {ofFooter(func(g *pq.RowGroup, c *pq.ColumnMetaData) { g.NumRows, c.NumValues = 1<<30, 1<<30 }), `row 4: column "n"`},
		"chunk's size":          {ofFooter(func(_ *pq.RowGroup, c *pq.ColumnMetaData) { c.TotalCompressedSize = 1 << 40 }), "the pages end at"},
		"another file":          {ofFooter(func(g *pq.RowGroup, _ *pq.ColumnMetaData) { g.Columns[0].FilePath = "b" }), `in another file, "b"`},
		"page's stored size":    {threeInts(func(_ *madeFile, p *madePage) { p.CompressedPageSize = maxPageBytes }), "past the end of its column"},
		"checksum":              {threeInts(func(_ *madeFile, p *madePage) { p.CRC = 1 }), "does not match its checksum"},
		"page past the limit":   {claiming(maxPageBytes+1, pq.Snappy, values), "the limit is 512 MiB"},
		"page's size in Snappy": {claiming(maxPageBytes, pq.Snappy, binary.AppendUvarint(nil, maxPageBytes)), "cannot decompress"},
		"page's size in LZ4":    {claiming(maxPageBytes, pq.Lz4Raw, append([]byte{12 << 4}, values...)), "cannot decompress"},
		"page's size in gzip":   {claiming(maxPageBytes, pq.Gzip, gzipped(values)), "cannot decompress"},
		"page's size in zstd":   {claiming(maxPageBytes, pq.Zstd, zstd.EncodeTo(nil, values)), "cannot decompress"},
		"a bomb in gzip":        {claiming(12, pq.Gzip, gzipped(make([]byte, 16<<20))), "cannot decompress"},
		"a bomb in zstd":        {claiming(12, pq.Zstd, zstd.EncodeTo(nil, make([]byte, 16<<20))), "cannot decompress"},
		"LZO":                   {claiming(12, pq.LZO, values), "compressed with LZO"},
		"too few values":        {claiming(8, pq.Snappy, snappy.Encode(nil, values[:8])), "fewer values"},
		"no dictionary":         {encoded(pq.RLEDictionary, 1, 3<<1, 0), "its dictionary lacks"},
		"count of deltas":       {encoded(pq.DeltaBinaryPacked, slices.Concat([]byte{128, 1, 4}, huge, []byte{0})...), "delta encoding"},
		"dictionary's size": {threeInts(func(m *madeFile, p *madePage) {
			dictionary := madePage{pq.PageHeader{Type: pq.DictionaryPage, DictionaryPageHeader: thrift.New(pq.DictionaryPageHeader{NumValues: 1 << 24})}, nil}
			m.chunks[0] = []madePage{dictionary, *p}
		}), "fewer values"},
		"an endless list": {threeInts(func(m *madeFile, p *madePage) {
			ones := append(binary.AppendUvarint(nil, 1<<31), 1)
			m.schema, m.rows = []pq.SchemaElement{groupElement("s", pq.Repeated, 1), intElement("n", pq.Optional)}, 1
			*p = plainPage(1<<30, littleEndian(2+len(ones)), []byte{1 << 1, 0}, ones, littleEndian(len(ones)), ones)
		}), "row 1: it is longer than --max-record"},
		"rows left over": {threeInts(func(m *madeFile, p *madePage) {
			m.schema[0], m.rows = intElement("n", pq.Repeated), 2
			*p = plainPage(3, levelRuns("000"), levelRuns("111"), values)
		}), "more rows than its row group"},
		"leaves that disagree": {threeInts(func(m *madeFile, _ *madePage) {
			m.schema, m.rows = []pq.SchemaElement{groupElement("s", pq.Repeated, 2), intElement("x", pq.Required), intElement("y", pq.Required)}, 2
			m.chunks = [][]madePage{{plainPage(3, levelRuns("010"), levelRuns("111"), values)}, {plainPage(3, levelRuns("001"), levelRuns("111"), values)}}
		}), `column "s.y": its levels do not fit`},
	} {
		t.Run(name, func(t *testing.T) {
			test.file.maxRecord = 1 << 20
			var err error
			allocated := bytesAllocatedBy(func() { _, err = test.file.json() })
			wantPermanent(t, err, test.want)
			if allocated > 8<<20 {
				t.Errorf("the refusal took %d bytes", allocated)
			}
		})
	}
}

func TestTheLimitsAreWhereTheyAreSaidToBe(t *testing.T) {
	testkit.Equal(t, len(testkit.Must(nestedStructs(row.MaxDepth).json())), 3)

	withColumns := func(n int) error {
		m := madeFile{topColumns: int32(n), edit: func(f *pq.FileMetaData) { f.RowGroups = f.RowGroups[:0] }}
		for i := range n {
			m.schema = append(m.schema, intElement(fmt.Sprint(i), pq.Required))
		}
		_, err := m.stored().json()
		return err
	}
	testkit.Check(t, withColumns(row.MaxColumns))
	wantPermanent(t, withColumns(row.MaxColumns+1), "more than 20000 columns")

	// Only the end of this file is ever touched, so it takes no memory.
	longFooter := &storedFile{data: make([]byte, maxFooterBytes+100)}
	copy(longFooter.data[len(longFooter.data)-trailerSize:], append(littleEndian(maxFooterBytes+1), fileMagic...))
	_, err := longFooter.json()
	wantPermanent(t, err, "the limit is 256 MiB")

	// A dictionary of booleans takes 256 times its page's size.
	const entries = maxBuffered / 32
	_, err = threeInts(func(m *madeFile, p *madePage) {
		m.schema[0].Type = thrift.New(pq.Boolean)
		dictionary := plainPage(0, make([]byte, entries/8))
		dictionary.Type, dictionary.DictionaryPageHeader = pq.DictionaryPage, thrift.New(pq.DictionaryPageHeader{NumValues: entries})
		m.chunks[0] = []madePage{dictionary, *p}
	}).json()
	wantPermanent(t, err, "more than 1.0 GiB at once")

	text := threeInts(func(m *madeFile, p *madePage) {
		m.schema[0].Type, m.rows = thrift.New(pq.ByteArray), 2
		*p = plainPage(2, littleEndian(3), []byte("abc"), littleEndian(4), []byte("abcd"))
	})
	text.maxRecord = 3
	_, err = text.json()
	wantPermanent(t, err, "row 2: it is longer than --max-record (3 bytes)")
}

// checkDamaged wants rows or a permanent error, whatever the bytes.
func checkDamaged(t *testing.T, data []byte, sampled bool) {
	f := &storedFile{data: data, maxRecord: 1 << 16}
	piece := f.whole()
	if sampled && len(data) > 1 {
		piece = f.cut(int64(len(data)+1)/2, true)[1]
	}
	enough := errors.New("a few bytes may rightly hold billions of rows")
	var text []byte
	rows := 0
	err := f.each(piece, func(r row.Row) error {
		text = row.AppendObject(text[:0], r)
		rows++
		if rows > 1000 {
			return enough
		}
		return nil
	})
	if err != nil && !errors.Is(err, enough) {
		wantPermanent(t, err, "")
	}
}

func FuzzDamagedFiles(f *testing.F) {
	for seed := range uint64(20) {
		g := rowtest.New(seed)
		schema := g.Schema(2)
		var file bytes.Buffer
		w := testkit.Must(Parquet.NewWriter(&file, schema, nil))
		for _, r := range g.Rows(schema, 10) {
			testkit.Check(f, w.Write(r))
		}
		testkit.Check(f, w.Close())
		f.Add(file.Bytes(), seed%2 == 0)
	}
	// The writer compresses its pages, and uses few encodings. These pages are open to change.
	deltas := []byte{128, 1, 4, 3, 2, 0, 1, 0, 0, 0, 0, 0, 0, 0} // 1, 1, 1
	zeros := []byte{128, 1, 4, 3, 0, 0, 0, 0, 0, 0}
	for _, seed := range []struct {
		physical pq.Type
		encoding pq.Encoding
		body     []byte
	}{
		{pq.Int64, pq.DeltaBinaryPacked, deltas},
		{pq.ByteArray, pq.DeltaLengthByteArray, slices.Concat(deltas, []byte("abc"))},
		{pq.ByteArray, pq.DeltaByteArray, slices.Concat(zeros, deltas, []byte("abc"))},
		{pq.Float, pq.ByteStreamSplit, littleEndian(1, 2, 3)},
		{pq.Boolean, pq.RLE, levelRuns("101")},
	} {
		f.Add(threeInts(func(m *madeFile, p *madePage) {
			m.schema[0], m.rows = intElement("n", pq.Repeated), 3
			m.schema[0].Type = thrift.New(seed.physical)
			*p = plainPage(4, levelRuns("0100"), levelRuns("1101"), seed.body)
			p.DataPageHeader.V.Encoding = seed.encoding
		}).data, false)
	}
	f.Fuzz(checkDamaged)
}
