package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// runWithCrash runs a command in a directory that has a program ./crash, which writes a line and exits with 1.
func runWithCrash(t *testing.T, text string, env []string, okExits ...string) (stderr string, err error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{
		"crash": "#!/bin/sh\necho half\nexit 1\n", "leave.sh": "echo a\nexit 0\n", "settings.sh": "A=b\n", "typo.sh": "echo $PATERN\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	_, stderr, err = filter(t, Run{Dir: dir, Env: env}, text, "a\nb\n", okExits...)
	return stderr, err
}

func TestFailureOutsideTheLastPipelineFails(t *testing.T) {
	for _, text := range []string{
		"./crash >tmp; cat tmp",
		"./crash | cat >tmp\ncat tmp",
		"./crash | cat >tmp && cat tmp",
		"true && ./crash | cat >tmp && cat tmp; echo",
		"true && ./crash; cat",
		"false || ./crash; cat",
		"./crash | cat; exit",
		"cat <(./crash)",
		"cat <(./crash | cat) >tmp && cat tmp",
		"if cmp -s <(./crash) -; then echo same; fi",
		"while read -r line; do :; done < <(./crash)",
		"tee >(cat; sleep 0.1; ./crash)",
		`echo "$(./crash)"`,
		"echo `./crash`",
		"x=$(./crash); echo $x",
		"for x in $(./crash); do echo $x; done",
		"cat <<END\n$(./crash)\nEND",
		`while read -r line; do if [ "$line" = a ]; then ./crash; fi; done`,
		"for i in 1 2; do ./crash | cat; done | cat",
		"(./crash; cat) | cat",
		"case a in a) ./crash;; esac; cat",
		"time ./crash; cat",
		"./crash | cat 2>/dev/null; cat",
		"./crash 2>&1 >/dev/null; cat",
		"./crash >log 2>&1; cat",
		"./crash >a & cat >b & wait; cat a b",
	} {
		_, err := runWithCrash(t, text, nil)
		wantFailure(t, err, text, "exit status 1 from `./crash")
	}
	for text, want := range map[string]string{
		"cd absent; cat":             "from `cd absent`",
		"source absent.sh; cat":      "from `source absent.sh`",
		"grep a <absent; cat":        "from `grep a <absent`",
		"absent-program; cat":        `"absent-program" is not on the PATH`,
		"(exit 3) | cat; cat":        "exit status 3",
		"f() { return 3; }; f; echo": "exit status 3 from `f`; write `|| true`",
	} {
		_, err := runWithCrash(t, text, nil)
		wantFailure(t, err, text, want)
	}
}

func TestFailureThatTheCommandHandlesIsNone(t *testing.T) {
	for _, text := range []string{
		"./crash || true; cat",
		"./crash | cat || echo down; cat",
		"./crash && echo up; cat",
		"! ./crash; cat",
		"if ./crash | cat; then cat; fi",
		"until ! ./crash; do break; done; cat",
		"./crash; [ $? = 1 ]",
		"./crash | cat; [ ${PIPESTATUS[0]} = 1 ]",
		"check() { [ $? = 1 ]; }; ./crash; check",
		"x=$(./crash) || x=none; echo $x",
		"ok() { ./crash; }; ok && echo yes; cat",
		"./crash; true",
		"rm absent 2>/dev/null; cat",
		"./crash &>/dev/null; ./crash >/dev/null 2>&1; ./crash 2>&-; cat",
		"n=$(ls *.absent 2>/dev/null | wc -l); echo $n",
		"{ ./crash; ./crash; } 2>/dev/null | cat; cat",
		"set -u +o errexit; ./crash; cat",
		"./crash; exit 0",
		"set +e; ./crash; cat",
		"n=$(grep -c z); expr $n + 0; diff <(echo a) <(echo b); command -v absent-program; echo",
		"n=0; ((n++)); [ -e absent ]; read -r x </dev/null; echo",
		"while read -r line; do echo $line | grep z; done | cat; echo",
		"head -n 1 <(yes); yes | head -n 1; echo",
		"sleep 600 & kill $!; wait; cat",
		"sh -c 'exit 3'; (sh -c 'exit 3') | cat; echo",
		// More reports than a pipe holds.
		"for ((i = 0; i < 6000; i++)); do cd .; done; cat",
	} {
		if stderr, err := runWithCrash(t, text, nil, "sh=3"); err != nil {
			t.Errorf("%s: %v\n%s", text, err, stderr)
		}
	}
}

// likeBash32 makes a newer bash lose a status as 3.2 does: after a fatal expansion error, here always of $PATERN,
// an EXIT trap sees status 0, and the shell exits with that.
const likeBash32 = `trap() {
	[ "$2" = EXIT ] || { builtin trap "$@"; return; }
	builtin trap 'case $BASH_COMMAND in *PATERN* | *typo.sh) true; '"$1"'; builtin exit 0;; *) '"$1"';; esac' EXIT
}`

func TestLostStatusIsNoSuccess(t *testing.T) {
	startup := filepath.Join(t.TempDir(), "startup")
	if err := os.WriteFile(startup, []byte(likeBash32), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"BASH_ENV=" + startup}
	const early = "bash stopped before the end"
	for rest, want := range map[string]string{
		`grep "$PATERN"`:                "exit status 1",
		`echo "$PATERN"; cat`:           "exit status 1",
		`source typo.sh; cat`:           "exit status 1",
		`trap : ERR; grep "$PATERN"`:    early,
		`trap : EXIT; grep "$PATERN"`:   early,
		`trap : EXIT; exit "$PATERN"`:   early,
		`trap : EXIT; exec "$PATERN" a`: early,
		`trap : EXIT; . typo.sh; cat`:   early,
		`(trap : EXIT; grep "$PATERN")`: early,
		// With stderr gone, only the reports can tell.
		`exec 2>&-; trap : EXIT; . settings.sh; (exit 0); grep "$PATERN"`: early,
		`exec 2>&-; end() { exit $?; }; trap end EXIT; grep "$PATERN"`:    early,
	} {
		text := "set -euo pipefail; " + rest
		_, err := runWithCrash(t, text, env)
		wantFailure(t, err, text, want)
	}
}

func TestLeavingOnPurposeIsSuccess(t *testing.T) {
	for _, rest := range []string{
		"exit 0; false",
		"[ -e absent ] || exit 0; false",
		"true; exit",
		"builtin exit 0; false",
		"leave() { exit 0; }; leave; false",
		"(exit 0; false) | cat",
		"(leave() { exit 0; }; leave)",
		"source leave.sh; false",
		"eval 'exit 0'; false",
		"exec cat; false",
		"run() { exec cat; }; run",
		"trap 'echo bye' EXIT; grep z | cat",
		"trap 'echo failed' ERR; grep z | cat",
		"end() { exit 0; }; trap end EXIT; cat; end; false",
		"cat; true &",
		"(cat; true &) | cat",
	} {
		for _, options := range []string{"set -euo pipefail; ", ""} {
			if stderr, err := runWithCrash(t, options+rest, nil); err != nil || strings.Contains(stderr, "__sheaf") {
				t.Errorf("%s: %v\n%s", options+rest, err, stderr)
			}
		}
	}
}
