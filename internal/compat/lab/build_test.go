package lab_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var (
	labTimings = flag.Bool("lab-timings", false, "sleep as long as the lab's plugins do, on input as large as the lab's")
	copies     = flag.Int("copies", 1, "run each of the lab's tests this many times side by side")
)

// bin holds the programs and the plugins.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "sheaf-lab-test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	m.Run()
}

var build = sync.OnceValue(func() error {
	programs := []string{"../../../cmd/mrcoordinator", "../../../cmd/mrworker", "../../../cmd/mrsequential"}
	// Debug information only slows the linker.
	flags := []string{"build", "-buildvcs=false", "-ldflags=-s -w", fmt.Sprint("-race=", harness.Race()), "-o"}
	commands := [][]string{append([]string{bin}, programs...)}
	for _, name := range strings.Fields("wc indexer mapprobe reduceprobe jobcount earlyexit crash steady") {
		commands = append(commands, []string{plugin(name), "-buildmode=plugin", "./testdata/" + name})
	}
	for _, command := range commands {
		if text, err := exec.Command("go", append(flags, command...)...).CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", command, err, text)
		}
	}
	// `go test` notes each directory that a test reads, and so learns when a cached result is stale.
	_, _ = filepath.Glob("testdata/*/*")
	dirs, err := exec.Command("go", append([]string{"list", "-deps", "-f={{.Dir}}"}, programs...)...).Output()
	for dir := range strings.Lines(string(dirs)) {
		_, _ = os.ReadDir(strings.TrimSpace(dir))
	}
	return err
})

func plugin(name string) string { return filepath.Join(bin, name+".so") }

func needPrograms(t *testing.T) {
	if cgo, _ := exec.Command("go", "env", "CGO_ENABLED").Output(); string(cgo) != "1\n" {
		t.Skip("plugins need cgo, and so a C compiler")
	}
	testkit.Check(t, build())
}

// sideBySide runs subtests that mostly wait all at once, which t.Parallel would do only for as many as there are cores.
func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	needPrograms(t)
	var all sync.WaitGroup
	for name, test := range tests {
		for range *copies {
			all.Go(func() { t.Run(name, test) })
		}
	}
	all.Wait()
}
