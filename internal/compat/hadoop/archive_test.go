package hadoop

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/program/streaming"
)

// tgz takes entries such as "name=content", "symbolic->target" and "hard=>target".
func tgz(t *testing.T, entries ...string) string {
	var stored bytes.Buffer
	packed := gzip.NewWriter(&stored)
	w := tar.NewWriter(packed)
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		header := &tar.Header{Name: name, Size: int64(len(content)), Mode: 0o755}
		for arrow, kind := range map[string]byte{"->": tar.TypeSymlink, "=>": tar.TypeLink} {
			if name, target, ok := strings.Cut(entry, arrow); ok {
				header, content = &tar.Header{Name: name, Linkname: target, Typeflag: kind}, ""
			}
		}
		err := w.WriteHeader(header)
		if _, also := w.Write([]byte(content)); err != nil || also != nil {
			t.Fatal(err, also)
		}
	}
	if err := errors.Join(w.Close(), packed.Close()); err != nil {
		t.Fatal(err)
	}
	return stored.String()
}

func zipOf(t *testing.T, name string) string {
	var stored bytes.Buffer
	w := zip.NewWriter(&stored)
	if _, err := w.Create(name); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return stored.String()
}

func TestShipping(t *testing.T) {
	inDir(t, map[string]string{
		"in": "", "job/a b": "", "job/map": "", "job/lib/x": "", "here.py": "", "z.zip": zipOf(t, "d/run"),
		"t.tgz": tgz(t, "./bin/x=1", "y->bin/x", "hard=>bin/x", "bin/up->..", "dangling->nothing"),
	})
	r := mustTranslate(t, "-files job/a%20b#alias,job/lib -files ignored -archives t.tgz#t,z.zip "+
		"-mapper 'job/map here.py' -reducer z.zip/d/run … -file job/map").Request
	want := []string{"alias", "here.py", "lib", "map", "t/bin/x", "t/hard", "t/y", "z.zip/d/run"}
	if got := slices.Sorted(maps.Keys(r.ShipAs)); !slices.Equal(got, want) {
		t.Errorf("shipped %q, want %q", got, want)
	}
	for name, path := range r.ShipAs {
		runs := name == "map" || name == "lib" || strings.Contains(name, "/")
		if info, err := os.Stat(path); err != nil || (info.Mode()&0o100 != 0) != runs {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	if got := streaming.Properties(r.Steps[0].Settings.Params).Command(streaming.Mapper); got != "map here.py" {
		t.Errorf("the mapper is %q", got)
	}
	if info, err := os.Stat("job/map"); err != nil || info.Mode()&0o111 != 0 {
		t.Errorf("the user's own file was changed: %v, %v", info, err)
	}
}

func TestArchivesStayWithinBounds(t *testing.T) {
	outside := t.TempDir()
	whole := tgz(t, "a=1")
	for _, c := range [][3]string{
		{"a.zip", zipOf(t, "../escaped"), "escapes"},
		{"a.tgz", tgz(t, "../escaped=1"), "escapes"},
		{"a.tgz", tgz(t, outside+"/escaped=1"), "escapes"},
		{"a.tgz", tgz(t, "up->..", "up/escaped=1"), "escapes"},
		{"a.tgz", tgz(t, "out->"+outside), "escapes"},
		{"a.tgz", tgz(t, "hard=>../a.tgz"), "escapes"},
		{"a.tgz", tgz(t, "a=123456", "b=123456"), "limit"},
		{"a.tgz", tgz(t, "a=123456", "b->a"), "limit"},
		{"a.tgz", tgz(t, "a=", "b=", "c=", "d=", "e=", "f="), "limit"},
		{"a.tgz", whole[:len(whole)-4], "unexpected EOF"},
	} {
		inDir(t, map[string]string{c[0]: c[1], "into/keep": ""})
		if _, err := unpack(t.Context(), c[0], "into", limits{bytes: 10, entries: 5}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
		for _, path := range []string{"escaped", outside + "/escaped"} {
			if _, err := os.Lstat(path); err == nil {
				t.Fatalf("%s was written", path)
			}
		}
	}
}

func TestAnArchiveMayBePadded(t *testing.T) {
	inDir(t, map[string]string{"a.tar.gz": tgz(t, "a=1") + strings.Repeat("\x00", 10240), "into/keep": ""})
	_, err := unpack(t.Context(), "a.tar.gz", "into", archiveLimits)
	if content, _ := os.ReadFile("into/a"); err != nil || string(content) != "1" {
		t.Errorf("got %q and %v", content, err)
	}
}
