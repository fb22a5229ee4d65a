package storage_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/client/result"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// wantListing checks the names that an input stands for, joined by commas, or else a part of its refusal.
func wantListing(s Site, input, want string) {
	s.Helper()
	files, err := inputfile.List(s.Context(), []string{s.At(input)}, s.At("days/own"))
	var names []string
	for _, file := range files {
		names = append(names, strings.TrimPrefix(file.Path, s.At("")))
	}
	if got := strings.Join(names, ","); got != want && (err == nil || !strings.Contains(err.Error(), s.At(want))) {
		s.Errorf("%s: got %q and %v, want %q", input, got, err, want)
	}
}

// wantCopy checks the text that result.Print gives, or else a part of its refusal.
func wantCopy(s Site, want string) {
	s.Helper()
	var got strings.Builder
	err := result.Print(s.Context(), &got, s.At("out"), result.Options{})
	if err == nil && got.String() != want || err != nil && (got.Len() > 0 || !strings.Contains(err.Error(), s.At(want))) {
		s.Errorf("got %q and %v, want %q", got.String(), err, want)
	}
}

func needsPartCounts(s Site) {
	if s.Server != nil {
		return
	}
	s.Write("probe", "")
	if err := unix.Setxattr(s.At("probe"), storage.PartCountAttribute, []byte("1"), 0); err != nil {
		s.Skipf("the file system has no extended attributes: %v", err)
	}
	s.Remove("probe")
}

func TestPartitionsAreNotHidden(t *testing.T) {
	onEverySite(t, func(s Site) {
		for _, name := range []string{"in/_src=web/a", "in/_src=web/_day=1/b", "in/_src=web/_tmp/x", "in/_file=x", "in/.a=b/x", "in/_tmp/_a=b/x"} {
			s.Write(name, name)
		}
		for _, input := range []string{"in", "in/*", "in/**", "in/**/?", "in/_src=*", "i?"} {
			wantListing(s, input, "in/_src=web/_day=1/b,in/_src=web/a")
		}
		if s.Server == nil {
			s.Write("far/a", "a")
			testkit.Check(s, os.Symlink("far", s.At("_src=link")))
			wantListing(s, "_src=link/*", "_src=link/a")
			wantListing(s, "*/a", "_src=link/a")
		}
	})
}

func TestAnUnfinishedOutputIsRefusedAsInput(t *testing.T) {
	onEverySite(t, func(s Site) {
		s.Write("days/mon/part-00000", "a\n")
		s.Write("days/mon/"+storage.SuccessName, "")
		s.Write("days/notes.log", "a\n")
		take := func(name string) {
			testkit.Check(s, s.OutputAt(s.At(name)).Take(s.Context(), &model.Owner{Job: "job"}, "", nil))
		}
		// Neither matters: one is the job's own, and the other's earlier result stays whole.
		take("days/own")
		take("days/mon")
		wantListing(s, "days", "days/mon/part-00000,days/notes.log")
		wantListing(s, "days/*/*", "days/mon/part-00000")

		take("days/tue")
		for _, input := range []string{
			"days", "days/tue", "days/*", "days/**", "days/*/*", "days/???/part-*.gz", "days/tue/part-*", "days/{mon,tue}/p*", "days/???/part-00003",
		} {
			wantListing(s, input, "days/tue is the output of a job that has not finished")
		}
		wantListing(s, "days/**/*.log", "days/notes.log")
		wantListing(s, "days/m*", "days/mon/part-00000")
	})
}

func TestALostPartIsNoticed(t *testing.T) {
	onEverySite(t, func(s Site) {
		needsPartCounts(s)
		b := s.Start("job", "")
		s.Finish(b, s.StageParts(b, "0\n", "1\n", "2\n"))
		wantCopy(s, "0\n1\n2\n")
		for task := range int32(3) {
			name := storage.PartName(task)
			s.Remove("out/" + name)
			lost := "out is an incomplete result: " + name + " is missing"
			wantCopy(s, lost)
			for _, input := range []string{"out", "o*", "out/part-*", "o*/*", "o*/" + name} {
				wantListing(s, input, lost)
			}
			// These ask for nothing that is lost.
			other := storage.PartName((task + 1) % 3)
			wantListing(s, "out/"+other, "out/"+other)
			wantListing(s, "o*/"+other, "out/"+other)
			s.Write("out/"+name, fmt.Sprintln(task))
		}
		s.Remove("out/part-00001")
		s.Remove("out/" + storage.SuccessName)
		wantListing(s, "out", "out/part-00000,out/part-00002")
	})
}

func TestLazyOutputHasGapsButMayNotLoseParts(t *testing.T) {
	onEverySite(t, func(s Site) {
		needsPartCounts(s)
		s.Writing = &model.Writing{OmitEmpty: true}
		b := s.Start("job", "")
		s.Finish(b, s.StageParts(b, "", "1\n", "", "3\n", ""))
		wantCopy(s, "1\n3\n")
		wantListing(s, "out", "out/part-00001,out/part-00003")
		s.Remove("out/part-00003")
		const lost = "out is an incomplete result: it has 1 of the 2 parts"
		wantCopy(s, lost)
		wantListing(s, "out", lost)
	})
}

// Such are the results of older releases and of Hadoop, and copies.
func TestAResultWithNoCountOfItsParts(t *testing.T) {
	onEverySite(t, func(s Site) {
		s.Write("out/"+storage.SuccessName, "")
		wantCopy(s, "")
		s.Write("out/part-r-00000", "0\n")
		wantCopy(s, "out holds part-r-00000, but no part")
		s.Remove("out/part-r-00000")

		s.Write("out/part-00000", "0\n")
		wantCopy(s, "0\n")
		s.Write("out/part-00002", "2\n")
		for _, allowGaps := range []bool{false, true} {
			var got strings.Builder
			err := result.Print(s.Context(), &got, s.At("out"), result.Options{AllowGaps: allowGaps})
			if got.String() != "0\n2\n" || (err == nil) != allowGaps {
				s.Errorf("with allowGaps %v: got %q and %v", allowGaps, got.String(), err)
			}
		}
		wantListing(s, "out", "out/part-00000,out/part-00002")

		// A lazy result has no empty part.
		s.Write("out/part-00003", "")
		const lost = "out is an incomplete result: part-00001 is missing"
		wantCopy(s, lost)
		wantListing(s, "out", lost)
	})
}
