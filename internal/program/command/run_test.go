package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
)

func mustParse(t testing.TB, text string, okExits ...string) *Command {
	t.Helper()
	c, err := New(text, okExits)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func feed(text string) func(io.Writer) error {
	return func(stdin io.Writer) error {
		_, err := io.WriteString(stdin, text)
		return err
	}
}

// filter runs a command over stdin.
func filter(t *testing.T, r Run, text, stdin string, okExits ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, log bytes.Buffer
	r.Feed, r.Stderr = feed(stdin), &log
	r.Drain = func(stdout io.Reader) error {
		_, err := out.ReadFrom(stdout)
		return err
	}
	err = mustParse(t, text, okExits...).Run(t.Context(), r)
	return out.String(), log.String(), err
}

func wantFailure(t *testing.T, err error, text, message string) {
	t.Helper()
	p, ok := errors.AsType[*model.Problem](err)
	if !ok || p.Class != model.Problem_CLASS_FAILED || p.Command != text || !strings.Contains(p.Message, message) {
		t.Errorf("%s: got %v, want a failure of this command with %q", text, err, message)
	}
}

func TestBytesPassUnchanged(t *testing.T) {
	for _, in := range []string{"", "a\nb\t\n", "k\ta\rb\n", "\x00\xff\r\n", strings.Repeat("x", 10e6) + "\n"} {
		for _, text := range []string{"cat", "cat | cat"} {
			if out, _, err := filter(t, Run{}, text, in); err != nil || out != in {
				t.Errorf("%s of %.20q gives %.20q, %v", text, in, out, err)
			}
		}
	}
}

func TestVerdicts(t *testing.T) {
	// More than the pipes hold, so a command that stops reading does break them.
	in := strings.Repeat("a\n", 1e6)
	for _, c := range []struct{ text, okExit, failure, stderr string }{
		{text: "grep z"},
		{text: "grep z | cat"},
		{text: "cat | grep z"},
		{text: "LC_ALL=C env A=b /usr/bin/env grep z"},
		{text: "exec grep z"},
		{text: "true; exec grep z"},
		{text: "(cat | grep z) | cat"},
		{text: "set -euo pipefail; cat | grep z | cat"},
		{text: "if true; then grep z; fi"},
		{text: "trap 'true' EXIT; grep z | cat"},
		{text: "head -n 1"},
		{text: "cat | head -n 1"},
		{text: "yes | head -n 1"},
		{text: "false; true"},
		{text: "false | cat; true"},
		{text: "false | cat && true"},
		{text: "false || true"},
		{text: "! false"},
		{text: "false | cat; exit 0"},
		{text: "cmp -s - /dev/null", okExit: "cmp=1"},
		{text: "/bin/sh -c 'exit 3' | cat", okExit: "sh=3"},

		{text: "grep '['", failure: "exit status 2", stderr: "grep: "},
		{text: "grep '[' | cat", failure: "exit status 2 from `grep '['`"},
		{text: "grep z <absent", failure: "exit status 1", stderr: "absent"},
		{text: "grep z; exit 1", failure: "exit status 1"},
		{text: "false && grep z", failure: "exit status 1 from `false`"},
		{text: "false | grep z", failure: "exit status 1 from `false`"},
		{text: "set -e; false; grep z", failure: "exit status 1"},
		{text: "(cat; exit 3) | cat", failure: "exit status 3"},
		{text: "(false | cat) | cat", failure: "from `false`"},
		{text: "{ false | cat; } | cat", failure: "from `false`"},
		{text: "true && false | cat # note", failure: "from `false`"},
		{text: "case a in a) false | cat;; esac", failure: "from `false`"},
		{text: "sh -c 'exit 5' | sort | head", failure: "exit status 5"},
		{text: "echo bad >&2; exit 4", failure: "exit status 4", stderr: "bad\n"},
		{text: "sh -c 'kill -9 $$'", failure: "killed by SIGKILL"},
		{text: "sh -c 'kill -9 $$' | cat", failure: "killed by SIGKILL"},
		{text: "false | cat; kill 0", failure: "killed by SIGTERM"},
		{text: "false | cat", okExit: "cat=1", failure: "from `false`"},
		{text: `sh -c "trap '' PIPE; cat" | head -n 1`, failure: "let this one die of SIGPIPE"},
		{text: "sh -c 'exit 4'", okExit: "sh=3", failure: "exit status 4"},
	} {
		_, stderr, err := filter(t, Run{Dir: t.TempDir()}, c.text, in, strings.Fields(c.okExit)...)
		if c.failure != "" {
			wantFailure(t, err, c.text, c.failure)
		} else if err != nil {
			t.Errorf("%s: %v\n%s", c.text, err, stderr)
		}
		if !strings.Contains(stderr, c.stderr) {
			t.Errorf("%s: stderr is %q, want %q in it", c.text, stderr, c.stderr)
		}
	}
}

func TestTracebackReachesStderr(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	const text = "python3 -c 'import absent'"
	_, stderr, err := filter(t, Run{}, text, "a\n")
	wantFailure(t, err, text, "exit status 1")
	if !strings.Contains(stderr, "Traceback") || !strings.Contains(stderr, "'absent'") {
		t.Errorf("stderr is %q", stderr)
	}
}

// What is inserted into a command must not change what it does.
func TestCommandsBehaveAsInPlainBash(t *testing.T) {
	for _, text := range []string{
		"false; echo $?",
		"false | true; echo ${PIPESTATUS[@]}",
		"(exit 3) || echo $? | cat",
		"echo $LINENO\n\necho $LINENO | cat\n",
		"cat <<END | cat\n$0 $#\nEND",
		"cat <<A && cat <<-'B'\na\nA\n\t$b\n\tB\n",
		"(cat <<END\na\nEND\n) | cat",
		"echo a |\n  # note\n  cat \\\n -",
		"echo é | cat;",
		"echo a; echo $_",
		"x=1; { x=2; }; echo $x",
		"f() { echo a; }; f | cat",
		"echo a; f() { echo b; }",
		"for i in 1 2; do echo $i; done | while read -r n; do echo $((n*2)); done",
		"if false; then echo a; elif true; then echo b | cat; else echo c; fi",
		"case b in a) echo a;; b) echo b;& c) echo c; esac",
		"( (echo a); echo b ) | { cat; echo c; }",
		"echo a & wait",
		"trap 'echo bye' EXIT; echo a | cat",
		"set -eu; false && echo a; ! true; echo b",
		"echo a >f; <f cat |& cat",
		"paste <(echo a) <(echo b) | cat",
		"[[ a < b ]] && ((1)) && echo `echo a`",
		"echo a | tee >(sleep 0.2; sed s/^/late/)",
		"exec > >(sleep 0.2; sort); echo b; echo a",
		"exec 3>&1; echo a >&3",
		"time echo a | cat",
		"mkdir d; cd $_; basename $PWD",
		"echo $(($(expr 1 + 1) * 2)) ${x:-$(expr 3)} \"`expr 4`\" `echo \\`expr 5\\``",
		"echo a >f; echo $(<f) \"$(cat f # note\n)\"",
		"x=$(cat <<END\na\nEND\n); echo $x",
		"x=$(cat <<END | cat\na\nEND\nexpr 1); echo $x",
		"cat <<END; expr 2\n$(expr 1) `expr 3`\nEND",
		"cat <<-END\n\t$(expr 1)\n\tEND\nexpr \\\n 2; echo",
		"cat <<END &\na\nEND\nwait",
		"echo a | { cat & wait; }",
		"(false; exit) || echo $?; (false | true; exit ${PIPESTATUS[0]}) || echo $?",
		"false; eval 'echo $?'; eval false; echo $?",
		"echo 'declare x=$1' >s; set -- a; . ./s; echo $x",
		"f() { eval 'echo $1'; exit 0; }; export -f f; bash -c 'f a; echo b'",
		"f() { eval false; }; export -f f; bash -c 'f; echo $?'",
		"IFS=_; (exit 0); eval 'echo a'; expr 1; echo b",
		"for i in 1 2; do eval continue; done; for i; do :; done; echo $i",
		"diff <(expr 1) <(expr 1) && expr 2 | cat && echo b",
	} {
		plain := exec.Command("bash", "--norc", "-c", text, "bash")
		plain.Dir = t.TempDir()
		want, err := plain.Output()
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if got, stderr, err := filter(t, Run{Dir: t.TempDir()}, text, ""); err != nil || got != string(want) {
			t.Errorf("%q gives %q, %v; want %q\n%s", text, got, err, want, stderr)
		}
	}
}

func TestProgramThatCannotStartIsExplained(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"plain": "#!/bin/sh\ncat\n", "crlf": "#!/bin/sh\r\ncat\r\n", "envcrlf": "#!/usr/bin/env sh\r\ncat\r\n",
		"envorphan": "#!/usr/bin/env absent-python\n", "orphan": "#!/absent/python\n", "mapper.sh": "#!/bin/sh\ncat\n",
	} {
		mode := os.FileMode(0o755)
		if name == "plain" {
			mode = 0o644
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
	for program, cause := range map[string]string{
		"./plain":        `"./plain" is not executable`,
		"./crlf":         "ends in CRLF",
		"./envcrlf":      "ends in CRLF",
		"./orphan":       `names "/absent/python"`,
		"./envorphan":    `env cannot find "absent-python"`,
		"mapper.sh":      `write "./mapper.sh"`,
		"absent-program": `"absent-program" is not on the PATH`,
		"./absent":       `"./absent" is not in the command's private directory`,
		"/absent/map":    `"/absent/map" does not exist`,
		"/":              "s a directory",
	} {
		for _, form := range []string{"%s", "cat | %s | cat", "true; exec %s", "p=%s; $p"} {
			text := fmt.Sprintf(form, program)
			_, _, err := filter(t, Run{Dir: dir}, text, "a\n")
			wantFailure(t, err, text, cause)
		}
	}
}

func TestFlawedScriptThatStartsIsExplained(t *testing.T) {
	for _, c := range []struct{ text, script, want string }{
		{"./s", "#!/bin/sh -e\r\ncat\r\n", `the #! line of "./s" ends in CRLF`},
		{"cat | sh -e s", "cat\r\n", `the first line of "s" ends in CRLF`},
		{"./s", "\ufeff#!/usr/bin/env python3\nprint(1)\n", `a byte order mark hides the #! line of "./s"`},
		{"./s", "print(1)\n", `"./s" has no #! line`},
		{"./s", "#!/bin/sh\nexit 3\n", ""},
		{"/bin/sh s", "exit 3\n", ""},
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "s"), []byte(c.script), 0o755); err != nil {
			t.Fatal(err)
		}
		_, _, err := filter(t, Run{Dir: dir}, c.text, "a\n")
		wantFailure(t, err, c.text, c.want)
		if got := model.AsProblem(err, model.Problem_CLASS_FAILED).GetMessage(); c.want == "" && got != "exit status 3" {
			t.Errorf("the sound script %q gives %q", c.script, got)
		}
	}
}

func TestSurroundings(t *testing.T) {
	t.Setenv("LC_ALL", "POSIX")
	dir := t.TempDir()
	for want, env := range map[string][]string{"C ": nil, "C.UTF-8 $(x) y": {"LC_ALL=C.UTF-8", "V=$(x) y"}} {
		got, _, err := filter(t, Run{Dir: dir, Env: env}, `echo "$PWD $LC_ALL $V"`, "")
		want = dir + " " + want + "\n"
		if err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	err := mustParse(t, "cat").Run(t.Context(), Run{Dir: filepath.Join(dir, "absent")})
	if model.AsProblem(err, model.Problem_CLASS_FAILED).GetClass() != model.Problem_CLASS_UNFIT {
		t.Errorf("without its directory: %v", err)
	}
}

func TestReporterLines(t *testing.T) {
	var got []string
	r := Run{
		Count:  func(group, name string, n int64) { got = append(got, fmt.Sprint(group, "/", name, "/", n)) },
		Status: func(text string) { got = append(got, text) },
	}
	ordinary := "note\nreporter:counter:g,n,many\nreporter:counter:g,1\n" + strings.Repeat("x", stderrBuffer) + "reporter:status:no\n"
	_, stderr, err := filter(t, r, "cat >&2", "reporter:counter:g,a,b,-2\r\n"+ordinary+"reporter:status:half way\nreporter:counter:g,n,3")
	if want := []string{"g/a,b/-2", "half way", "g/n/3"}; err != nil || !slices.Equal(got, want) || stderr != ordinary {
		t.Errorf("got %q, %v; want %q; stderr %.80q", got, err, want, stderr)
	}
}

func TestFailedFeedNeverLooksLikeTheEndOfInput(t *testing.T) {
	dir, broken := t.TempDir(), errors.New("truncated")
	err := mustParse(t, "cat; : >finished").Run(t.Context(), Run{Dir: dir, Feed: func(stdin io.Writer) error {
		return errors.Join(feed(strings.Repeat("a\n", 1e6))(stdin), broken)
	}})
	if _, statErr := os.Stat(filepath.Join(dir, "finished")); !errors.Is(err, broken) || statErr == nil {
		t.Errorf("got %v; the command went on: %t", err, statErr == nil)
	}
}

func TestEndlessOutputLineEndsTheCommand(t *testing.T) {
	err := mustParse(t, "echo a; cat /dev/zero").Run(t.Context(), Run{Drain: func(stdout io.Reader) (err error) {
		lines := format.NewLineReader(stdout, "the mapper's output", format.Options{MaxRecord: 1 << 20})
		defer lines.Close()
		for err == nil {
			_, err = lines.Next()
		}
		return err
	}})
	if err == nil || !strings.Contains(err.Error(), "the mapper's output: the line at offset 2 is longer") {
		t.Errorf("got %v", err)
	}
}

func TestNothingRunsOnceCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	fed := false
	err := mustParse(t, "cat").Run(ctx, Run{Feed: func(io.Writer) error { fed = true; return nil }})
	if !errors.Is(err, context.Canceled) || fed {
		t.Errorf("got %v, fed %t", err, fed)
	}
}
