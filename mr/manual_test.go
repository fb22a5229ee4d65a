package mr_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheManualsJobBuildsInAModuleOfItsOwn(t *testing.T) {
	manual, err := os.ReadFile("../docs/guides/go-jobs.md")
	if err != nil {
		t.Fatal(err)
	}
	firstBlock := func(language string) string {
		_, rest, _ := strings.Cut(string(manual), "```"+language+"\n")
		block, _, _ := strings.Cut(rest, "```")
		return block
	}
	clone, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(firstBlock("go")), 0o666); err != nil {
		t.Fatal(err)
	}
	build := exec.CommandContext(t.Context(), "sh", "-ec", strings.ReplaceAll(firstBlock("sh"), "../sheaf", `"$0"`), clone)
	build.Dir, build.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	byHand := exec.CommandContext(t.Context(), filepath.Join(dir, "myjob"))
	out, _ := byHand.CombinedOutput()
	if status := byHand.ProcessState.ExitCode(); status != 2 || !strings.Contains(string(out), "wordcount is a Sheaf job") {
		t.Errorf("started by hand, the job says %q and exits with %d", out, status)
	}
}
