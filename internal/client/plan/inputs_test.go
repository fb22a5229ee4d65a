package plan

import (
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestInputListAsPeopleSaveIt(t *testing.T) {
	enter(t, "b c", " d", "#e")
	for text, want := range map[string]string{
		"\ufeffin/a\r\n\r\n# a comment\r\n  \"b c\" \r\n d\r\n#e": "a,b c, d,#e",
		"\xff\xfei\x00n\x00/\x00*\x00\r\x00\n\x00":                "a",
		"./b c\x00in\x00": "b c,a",
	} {
		write(t, "list", text)
		files, err := Input{Lists: []string{"list"}}.list(t.Context(), "", false)
		testkit.Check(t, err)
		var names []string
		for _, file := range files {
			names = append(names, filepath.Base(file.Path))
		}
		testkit.Equal(t, strings.Join(names, ","), want)
	}
	for text, want := range map[string]string{"in\n\ngone\n": "list, line 3: the input gone does not exist", "\n": "list names no input"} {
		write(t, "list", text)
		refused(t, request(Step{Inputs: []Input{{Lists: []string{"list"}}}}), want)
	}
}

func TestHeaderGlobs(t *testing.T) {
	enter(t, "in/x.csv", "in/y/z.csv", "in/y/z[1]")
	for glob, want := range map[string][]int64{
		"*.csv": {1, 2, 2, 1}, "in/*.csv": {1, 2, 1, 1}, "./in/y/*": {1, 1, 2, 2}, "**/y/*.csv": {1, 1, 2, 1}, "z[1]": {1, 1, 1, 2},
	} {
		files := testkit.Must(inputfile.List(t.Context(), []string{"in"}, ""))
		testkit.Check(t, setHeaderLines(files, files, []Header{{glob, 2}, {"", 1}}))
		var got []int64
		for _, file := range files {
			got = append(got, file.HeaderLines)
		}
		testkit.Equal(t, got, want)
	}
}

func TestListedInputIsTakenAsItIs(t *testing.T) {
	enter(t)
	files := testkit.Must(inputfile.List(t.Context(), []string{"in"}, ""))
	testkit.Equal(t, planned(t, with(Request{Splits: []*model.Split{{}}}, Step{Inputs: paths()})).Spec.Stages[0].Tasks, 1)
	given := &model.Plan{Files: append(files, files...), Splits: []*model.Split{{}, {Pieces: []*model.Piece{{File: 1, Length: 2}}}}}
	p, got := planned(t, with(Request{Splits: given.Splits}, Step{Inputs: []Input{{Files: given.Files}}})), &model.Plan{}
	testkit.Check(t, proto.Unmarshal(blob(t, p, p.Spec.Plan), got))
	testkit.Equal(t, proto.Equal(got, given), true)
}
