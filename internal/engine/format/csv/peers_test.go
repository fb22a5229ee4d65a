package csv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
)

func TestPeersReadWhatIsWrittenAndWriteWhatIsRead(t *testing.T) {
	texts := [][]string{{"a,b", "c\td"}, {"\"", "5\" disk"}, {"x\r\ny\n", " é "}, {"=1+1", `back\`}, {"", "z"}}
	var rows [][]row.Value
	for _, text := range texts {
		rows = append(rows, []row.Value{row.TextValue([]byte(text[0])), row.TextValue([]byte(text[1]))})
	}
	rows = append(rows, []row.Value{row.NullValue(), row.TextValue([]byte("null"))})
	const want = `[["a,b","c\td"],["\"","5\" disk"],["x\r\ny\n"," é "],["=1+1","back\\"],["","z"],[null,"null"]]`
	texts = append(texts, []string{"", "null"})

	dir := t.TempDir()
	for name, text := range map[string]string{"t.csv": write(t, CSV, []string{"k", "v"}, rows...), "t.tsv": write(t, TSV, []string{"k", "v"}, rows...)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	output := peers.DuckDB(t, dir, `
CREATE TABLE c AS FROM read_csv('t.csv', header = true, allow_quoted_nulls = false);
CREATE TABLE t AS FROM read_csv('t.tsv', header = true, allow_quoted_nulls = false);
COPY c TO 'duckdb.csv';
COPY t TO 'duckdb.tsv' (FORMAT csv, DELIMITER '\t');
.mode list
SELECT to_json(list([k, v])) FROM c;
SELECT to_json(list([k, v])) FROM t;
`) + peers.Python(t, dir, `
import json
from pyarrow import csv
for suffix, delimiter in ("csv", ","), ("tsv", "\t"):
    table = csv.read_csv(
        "t." + suffix,
        parse_options=csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
        convert_options=csv.ConvertOptions(null_values=[""], strings_can_be_null=True, quoted_strings_can_be_null=False),
    )
    print(json.dumps([[row["k"], row["v"]] for row in table.to_pylist()]))
    csv.write_csv(table, "pyarrow." + suffix, csv.WriteOptions(delimiter=delimiter))
`)
	var got, expected any
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if err := json.Unmarshal([]byte(want), &expected); err != nil || len(lines) != 4 {
		t.Fatalf("%v, and the peers printed %s", err, output)
	}
	for _, line := range lines {
		if err := json.Unmarshal([]byte(line), &got); err != nil || !reflect.DeepEqual(got, expected) {
			t.Errorf("a peer read %s, %v", line, err)
		}
	}

	for _, name := range []string{"duckdb.csv", "duckdb.tsv", "pyarrow.csv", "pyarrow.tsv"} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		shown := "k|v"
		for _, cells := range texts {
			shown += "/" + strings.Join(cells, "|")
		}
		expect(t, testFile{text: string(text), tsv: strings.HasSuffix(name, ".tsv")}, shown)
	}
}
