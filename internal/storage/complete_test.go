package storage

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// wantListing checks the names that an input stands for, joined by commas, or else a part of its refusal.
func (s site) wantListing(input, want string) {
	s.Helper()
	files, err := List(s.Context(), []string{s.at(input)}, s.at("days/own"))
	var names []string
	for _, file := range files {
		names = append(names, strings.TrimPrefix(file.Path, s.at("")))
	}
	if got := strings.Join(names, ","); got != want && (err == nil || !strings.Contains(err.Error(), s.at(want))) {
		s.Errorf("%s: got %q and %v, want %q", input, got, err, want)
	}
}

// wantCopy checks the text that CopyResult gives, or else a part of its refusal.
func (s site) wantCopy(want string) {
	s.Helper()
	var got strings.Builder
	err := CopyResult(s.Context(), &got, s.at("out"), false)
	if err == nil && got.String() != want || err != nil && (got.Len() > 0 || !strings.Contains(err.Error(), s.at(want))) {
		s.Errorf("got %q and %v, want %q", got.String(), err, want)
	}
}

func (s site) needsPartCounts() {
	if s.server != nil {
		return
	}
	s.write("probe", "")
	if err := unix.Setxattr(s.at("probe"), partCountAttribute, []byte("1"), 0); err != nil {
		s.Skipf("the file system has no extended attributes: %v", err)
	}
	s.remove("probe")
}

func TestPartitionsAreNotHidden(t *testing.T) {
	onEverySite(t, func(s site) {
		for _, name := range []string{"in/_src=web/a", "in/_src=web/_day=1/b", "in/_src=web/_tmp/x", "in/_file=x", "in/.a=b/x", "in/_tmp/_a=b/x"} {
			s.write(name, name)
		}
		for _, input := range []string{"in", "in/*", "in/**", "in/**/?", "in/_src=*", "i?"} {
			s.wantListing(input, "in/_src=web/_day=1/b,in/_src=web/a")
		}
		if s.server == nil {
			s.write("far/a", "a")
			testkit.Check(s, os.Symlink("far", s.at("_src=link")))
			s.wantListing("_src=link/*", "_src=link/a")
			s.wantListing("*/a", "_src=link/a")
		}
	})
}

func TestAnUnfinishedOutputIsRefusedAsInput(t *testing.T) {
	onEverySite(t, func(s site) {
		s.write("days/mon/part-00000", "a\n")
		s.write("days/mon/"+successName, "")
		s.write("days/notes.log", "a\n")
		take := func(name string) {
			output, err := outputAt(s.at(name))
			testkit.Check(s, err)
			testkit.Check(s, output.Take(s.Context(), &model.Owner{Job: "job"}, "", nil))
		}
		// Neither matters: one is the job's own, and the other's earlier result stays whole.
		take("days/own")
		take("days/mon")
		s.wantListing("days", "days/mon/part-00000,days/notes.log")
		s.wantListing("days/*/*", "days/mon/part-00000")

		take("days/tue")
		for _, input := range []string{
			"days", "days/tue", "days/*", "days/**", "days/*/*", "days/???/part-*.gz", "days/tue/part-*", "days/{mon,tue}/p*", "days/???/part-00003",
		} {
			s.wantListing(input, "days/tue is the output of a job that has not finished")
		}
		s.wantListing("days/**/*.log", "days/notes.log")
		s.wantListing("days/m*", "days/mon/part-00000")
	})
}

func TestALostPartIsNoticed(t *testing.T) {
	onEverySite(t, func(s site) {
		s.needsPartCounts()
		b := s.start("job", "", nil)
		s.finish(b, s.stageParts(b, "0\n", "1\n", "2\n"))
		s.wantCopy("0\n1\n2\n")
		for task := range int32(3) {
			name := partName(task)
			s.remove("out/" + name)
			lost := "out is an incomplete result: " + name + " is missing"
			s.wantCopy(lost)
			for _, input := range []string{"out", "o*", "out/part-*", "o*/*", "o*/" + name} {
				s.wantListing(input, lost)
			}
			// These ask for nothing that is lost.
			other := partName((task + 1) % 3)
			s.wantListing("out/"+other, "out/"+other)
			s.wantListing("o*/"+other, "out/"+other)
			s.write("out/"+name, fmt.Sprintln(task))
		}
		s.remove("out/part-00001")
		s.remove("out/" + successName)
		s.wantListing("out", "out/part-00000,out/part-00002")
	})
}

func TestLazyOutputHasGapsButMayNotLoseParts(t *testing.T) {
	onEverySite(t, func(s site) {
		s.needsPartCounts()
		b := s.start("job", "", &model.Writing{OmitEmpty: true})
		s.finish(b, s.stageParts(b, "", "1\n", "", "3\n", ""))
		s.wantCopy("1\n3\n")
		s.wantListing("out", "out/part-00001,out/part-00003")
		s.remove("out/part-00003")
		const lost = "out is an incomplete result: it has 1 of the 2 parts"
		s.wantCopy(lost)
		s.wantListing("out", lost)
	})
}

// Such are the results of older releases and of Hadoop, and copies.
func TestAResultWithNoCountOfItsParts(t *testing.T) {
	onEverySite(t, func(s site) {
		s.write("out/"+successName, "")
		s.wantCopy("")
		s.write("out/part-r-00000", "0\n")
		s.wantCopy("out holds part-r-00000, but no part")
		s.remove("out/part-r-00000")

		s.write("out/part-00000", "0\n")
		s.wantCopy("0\n")
		s.write("out/part-00002", "2\n")
		for _, allowGaps := range []bool{false, true} {
			var got strings.Builder
			err := CopyResult(s.Context(), &got, s.at("out"), allowGaps)
			if got.String() != "0\n2\n" || (err == nil) != allowGaps {
				s.Errorf("with allowGaps %v: got %q and %v", allowGaps, got.String(), err)
			}
		}
		s.wantListing("out", "out/part-00000,out/part-00002")

		// A lazy result has no empty part.
		s.write("out/part-00003", "")
		const lost = "out is an incomplete result: part-00001 is missing"
		s.wantCopy(lost)
		s.wantListing("out", lost)
	})
}
