package hadoop

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestFS(t *testing.T) {
	dir := inDir(t, map[string]string{"a": "1\r\n"})
	// Each command, and what its output and then its error must match.
	for _, c := range [][2]string{
		{"-mkdir d/e", "mkdir: .*no such file.*"},
		{"-mkdir -p file://DIR/d/e", ""},
		{"-put a file://DIR/d/e", ""},
		{"-put a d/e", "put: .*File exists"},
		{"-put -f a a", ""},
		{"-put - d/b", ""},
		{"-put a new/", "put: .*no such file.*"},
		{"-put -f - a/", "put: .*not a directory"},
		{"-put -f a d/e/", ""},
		{"-put d d/e", "put: .*into itself"},
		{"-put a hdfs:///a", "put: hdfs:///a: the scheme hdfs: is not supported.*"},
		{"-rm -R -f s3a://bucket/out", "rm: s3a://BUCKET/KEY works only for a job's.*"},
		{"-touchz d/z", ""},
		{"-touchz a", "touchz: .*not an empty file"},
		{"-cat nothing d/e/* a", "1\r\n1\r\ncat: `nothing': No such file or directory"},
		{"-ls nothing*", "ls: .*No such file.*"},
		{"-ls d/e", `Found 1 items\n-rw\S+ +1 \S+ \S+ +3 [-\d]+ \d\d:\d\d DIR/d/e/a\n`},
		{"-ls -R file://DIR/d", `-.* file://DIR/d/b\nd.* file://DIR/d/e\n-.* file://DIR/d/e/a\n-.*/z\n`},
		{"-du d", "5  5  DIR/d/b\n3  3  DIR/d/e\n0  0  DIR/d/z\n"},
		{"-test -d d", ""},
		{"-test -s d/z", "test: the test is false"},
		{"-copyToLocal d copy", ""},
		{"-getmerge copy/e copy/b merged", ""},
		{"-cat merged", "1\r\nstdin"},
		{"-getmerge copy merged", ""},
		{"-cat merged", "stdin"},
		{"-rm d", "rm: .*Is a directory"},
		{"-rm -R -f -skipTrash file://DIR/d* nothing", "Deleted DIR/d\n"},
		{"-rm d", "rm: .*No such file.*"},
		{"-rm -x a", "rm: -x is not supported.*"},
		{"-setrep 3 a", "fs: -setrep is not supported.*"},
	} {
		var out strings.Builder
		if err := FS(strings.Fields(strings.ReplaceAll(c[0], "DIR", dir)), strings.NewReader("stdin"), &out); err != nil {
			out.WriteString(err.Error())
		}
		if got := strings.ReplaceAll(out.String(), dir, "DIR"); !regexp.MustCompile("^" + c[1] + "$").MatchString(got) {
			t.Errorf("%s: got %q, want %q", c[0], got, c[1])
		}
	}
}

// /dev/stdout is such a link, and root may replace it.
func TestALinkIsWrittenThrough(t *testing.T) {
	inDir(t, map[string]string{"a": "1", "b": "2"})
	if err := errors.Join(os.Symlink("a", "link"), FS([]string{"-getmerge", "a", "b", "link"}, nil, nil)); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile("a")
	if _, err := os.Readlink("link"); err != nil || string(got) != "12" {
		t.Errorf("got %q, %v", got, err)
	}
}

// The guard is asked directly, so that this test removes nothing even if it is broken.
func TestTheRootIsGuarded(t *testing.T) {
	dir := inDir(t, map[string]string{"a": ""})
	for name, guarded := range map[string]bool{
		"/": true, "//": true, "file:///": true, "/usr/..": true, "/us*": true, strings.Repeat("../", 20): true, dir + "/*": false,
	} {
		paths, err := glob(name)
		if err != nil || len(paths) == 0 || (checkRemoval(name, paths) != nil) != guarded {
			t.Errorf("%s: %q, %v", name, paths, err)
		}
	}
}
