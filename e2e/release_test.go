package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

var goInstall = flag.Bool("go-install", false, "also test `go install` from a git URL, which unpacks every dependency anew")

const commitEverything = `git init -q . && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test && git tag v0.9.0`

// installLine matches the README's command that installs sheaf from a clone.
var installLine = regexp.MustCompile(`(?m)^go install .*\n`)

// runsTheReadme runs the README's jobs with an installed sheaf, beside their input and away from any Go source.
func runsTheReadme(t *testing.T, sheaf string) {
	t.Helper()
	s := harness.New(t)
	s.Env = append(s.Env, "PATH="+filepath.Dir(sheaf)+string(os.PathListSeparator)+os.Getenv("PATH"))
	sameText(t, "the version", s.Bash("sheaf version").Stdout, "sheaf v0.9.0\n")
	for _, dir := range []string{"docs", "examples"} {
		testkit.Check(t, os.CopyFS(s.Path(dir), os.DirFS(filepath.Join(harness.Root(t), dir))))
	}
	blocks := docBlocks(t, filepath.Join(harness.Root(t), "README.md"))
	var all strings.Builder
	for i, block := range blocks {
		blocks[i].text = strings.ReplaceAll(installLine.ReplaceAllString(block.text, ""), "go run ./cmd/sheaf", "sheaf")
		all.WriteString(blocks[i].text)
	}
	wantText(t, all.String(), "sheaf run wordcount", "import sheaf", "--aggregate", "sheaf each")
	followBlocks(t, s, blocks)
	wantText(t, strings.Join(s.Parts("counts"), ""), "\nSheaf\t")
}

func TestRelease(t *testing.T) {
	t.Parallel()
	need(t, "dpkg-deb")
	need(t, "git")
	clone, s := harness.Clone(t), harness.New(t)
	clone.Env = append(clone.Env, "TARGETS=linux/"+runtime.GOARCH, "DIST="+s.Path("dist"))
	clone.Bash(commitEverything + `; scripts/release "$DIST"`)
	s.Bash(`cd dist; sha256sum -c SHA256SUMS; cd ..
		dpkg-deb -x dist/sheaf_0.9.0_*.deb root; tar -xzf dist/sheaf_0.9.0_linux_*.tar.gz
		cmp root/usr/bin/sheaf sheaf_0.9.0_*/bin/sheaf
		test -f root/usr/lib/systemd/system/sheaf-worker.service
		bash -n root/usr/share/bash-completion/completions/sheaf`)
	wantText(t, s.Bash("zcat root/usr/share/man/man1/sheaf-run.1.gz").Stdout, "--mapper", "**")
	runsTheReadme(t, s.Path("root/usr/bin/sheaf"))

	t.Run("wheel", func(t *testing.T) {
		user := harness.New(t)
		user.Env = append(user.Env, "PYTHON="+peers.PythonPath(t), "DIST="+s.Path("dist"))
		user.Bash(`"$PYTHON" -m venv --without-pip env
			"$PYTHON" -m pip --python env/bin/python install --no-index --no-compile --find-links "$DIST" sheaf==0.9.0
			test -f env/lib/python*/site-packages/sheaf/py.typed`)
		runsTheReadme(t, user.Path("env/bin/sheaf"))
		user.Write("upper.py", `import sheaf
@sheaf.job
def upper(text: sheaf.Lines):
    return text.map(str.upper)
if __name__ == "__main__":
    print(sheaf.test(upper, text=["oats"]))
`)
		sameText(t, "a job's test", user.Bash("PATH= SHEAF_BINARY=unused env/bin/python upper.py").Stdout, "['OATS']\n")
	})
}

func TestGoInstallFromAGitURL(t *testing.T) {
	if !*goInstall {
		t.Skip("needs -go-install")
	}
	clone, s := harness.Clone(t), harness.New(t)
	clone.Bash(commitEverything)
	// A module cache of its own keeps this version out of the user's, which serves as the proxy.
	s.Env = append(s.Env, "CLONE="+clone.Dir)
	s.Bash(`git config --global "url.file://$CLONE.insteadOf" https://github.com/sheaf-mr/sheaf
		GOPROXY=file://$GOMODCACHE/cache/download GOMODCACHE=$PWD/modules GOFLAGS="$GOFLAGS -modcacherw" GOBIN=$PWD/bin \
		GOPRIVATE=github.com/sheaf-mr GOSUMDB=off go install github.com/sheaf-mr/sheaf/cmd/sheaf@v0.9.0`)
	runsTheReadme(t, s.Path("bin/sheaf"))
}
