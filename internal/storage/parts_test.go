package storage_test

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	_ "github.com/sheaf-mr/sheaf/internal/engine/format/tables"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestNamesOfParts(t *testing.T) {
	for name, want := range map[string]bool{
		"part-00000": true, "part-123456.zst": true, "part-00000.csv": true, "part-00000.jsonl.gz": true,
		"part-0000.csv": false, "part-00000.txt": false, "part-00000.csv.bak": false, "part-00000.gz.csv": false,
		"part-00000.csvx": false, "part-00000xcsv": false, "part-00000-c000.parquet": false,
	} {
		if storage.IsPartName(name) != want {
			t.Errorf("IsPartName(%q) is not %v", name, want)
		}
	}
	for _, table := range format.Tables {
		suffix := table.Info().Suffixes[0]
		got, _ := storage.ParsePartName("part-00012" + suffix + ".gz")
		testkit.Equal(t, got, storage.ParsedPartName{Number: 12, Table: suffix, Suffix: ".gz"})
	}
}

func TestPartsOfRowsAreReplacedAndMissed(t *testing.T) {
	onEverySite(t, func(s Site) {
		needsPartCounts(s)
		for _, name := range []string{"part-00000.parquet", "part-00007.tsv.zst", storage.SuccessName} {
			s.Write("out/"+name, "")
		}
		s.Writing = &model.Writing{Suffix: ".csv.gz"}
		b := s.Start("job", "")
		s.Finish(b, s.StageParts(b, "0\n", "1\n"))
		wantListing(s, "out", "out/part-00000.csv.gz,out/part-00001.csv.gz")
		s.Remove("out/part-00001.csv.gz")
		for _, input := range []string{"out", "o*/*.csv.gz"} {
			wantListing(s, input, "out is an incomplete result: part-00001.csv.gz is missing")
		}
	})
}
