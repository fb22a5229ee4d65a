package env

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/internal/testing/wheels"
)

const needsGreet = "# /// script\n# dependencies = ['greet']\n# [tool.uv]\n# no-index = true\n# find-links = ['wheels']\n# ///\n"

// enterWithUV is enter with greet 1.0 in wheels, and with a uv that logs its commands to uv.log.
func enterWithUV(t *testing.T, job string) Request {
	r, uv := Request{File: "job.py", Python: peers.PythonPath(t)}, peers.UVPath(t)
	dir := enter(t, job)
	wheels.Write(t, "wheels", "greet", "1.0")
	write(t, "bin/uv", "#!/bin/sh\necho $1 >>"+dir+"/uv.log\nexec "+uv+` "$@"`)
	t.Setenv("PATH", dir+"/bin:/usr/bin:/bin")
	t.Setenv("UV_OFFLINE", "1")
	return r
}

func greetVersion(t *testing.T, r Request) string {
	t.Helper()
	p, err := ForPlanning(t.Context(), r)
	if err != nil {
		return err.Error()
	}
	out, _ := exec.Command(p.path, "-c", "import greet; print(greet.VERSION, end='')").CombinedOutput()
	return string(out)
}

func TestOneLockAndOneBuild(t *testing.T) {
	r := enterWithUV(t, needsGreet)
	versions := make([]string, 3)
	var all sync.WaitGroup
	for i := range versions {
		all.Go(func() { versions[i] = greetVersion(t, r) })
	}
	all.Wait()
	testkit.Equal(t, versions, []string{"1.0", "1.0", "1.0"})

	wheels.Write(t, "wheels", "greet", "2.0")
	testkit.Equal(t, greetVersion(t, r), "1.0")
	testkit.Equal(t, string(testkit.Must(os.ReadFile("uv.log"))), "export\nvenv\npip\n")
	r.Relock = true
	testkit.Equal(t, greetVersion(t, r), "2.0")
}

func TestALockBesideTheScriptIsHonoured(t *testing.T) {
	r := enterWithUV(t, needsGreet)
	testkit.Check(t, exec.Command("uv", "lock", "--script", "job.py", "--python", r.Python).Run())
	wheels.Write(t, "wheels", "greet", "2.0")
	testkit.Equal(t, greetVersion(t, r), "1.0")

	write(t, "job.py", strings.Replace(needsGreet, "greet", "greet>1", 1))
	_, err := ForPlanning(t.Context(), r)
	testkit.ErrorHas(t, err, "uv cannot lock", "needs to be updated")
}

func TestAHalfBuiltEnvironmentIsNeverUsed(t *testing.T) {
	r := enterWithUV(t, needsGreet)
	dir := filepath.Dir(filepath.Dir(testkit.Must(ForPlanning(t.Context(), r)).path))
	// This is what a kill leaves between `uv venv` and the end of `uv pip sync`.
	testkit.Check(t, os.Remove(filepath.Join(dir, readyName)))
	testkit.Check(t, os.Remove(testkit.Must(filepath.Glob(dir + "/lib/*/site-packages/greet.py"))[0]))
	testkit.Equal(t, greetVersion(t, r), "1.0")
}

func TestFailuresOfUV(t *testing.T) {
	r := enterWithUV(t, strings.Replace(needsGreet, "greet", "absent", 1))
	_, err := ForPlanning(t.Context(), r)
	testkit.ErrorHas(t, err, "uv cannot lock the dependencies of job.py:", "absent was not found")

	write(t, "lib/pyproject.toml", "[project]\nname = 'lib'\nversion = '1'\n")
	write(t, "job.py", "# /// script\n# dependencies = ['lib']\n# [tool.uv.sources]\n# lib = {path = 'lib'}\n# ///\n")
	_, err = ForPlanning(t.Context(), r)
	testkit.ErrorHas(t, err, "an edit to it would go unnoticed", "editable = true")

	t.Setenv("PATH", t.TempDir())
	_, err = ForPlanning(t.Context(), r)
	testkit.ErrorHas(t, err, "there is no uv on the PATH")
}

func TestCredentialsStayOutOfWhatIsShipped(t *testing.T) {
	r := enterWithUV(t, "")
	t.Setenv("UV_OFFLINE", "0")
	t.Setenv("UV_NO_CACHE", "1")
	t.Setenv("NO_PROXY", "127.0.0.1")
	index := t.TempDir()
	wheel := wheels.Write(t, index+"/greet", "greet", "1.0")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(index)).ServeHTTP(w, request)
	}))
	defer server.Close()
	secret := strings.Replace(server.URL, "//", "//ann:hunter2@", 1)
	t.Setenv("UV_INDEX_OURS_USERNAME", "ann")
	t.Setenv("UV_INDEX_OURS_PASSWORD", "hunter2")
	for _, c := range []struct{ header, variable string }{
		{"dependencies = ['greet']", secret},
		{"dependencies = ['greet']\n# [[tool.uv.index]]\n# default = true\n# url = '" + secret + "'", ""},
		{"dependencies = ['greet']\n# [[tool.uv.index]]\n# default = true\n# name = 'ours'\n# url = '" + server.URL + "'", ""},
		{"dependencies = ['greet @ " + secret + "/greet/" + wheel + "']\n# [tool.uv]\n# no-index = true", ""},
	} {
		t.Setenv("XDG_CACHE_HOME", t.TempDir())
		t.Setenv("UV_DEFAULT_INDEX", c.variable)
		write(t, "job.py", "# /// script\n# "+c.header+"\n# ///\n")
		testkit.Equal(t, greetVersion(t, r), "1.0")
		p := testkit.Must(ForPlanning(t.Context(), r))
		if shipped := string(p.Lock) + string(p.ShippedSource()); strings.Contains(shipped, "hunter2") || !strings.Contains(shipped, server.URL) {
			t.Errorf("with %s, this is shipped:\n%s", c.header, shipped)
		}
	}
}
