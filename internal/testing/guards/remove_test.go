package guards

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var (
	remove = flag.Bool("remove", false, "remove the guards that the arguments name, or else all")
	some   = flag.Int("some", 0, "remove only so many, which the current commit chooses")
)

// TestRemoval is what scripts/remove-guards runs.
func TestRemoval(t *testing.T) {
	if !*remove {
		t.Skip("it compiles once for each guard: run scripts/remove-guards")
	}
	guards := chosen(t, flag.Args())
	r := remover{binaries: t.TempDir(), built: map[string]string{}, took: map[string]time.Duration{}}
	caught := 0
	for _, g := range guards {
		ok := t.Run(g.Name, func(t *testing.T) {
			began := time.Now()
			complaint := wantFailure(t, g, r.wantPass(t, g))
			fmt.Printf("caught  %-28s %s %s (%.0fs)\n        %s\n", g.Name, g.Package, g.Test, time.Since(began).Seconds(), complaint)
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
	if *some > 0 {
		commit, err := exec.Command("git", "rev-parse", "HEAD").Output()
		testkit.Check(t, err)
		random := rand.New(rand.NewChaCha8(sha256.Sum256(commit)))
		random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		return all[:min(*some, len(all))]
	}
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

// A remover remembers the test binaries that it has built with all guards in place, and how long their tests took.
type remover struct {
	binaries string
	built    map[string]string
	took     map[string]time.Duration
}

// wantPass runs a guard's test with the guard in place, and returns how long that took.
func (r remover) wantPass(t *testing.T, g guard) time.Duration {
	if r.built[g.Package] == "" {
		r.built[g.Package] = build(t, g, filepath.Join(r.binaries, g.Package, "test"))
	}
	key := g.Package + " " + g.Test
	if r.took[key] == 0 {
		began := time.Now()
		if output, err := run(t, g, r.built[g.Package]); err != nil || !says(output, "PASS", g) {
			t.Fatalf("%s does not pass with the guard in place: %v\n%s", g.Test, err, output)
		}
		r.took[key] = time.Since(began)
	}
	return r.took[key]
}

// wantFailure runs a guard's test without the guard, and returns the start of the test's complaint. The edited files
// reach the compiler as an overlay, so the checkout stays as it is. A test that builds sheaf itself inherits that.
func wantFailure(t *testing.T, g guard, usually time.Duration) string {
	dir := t.TempDir()
	replace := map[string]string{}
	for path, text := range g.mutant(t, testkit.Must(filepath.Abs(checkout))) {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		testkit.Check(t, os.WriteFile(replace[path], []byte(text), 0o666))
	}
	overlay := filepath.Join(dir, "overlay.json")
	testkit.Check(t, os.WriteFile(overlay, testkit.Must(json.Marshal(map[string]any{"Replace": replace})), 0o666))
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -overlay="+overlay)
	// Some tests fail by waiting for what never happens.
	t.Setenv(testkit.PatienceVariable, (10*time.Second + 3*usually).String())

	output, err := run(t, g, build(t, g, filepath.Join(dir, "test")))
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

func build(t *testing.T, g guard, binary string) string {
	compile := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", binary)
	compile.Dir = filepath.Join(checkout, g.Package)
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%s does not compile: %v\n%s", g.Package, err, output)
	}
	return binary
}

func run(t *testing.T, g guard, binary string) (string, error) {
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(g.Test), "/", "$/^") + "$"
	test := exec.CommandContext(t.Context(), binary, "-test.v", "-test.failfast", "-test.timeout="+(2*testkit.Patience).String(), "-test.run="+pattern)
	test.Dir = filepath.Join(checkout, g.Package)
	output, err := test.CombinedOutput()
	return string(output), err
}

// says tells a verdict from a test that was skipped, or never ran.
func says(output, verdict string, g guard) bool {
	return strings.Contains(output, "--- "+verdict+": "+strings.ReplaceAll(g.Test, " ", "_")+" (")
}
