//go:build linux

package chaos

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// keysInTeams is how many of the input's keys the join finds.
const keysInTeams = 25

func teamOf(key int) string { return fmt.Sprint("team", key%9) }

// suffix ends the names of the job's parts.
func (k *jobKind) suffix() string {
	if k.tables != nil {
		return ".parquet"
	}
	return ""
}

// salesAndTeams gives each row a quoted note that looks like a row, so that many pieces begin within a cell.
func salesAndTeams(input []string) (sales, teams string) {
	sales = "key,note,number\n"
	for _, line := range input {
		key, number, _ := strings.Cut(line, "\t")
		sales += fmt.Sprintf("%s,\"\nkey00,,1\n\",%s\n", key, number)
	}
	for key := range keysInTeams {
		teams += fmt.Sprintf("{\"key\":\"key%02d\",\"team\":%q}\n", key, teamOf(key))
	}
	return sales, teams
}

func checkTeams(input, output []string) (map[string]int64, error) {
	counts, sums := map[string]int{}, map[string]int{}
	var joined int64
	for _, line := range input {
		name, text, _ := strings.Cut(line, "\t")
		key, _ := strconv.Atoi(strings.TrimPrefix(name, "key"))
		number, _ := strconv.Atoi(text)
		if key < keysInTeams {
			joined++
			counts[teamOf(key)]++
			sums[teamOf(key)] += number
		}
	}
	var want []string
	for team, count := range counts {
		want = append(want, fmt.Sprintf("%s\t%d\t%d", team, count, sums[team]))
	}
	return map[string]int64{"chaos.lines": joined}, same(sorted(output), sorted(want))
}

// parquetAsLines returns the rows of each part as a command would read them.
func parquetAsLines(parts []string) ([]string, error) {
	texts := make([]string, len(parts))
	for i, part := range parts {
		file := &model.File{Path: partName(i) + ".parquet", Size: int64(len(part))}
		open := func(offset, _ int64) (io.ReadCloser, error) {
			return io.NopCloser(strings.NewReader(part[offset:])), nil
		}
		rows, err := format.Rows{Wanted: &model.RowReading{AllColumns: true}}.Open(open, file, &model.Piece{Length: file.Size})
		if err != nil {
			return nil, err
		}
		err = format.Each(rows.NextBytes, func(lines []byte) error {
			texts[i] += string(lines)
			return nil
		})
		rows.Close()
		if err != nil {
			return nil, err
		}
	}
	return texts, nil
}
