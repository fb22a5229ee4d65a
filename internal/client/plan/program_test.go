package plan

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestPackageAndBinaryAreTheSameJob(t *testing.T) {
	source, err := filepath.Abs("testdata/job")
	testkit.Check(t, err)
	enter(t)
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	built := planned(t, request(Step{Program: source}))
	testkit.Equal(t, built.Spec.Name, "three")
	testkit.Equal(t, built.Spec.Platform, ThisPlatform)
	testkit.Equal(t, outline(built), "map1[],reduce3[0]*,commit1[1],cleanup1[]")
	left, err := os.ReadDir(scratch)
	testkit.Check(t, err)
	testkit.Equal(t, len(left), 0)

	testkit.Check(t, os.WriteFile("job", blob(t, built, built.Spec.Steps[0].Binary), 0o755))
	testkit.Equal(t, planned(t, request(Step{Program: "./job"})).Fingerprint, built.Fingerprint)
	testkit.Equal(t, planned(t, request(Step{Program: "job", Reducers: new(5)})).Spec.Steps[0].Reducers, 5)
}

func TestBuildDependsOnlyOnTheSource(t *testing.T) {
	var binaries []string
	for range 2 {
		dir := t.TempDir()
		write(t, dir+"/go.mod", "module example\n")
		write(t, dir+"/main.go", "package main\n\nfunc main() {}\n")
		testkit.Check(t, build(t.Context(), dir, dir+"/job", ThisPlatform))
		data, err := os.ReadFile(dir + "/job")
		testkit.Check(t, err)
		binaries = append(binaries, string(data))
	}
	testkit.Equal(t, binaries[0] == binaries[1], true)
}

func TestWhatIsNoJobIsRefused(t *testing.T) {
	enter(t)
	write(t, "go.mod", "module example\n")
	write(t, "broken/main.go", "package main\n\nfunc main() { typo() }\n")
	write(t, "library/lib.go", "package library\n")
	testkit.Check(t, os.WriteFile("script", []byte("#!/bin/sh\necho hello\n"), 0o755))
	refused(t, request(Step{Program: "./broken"}), "undefined: typo")
	refused(t, request(Step{Program: "./library"}), "not a main package")
	refused(t, request(Step{Program: "./script"}), "is not a Sheaf job")
}

func TestAPackageIsBuiltForTheWorkers(t *testing.T) {
	other := "linux/arm64"
	if other == ThisPlatform {
		other = "linux/amd64"
	}
	source, err := filepath.Abs("testdata/job")
	testkit.Check(t, err)
	enter(t)
	built := testkit.Must(try(t, request(Step{Program: source}), Target{Platform: other}))
	testkit.Equal(t, built.Spec.Name, "three")
	testkit.Equal(t, built.Spec.Platform, other)
	testkit.Equal(t, request(Step{Program: source}).BuildsPackage(), true)
	testkit.Check(t, os.WriteFile("job", blob(t, built, built.Spec.Steps[0].Binary), 0o755))
	testkit.Equal(t, request(Step{Program: "./job"}).BuildsPackage(), false)
	refused(t, request(Step{Program: "./job"}), "was built for "+other)
}
