//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

const (
	hogVariable = "SHEAF_TEST_HOG"
	hogBytes    = 64 << 20
	hogCPU      = 200 * time.Millisecond
)

// TestMain can be a hog, which takes memory and CPU time, says so, and holds the memory until its input ends.
func TestMain(m *testing.M) {
	if os.Getenv(hogVariable) == "" {
		os.Exit(m.Run())
	}
	held := bytes.Repeat([]byte{1}, hogBytes)
	for usage := (syscall.Rusage{}); time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) < hogCPU; {
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
	fmt.Println()
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(int(held[hogBytes-1]) - 1)
}

func TestCostCoversOrphansInOtherSessions(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("bash", "-c", `exec 3<&0; for _ in 1 2; do (setsid "$0" <&3 &); done; cat`, self)
	cmd.Env = append(os.Environ(), hogVariable+"=1")
	release, inErr := cmd.StdinPipe()
	ready, outErr := cmd.StdoutPipe()
	if inErr != nil || outErr != nil {
		t.Fatal(inErr, outErr)
	}
	go func() {
		defer release.Close()
		_, _ = io.ReadFull(ready, make([]byte, 2))
		for range 100 { // One long sleep could pass with no sample, while this process stands still.
			time.Sleep(sampleInterval)
		}
	}()
	spent, err := measure(cmd)
	if err != nil || spent.memory < 2*hogBytes || spent.cpu < 2*hogCPU {
		t.Errorf("got %+v, %v", spent, err)
	}
}

func TestOutputsMustAgree(t *testing.T) {
	script := func(text string) peer { return script(text, `cd "$OUT" && `+text) }
	for _, c := range []struct {
		other   string
		ordered bool
		failure string
	}{
		{"echo a >part-0; echo b >part-1; : >_SUCCESS", true, ""},
		{"echo b >part-0; echo a >part-1", false, ""},
		{"echo b >part-0; echo a >part-1", true, "differ"},
		{"echo a >part-0; echo c >part-1", false, "differ"},
		{`printf 'a\nb\nc' >part-0`, false, "differ"},
		{": >part-0", false, "empty"},
		{"echo broken >&2; false", false, "exit status 1\nbroken"},
	} {
		b := bench{home: t.TempDir(), runs: 1, progress: io.Discard}
		if err := os.Mkdir(b.home+"/bin", 0o755); err != nil {
			t.Fatal(err)
		}
		peers := []peer{script(`printf 'a\nb\n' >part-0`), script(c.other)}
		_, err := b.compare(t.Context(), benchCase{ordered: c.ordered, peers: peers}, t.TempDir())
		if (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestTablesAgreeHoweverManyHeadersTheyHave(t *testing.T) {
	digestOfParts := func(texts ...string) digest {
		dir := t.TempDir()
		for i, text := range texts {
			testkit.Check(t, os.WriteFile(fmt.Sprint(dir, "/part-", i), []byte(text), 0o644))
		}
		return testkit.Must(digestOf(dir, false, true))
	}
	whole := digestOfParts("k,n\na,1\nb,2\n")
	testkit.Equal(t, digestOfParts("k,count\nb,2\n", "k,count\n", "k,count\na,1\n") == whole, true)
	testkit.Equal(t, digestOfParts("k,n\na,1\nb,3\n") == whole, false)
}

func TestJSONAgreesHoweverItIsSpaced(t *testing.T) {
	digestOfPart := func(text string) digest {
		dir := t.TempDir()
		testkit.Check(t, os.WriteFile(dir+"/part-0", []byte(text), 0o644))
		return testkit.Must(digestOfJSON(dir))
	}
	compact := digestOfPart(`{"text":"a b"}` + "\n{}\n")
	testkit.Equal(t, digestOfPart("{}\n"+`{"text": "a b"}`) == compact, true)
	testkit.Equal(t, digestOfPart("{}\n"+`{"text": "ab"}`) == compact, false)
}

func TestTableShowsMediansAndTheRatio(t *testing.T) {
	runs := func(seconds ...time.Duration) (costs []cost) {
		for _, s := range seconds {
			costs = append(costs, cost{s * time.Second, 2 * s * time.Second, uint64(s) << 20})
		}
		return costs
	}
	var out strings.Builder
	err := printTable(&out, []row{{"sort", "1.0 GiB", "sheaf", runs(9, 1, 2)}, {"sort", "1.0 GiB", "duckdb", runs(3, 5)}})
	got := strings.Fields(strings.Split(out.String(), "\n")[1])
	if want := strings.Fields("sort 1.0 GiB sheaf 2.000 1.00-9.00 4.00 2 0.50"); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
