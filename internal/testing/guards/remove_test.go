package guards

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var remove = flag.Bool("remove", false, "remove the guards that the arguments name, or else all")

// TestRemoval is what scripts/remove-guards runs.
func TestRemoval(t *testing.T) {
	if !*remove {
		t.Skip("it compiles once for each guard: run scripts/remove-guards")
	}
	guards := chosen(t, flag.Args())
	s := scratch{root: copyCheckout(t), binaries: t.TempDir(), built: map[string]string{}, passed: map[string]bool{}}
	caught := 0
	for _, g := range guards {
		ok := t.Run(g.Name, func(t *testing.T) {
			s.wantPass(t, g)
			fmt.Printf("caught  %-28s %s %s\n        %s\n", g.Name, g.Package, g.Test, s.wantFailure(t, g))
			caught++
		})
		if !ok {
			fmt.Printf("FAILED  %-28s %s\n", g.Name, g.Rule)
		}
	}
	fmt.Printf("%d of %d removals were caught\n", caught, len(guards))
}

func chosen(t *testing.T, names []string) []guard {
	all := load(t)
	if len(names) == 0 {
		return all
	}
	var guards []guard
	for _, name := range names {
		i := slices.IndexFunc(all, func(g guard) bool { return g.Name == name })
		if i < 0 {
			t.Fatalf("internal/testing/guards/guards.yaml has no guard %q", name)
		}
		guards = append(guards, all[i])
	}
	return guards
}

// copyCheckout always uses the same path, since Go's build cache knows a package by its directory.
func copyCheckout(t *testing.T) string {
	cache, err := os.UserCacheDir()
	testkit.Check(t, err)
	testkit.Check(t, os.MkdirAll(cache, 0o777))
	root := filepath.Join(cache, "sheaf-guards")
	lock, err := os.Create(root + ".lock")
	testkit.Check(t, err)
	t.Cleanup(func() { lock.Close() })
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		t.Fatalf("another run is using %s: %v", root, err)
	}
	testkit.Check(t, os.RemoveAll(root))
	t.Cleanup(func() { testkit.Check(t, os.RemoveAll(root)) })

	listed, err := exec.Command("git", "-C", checkout, "ls-files", "-z", "--cached", "--others", "--exclude-standard").Output()
	testkit.Check(t, err)
	for name := range strings.SplitSeq(string(listed), "\x00") {
		from, to := filepath.Join(checkout, name), filepath.Join(root, name)
		// Git also lists a file that has been deleted since the last commit.
		if info, err := os.Stat(from); err == nil && info.Mode().IsRegular() {
			testkit.Check(t, os.MkdirAll(filepath.Dir(to), 0o777))
			testkit.Check(t, os.WriteFile(to, read(t, from), info.Mode()))
		}
	}
	return root
}

// A scratch is the copy. It remembers the packages that it has built unchanged, and the tests that passed there.
type scratch struct {
	root, binaries string
	built          map[string]string
	passed         map[string]bool
}

func (s scratch) wantPass(t *testing.T, g guard) {
	if s.built[g.Package] == "" {
		s.built[g.Package] = s.build(t, g, filepath.Join(s.binaries, g.Package, "test"))
	}
	if key := g.Package + " " + g.Test; !s.passed[key] {
		if output, err := s.run(t, g, s.built[g.Package]); err != nil || !says(output, "PASS", g) {
			t.Fatalf("%s does not pass with the guard in place: %v\n%s", g.Test, err, output)
		}
		s.passed[key] = true
	}
}

// wantFailure returns the start of the test's complaint.
func (s scratch) wantFailure(t *testing.T, g guard) string {
	for path, text := range g.mutant(t, s.root) {
		original := read(t, path)
		t.Cleanup(func() { testkit.Check(t, os.WriteFile(path, original, 0o666)) })
		testkit.Check(t, os.WriteFile(path, []byte(text), 0o666))
	}
	output, err := s.run(t, g, s.build(t, g, filepath.Join(t.TempDir(), "test")))
	if err == nil {
		t.Fatalf("it survives: %s passes without it", g.Test)
	}
	if !says(output, "FAIL", g) {
		t.Fatalf("%s hung or was killed, which proves nothing: %v\n%s", g.Test, err, output)
	}
	return complaint(output)
}

// complaint prefers the simulator's verdict, and a transcript's first difference, to the lines that lead up to them.
func complaint(output string) string {
	for _, pattern := range []string{`seed \d+ fails .*`, `(?m)^\s+[-+][\s\x{a0}]+\S.*`, `panic: .*`, `\w+_test\.go:\d+: .*`} {
		if line := regexp.MustCompile(pattern).FindString(output); line != "" {
			return fmt.Sprintf("%.150s", strings.Join(strings.Fields(line), " "))
		}
	}
	return ""
}

func (s scratch) build(t *testing.T, g guard, binary string) string {
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", binary)
	build.Dir = filepath.Join(s.root, g.Package)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s does not compile: %v\n%s", g.Package, err, output)
	}
	return binary
}

func (s scratch) run(t *testing.T, g guard, binary string) (string, error) {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(g.Test), "/", "$/^") + "$"
	test := exec.CommandContext(t.Context(), binary, "-test.v", "-test.failfast", "-test.timeout="+(2*testkit.Patience).String(), "-test.run="+pattern)
	test.Dir = filepath.Join(s.root, g.Package)
	output, err := test.CombinedOutput()
	return string(output), err
}

// says tells a verdict from a test that was skipped, or never ran.
func says(output, verdict string, g guard) bool {
	return strings.Contains(output, "--- "+verdict+": "+strings.ReplaceAll(g.Test, " ", "_")+" (")
}
