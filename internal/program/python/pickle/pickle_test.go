package pickle

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/rowtest"
)

// python runs a script with the sheaf package's own pickler. The script has the list that was sent as `sent`, and what it
// gives to dump is returned.
func python(t *testing.T, sent []byte, script string) []byte {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "sent"), sent, 0o600); err != nil {
		t.Fatal(err)
	}
	source, _ := filepath.Abs("../../../../python")
	peers.Python(t, dir, `
import collections, enum, pickle, sys
from datetime import *
from decimal import Decimal
sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
from sheaf._task_values import ItemPickler
data = open("sent", "rb").read()
sent = data and pickle.loads(data)
out = open("dumped", "wb", buffering=0)
dump = ItemPickler(out).dump
`+script, source)
	dumped, err := os.ReadFile(filepath.Join(dir, "dumped"))
	if err != nil {
		t.Fatal(err)
	}
	return dumped
}

// decoderOf gives the stream to a Decoder in parts of the sizes that size returns.
func decoderOf(stream []byte, size func() int) *Decoder {
	return &Decoder{Limit: 1 << 22, More: func() ([]byte, error) {
		if len(stream) == 0 {
			return nil, io.EOF
		}
		part := stream[:min(size(), len(stream))]
		stream = stream[len(part):]
		return part, nil
	}}
}

func next(d *Decoder) (row.Row, error) {
	if _, err := d.Byte(); err != nil {
		return row.Row{}, err
	}
	return d.Row()
}

func hasInexactKey(v row.Value) bool {
	switch v.Kind() {
	case row.List:
		return slices.ContainsFunc(slices.Collect(v.Elements()), hasInexactKey)
	case row.Map, row.Struct:
		for key, value := range v.Entries() {
			if kind := key.Kind(); kind == row.Float || kind == row.Time || kind == row.Timestamp || hasInexactKey(value) {
				return true
			}
		}
	default:
	}
	return false
}

func TestRowsComeBackFromPythonAsTheyWere(t *testing.T) {
	g := rowtest.New(1)
	var e, trial Encoder
	var rows []row.Row
	var inexact []ColumnSet
	e.Begin(nil)
	for range 300 {
		for _, r := range g.Rows(g.Schema(3), 10) {
			trial.Begin(nil)
			if _, err := trial.Row(r); err != nil || slices.ContainsFunc(r.Values, hasInexactKey) {
				continue // Python has no such year, or may take two keys of a map for one, such as 0.0 and -0.0.
			}
			columns, _ := e.Row(r)
			rows = append(rows, r)
			inexact = append(inexact, columns)
		}
	}
	if len(rows) < 2000 {
		t.Fatalf("only %d rows could be sent", len(rows))
	}
	d := decoderOf(python(t, e.End(), "for item in sent: dump(item)"), func() int { return 1 + g.IntN(40) })
	var restorer Restorer
	for i, want := range rows {
		got, err := next(d)
		if err != nil {
			t.Fatalf("%s: %v", want, err)
		}
		restorer.Restore(got, want, inexact[i])
		if !bytes.Equal(row.AppendObject(nil, got), row.AppendObject(nil, want)) {
			t.Fatalf("got %s, want %s", row.AppendObject(nil, got), row.AppendObject(nil, want))
		}
	}
}

// Each value goes to a row and back. It is compared by repr, which tells 1 from 1.0 and True.
func TestValuesComeBackFromRowsAsTheyWere(t *testing.T) {
	const values = `
import random
import numpy as np
class Colour(str, enum.Enum):
    RED = "red"
class Level(enum.IntEnum):
    HIGH = 3
Point = collections.namedtuple("Point", "x y")
moved = collections.OrderedDict(a=1, b=2)
moved.move_to_end("a")
same = [
    None, True, False, 0.1, -0.0, float("inf"), float("nan"), 10**400, -10**400, b"", bytes(range(256)) * 300, "", "é😀", "x" * 70000,
    *(sign * 2**bits + step for sign in (1, -1) for bits in (0, 7, 8, 15, 16, 31, 32, 55, 63, 64, 71) for step in (-1, 0, 1)),
    "\udcff", "\ud800", "\udcc3\udca9", "\udced\udca0\udc80", "\ud83d\ude00", "\udc80\ud800",
    Decimal("1.10"), Decimal("-0.00"), Decimal(7), Decimal("0." + "123" * 20), Decimal(10**30), Decimal("-0.000000000000000000001"),
    date.min, date.max, time.min, time.max, datetime.min, datetime.max, datetime(1969, 12, 31, 23, 59, 59, 1, timezone.utc),
    [], {}, list(range(2500)), {i: i for i in range(2500)}, {"a": {"b": [{}]}, "": 1}, {1: "a", "1": "b", None: 0, (1, ("x",)): [2], date.max: 1},
]
random.seed(1)
def grow(depth):
    kind = random.randrange(4) if depth else 0
    if kind == 0:
        return random.choice(same[:9] + same[14:-4])
    parts = [grow(depth - 1) for _ in range(random.randrange(4))]
    return parts if kind == 1 else {(str(i) if kind == 2 else i): part for i, part in enumerate(parts)}
deep = 0
for _ in range(100):
    deep = [deep]
same += [deep, *(grow(4) for _ in range(500))]
pairs = [(value, value) for value in same] + [
    ((), []), ((1, (2, 3), (4, 5, 6, 7)), [1, [2, 3], [4, 5, 6, 7]]), (Point(1, 2), [1, 2]), (bytearray(b"a"), b"a"),
    (collections.defaultdict(list, a=[1]), {"a": [1]}), (collections.Counter("aa"), {"a": 2}), (moved, {"b": 2, "a": 1}),
    (Colour.RED, "red"), ({Colour.RED: Level.HIGH}, {"red": 3}), (Decimal("1E+3"), Decimal(1000)),
    (datetime(2020, 1, 1, 1, tzinfo=timezone(timedelta(hours=2))), datetime(2019, 12, 31, 23, tzinfo=timezone.utc)),
    (np.int8(-3), -3), (np.uint64(2**64 - 1), 2**64 - 1), (np.float64(0.1), 0.1), (np.float32(0.5), 0.5), (np.longdouble(2), 2.0),
    (np.bool_(True), True), (np.str_("a"), "a"), (np.bytes_(b"a"), b"a"), (np.array(3), 3),
    (np.arange(4, dtype="uint8").reshape(2, 2).T, [[0, 2], [1, 3]]), (np.array([{"a": np.int32(1)}]), [{"a": 1}]),
    (np.datetime64("2020-01-02"), date(2020, 1, 2)), (np.array(["2020-01-02T03", "NaT"], "datetime64[ns]"), [datetime(2020, 1, 2, 3), None]),
]
pairs += [({"field": given}, {"field": wanted}) for given, wanted in pairs]
`
	d := decoderOf(python(t, nil, values+"for given, _ in pairs: dump(given)"), func() int { return 1000 })
	var e Encoder
	e.Begin(nil)
	for {
		r, err := next(d)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			_, err = e.Row(r)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	python(t, e.End(), values+`
for got, (_, wanted) in zip(sent, pairs, strict=True):
    assert repr(got) == repr(wanted), (got, wanted)`)
}

func TestALineKeepsItsBytes(t *testing.T) {
	lines := []string{"a\xffb", "\xed\xa0\x80", "\xed\xb2\x80", "é\xc3", "한"}
	var e Encoder
	e.Begin(nil)
	for _, line := range lines {
		_, _ = e.Row(row.Row{Columns: row.NewColumns(row.ItemColumn), Values: []row.Value{Line([]byte(line))}})
	}
	d := decoderOf(python(t, e.End(), `for line in sent: dump(line); dump(line.encode("utf-8", "surrogateescape"))`), func() int { return 100 })
	for i := range 2 * len(lines) {
		got, err := next(d)
		if err != nil || string(got.Values[0].Bytes()) != lines[i/2] {
			t.Errorf("got %v, %v; want %q", got.Values, err, lines[i/2])
		}
	}
}

func TestARefusedValueIsNamed(t *testing.T) {
	cases := [][2]string{
		{`{"a": 1, "b": [{"c": timedelta()}, {2}]}`, `the field "b"[0]["c"] has the type datetime.timedelta`},
		{`{"a": {1, 2}}`, `the field "a" has the type set`},
		{`[frozenset([1])]`, `the item[0] has the type frozenset`},
		{`{"a": {1j: 1}}`, `the field "a" has a key that has the type complex`},
		{`{"a": len}`, `the field "a" has the type builtin_function_or_method`},
		{`{"a": memoryview(b"")}`, `the field "a" has the type memoryview`},
		{`{"a": enum.Enum("E", "x").x}`, `the field "a" has the type __main__.E`},
		{`{"a": Decimal("NaN")}`, `the field "a" is Decimal('NaN')`},
		{`{"a": Decimal("1e999999")}`, `the field "a" is Decimal('1E+999999')`},
		{`{"a": 1 << 400_000}`, `the field "a" is an integer of more than`},
		{`{"a": time(tzinfo=timezone.utc)}`, `the field "a" is a time with a time zone`},
		{`{"a": np.zeros(2, complex)}`, `the field "a" has NumPy's type complex128`},
		{`{"a": np.timedelta64(1, "ns")}`, `the field "a" has NumPy's type timedelta64[ns]`},
		{`{"a": np.datetime64(1, "ns")}`, `is finer than a datetime`},
		{`{"a": eval("[" * 101 + "]" * 101)}`, `the field "a": lists and dicts are nested more than 100 deep`},
		{`{"\0item": 1, "key": object()}`, `the key has the type object`},
		{`{str(i): i for i in range(20_001)}`, `more than 20000 keys`},
	}
	script := "import numpy as np\n"
	for _, c := range cases {
		script += "dump(" + c[0] + ")\n"
	}
	d := decoderOf(python(t, nil, script), func() int { return 100 })
	for _, c := range cases {
		_, err := next(d)
		if _, ok := errors.AsType[*ValueError](err); !ok || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %v, want %s", c[0], err, c[1])
		}
	}
}

func TestATimeThatPythonLacksIsRefused(t *testing.T) {
	for _, v := range []row.Value{row.DateValue(3_000_000), row.DateValue(-800_000), row.TimeValue(86400e9), row.TimestampValue(1<<40, 0, true)} {
		var e Encoder
		e.Begin(nil)
		_, err := e.Row(row.Row{Columns: row.NewColumns("at"), Values: []row.Value{v}})
		if err == nil || !strings.Contains(err.Error(), `the field "at"`) {
			t.Errorf("%s: got %v", v, err)
		}
	}
}

// The rest of Sheaf trusts a row's encoding, so whatever the Decoder accepts must be well formed.
func FuzzDecoder(f *testing.F) {
	const call = "\x8c\x01m\x8c\x01f\x93"
	for _, seed := range []string{
		"}(\x8c\x01aK\x01\x8c\x01b](NM\x01\x02G12345678eu", "K\x01\x88\x86\x85", "(\x8a\x09123456789C\x01at", "\x8f(K\x01\x90",
		"\x9512345678}(\x8c\x01a\x8c\x01b\x8c\x00K\x01\x8c\x01cJ1234\x8c\x01dM12\x8c\x01eG12345678\x8c\x01f\x88u",
		"}(\x8c\x05\x00item}\x8c\x01aNs\x8c\x03keyNu", "}K\x01)s", "\x8c\x03\xed\xb2\x80",
		call + "K\x02\x8c\x04-1.5\x86R", call + "K\x06J\xff\xff\xff\xffK\x01\x87R", call + "K\x00]Na\x86R", call + "K\x01\x8c\x01x\x86R",
	} {
		f.Add([]byte("\x80\x05"+seed+"."), uint8(3))
	}
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		r, err := next(decoderOf(stream, func() int { return int(size) + 1 }))
		whole, wholeErr := next(decoderOf(stream, func() int { return len(stream) }))
		if (err == nil) != (wholeErr == nil) {
			t.Fatalf("in parts: %v; whole: %v", err, wholeErr)
		}
		if err != nil {
			return
		}
		if !bytes.Equal(row.AppendObject(nil, r), row.AppendObject(nil, whole)) {
			t.Fatalf("in parts: %s; whole: %s", r, whole)
		}
		var e Encoder
		e.Begin(nil)
		_, _ = e.Row(r) // It may refuse a time, but must not panic.
	})
}
