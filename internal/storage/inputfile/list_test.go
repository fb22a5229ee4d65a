package inputfile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestList(t *testing.T) {
	// Lists are separated by commas. The output is in/out.
	for _, c := range []struct{ name, tree, inputs, want, refusal string }{
		{name: "directory", tree: "in/b,in/a/z,in/a.x,in/_SUCCESS,in/.git/x,in/_tmp/x", inputs: "in/", want: "in/a/z,in/a.x,in/b"},
		{name: "hidden by name", tree: "_in/a,.b", inputs: "_in,.b", want: "_in/a,.b"},
		{name: "order of inputs, once each", tree: "in/a,in/b", inputs: "in/b,in,in/*,./in/../in/a", want: "in/b,in/a"},
		{name: "odd bytes", tree: "in/a b\n/*", inputs: "in/**", want: "in/a b\n/*"},
		{name: "glob", tree: "in/a.gz,in/a/y/b.gz,in/c.txt,in/.d/e.gz,in/_f.gz", inputs: "in/**/*.gz", want: "in/a/y/b.gz,in/a.gz"},
		{name: "glob of directories", tree: "in/d1/a,in/d2/b,in/d3", inputs: "in/d*/", want: "in/d1/a,in/d2/b"},
		{name: "glob through a file", tree: "in/d1/a,in/d2", inputs: "in/*/a", want: "in/d1/a"},
		{name: "glob for hidden names", tree: "in/_a,in/.h/b,in/.g/c", inputs: "in/_*,*/.h/*", want: "in/_a,in/.h/b"},
		{name: "braces", tree: "a,b,c", inputs: "{c;a}", want: "a,c"},
		{name: "a path is never a glob", tree: "x[1],x1", inputs: "x[1]", want: "x[1]"},
		{name: "links", tree: "in/f -> ../real/a,in/d -> ../real,real/a,real/b", inputs: "in,real", want: "in/d/a,in/d/b"},
		{name: "dots after a link", tree: "l -> far/deep,far/deep/,far/a,a", inputs: "l/../a", want: "far/a"},
		{name: "link to a parent", tree: "in/a,in/up -> ..,in/self -> .,secret", inputs: "in,in/**", want: "in/a"},
		{name: "links to each other", tree: "in/a/x,in/a/l -> ../b,in/b/y,in/b/l -> ../a", inputs: "in/**/[xy]", want: "in/a/l/y,in/a/x"},
		{name: "broken link that no glob matches", tree: "in/a.log,in/l -> gone,in/m -> m", inputs: "in/**/*.log", want: "in/a.log"},
		{name: "output inside the input", tree: "in/a,in/out/part-00000", inputs: "in,in/*,in/**,**/*", want: "in/a"},
		{name: "streams, once each", tree: "a", inputs: "-,a,/dev/stdin,/dev/null", want: "stdin,a,/dev/null"},

		{name: "missing", inputs: "nothing", refusal: "the input nothing does not exist"},
		{name: "no match", tree: "in/a", inputs: "in/a,in/*.gz", refusal: "in/*.gz matches no files"},
		{name: "no base", inputs: "in/**/*", refusal: "matches no files"},
		{name: "bad glob", inputs: "in/[", refusal: "not a valid glob"},
		{name: "only hidden files", tree: "in/_a", inputs: "in", refusal: "holds no files"},
		{name: "broken link", tree: "in/l -> gone", inputs: "in", refusal: "in/l is a broken link to gone"},
		{name: "broken link in a glob", tree: "in/l.log -> l.log", inputs: "in/*.log", refusal: "in/l.log is a broken link"},
		{name: "URL", inputs: "gs://bucket/*", refusal: "only on files"},
		{name: "empty", inputs: "", refusal: "empty"},
		{name: "output is the input", tree: "in/out/a", inputs: "in/out/", refusal: "is or holds"},
		{name: "output holds the input", tree: "in/out/part-00000", inputs: "in/out/part-00000", refusal: "is or holds"},
		{name: "output holds the glob", tree: "in/out/part-00000", inputs: "in/out/*", refusal: "is or holds"},
		{name: "glob asks for parts", tree: "in/old/part-00000", inputs: "in/*/part-*", refusal: "is or holds"},
		{name: "link into the output", tree: "in/out/part-00000,in/l -> out/part-00000", inputs: "in", refusal: "is or holds"},
		{name: "output is a link", tree: "data/a,in/out -> ../data", inputs: "data", refusal: "is or holds"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := filepath.Join(resolve(t.TempDir()), "[here]")
			storagetest.Create(t, dir, strings.Split(cmp.Or(c.tree, "./"), ",")...)
			t.Chdir(dir)
			inputs := strings.Split(c.inputs, ",")
			inputs[0] = strings.ReplaceAll(inputs[0], ";", ",")
			files, err := List(t.Context(), inputs, filepath.Join(dir, "in/out"))
			if c.refusal != "" {
				storagetest.WantError(t, err, c.refusal)
				return
			}
			testkit.Check(t, err)
			var names []string
			for _, file := range files {
				names = append(names, strings.TrimPrefix(file.Path, dir+"/"))
			}
			testkit.Equal(t, strings.Join(names, ","), c.want)
		})
	}
}

func TestNamesNeedNotBeUTF8(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(dir+"/caf\xe9", 0o777); err != nil {
		t.Skip(err)
	}
	storagetest.Create(t, dir, "caf\xe9/\xff.log")
	for _, input := range []string{dir, dir + "/**/*.log", dir + "/caf\xe9/*"} {
		files, err := List(t.Context(), []string{input}, "")
		testkit.Check(t, err)
		testkit.Equal(t, files[0].Path, dir+"/caf\xe9/\xff.log")
	}
}

func TestListRefusesAPipe(t *testing.T) {
	dir := t.TempDir()
	testkit.Check(t, syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o666))
	_, err := List(t.Context(), []string{dir}, "")
	storagetest.WantError(t, err, "fifo is a pipe")
}

func TestListNamesWhatItCannotRead(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root can read anything")
	}
	for _, name := range []string{"file", "dir/"} {
		dir := t.TempDir()
		storagetest.Create(t, dir, name)
		testkit.Check(t, os.Chmod(filepath.Join(dir, name), 0))
		_, err := List(t.Context(), []string{dir}, "")
		storagetest.WantError(t, err, filepath.Join(dir, name)+": permission denied")
	}
}

func BenchmarkList(b *testing.B) {
	dir := b.TempDir()
	for i := range 100_000 {
		storagetest.Create(b, dir, fmt.Sprintf("%d/%d.log", i%100, i))
	}
	for name, input := range map[string]string{"directory": dir, "glob": dir + "/**/*.log"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := List(b.Context(), []string{input}, "")
				testkit.Check(b, err)
			}
		})
	}
}
