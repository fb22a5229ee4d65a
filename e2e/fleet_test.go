package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// startSSHD serves one host on each port, whose home is home/PORT. It writes a client's configuration to ssh_config.
func startSSHD(t *testing.T, s *harness.Sandbox, ports ...int) {
	need(t, "ssh")
	sshd, err := exec.LookPath("sshd")
	if err != nil {
		sshd = "/usr/sbin/sshd"
		need(t, sshd)
	}
	if _, err := os.Stat("/run/sshd"); err != nil && os.Geteuid() == 0 {
		t.Skip("as root, sshd needs the directory /run/sshd")
	}
	s.Bash(`for key in host_key user_key; do ssh-keygen -q -t ed25519 -N '' -f $key; done`)
	config := fmt.Sprintf(`HostKey "%s"
AuthorizedKeysFile "%s"
PidFile none
StrictModes no
UsePAM yes
AuthenticationMethods publickey
PermitUserRC no
`, s.Path("host_key"), s.Path("user_key.pub"))
	var hosts string
	for _, port := range ports {
		home := fmt.Sprint("home/", port)
		s.Write(home+"/.hushlogin", "")
		config += fmt.Sprintf("ListenAddress %s\n", harness.Loopback(port))
		hosts += fmt.Sprintf("Match LocalPort %d\nSetEnv \"HOME=%s\" \"TMPDIR=%[2]s\"\n", port, s.Path(home))
	}
	s.Write("sshd_config", config+hosts)
	s.Write("known_hosts", "test-host "+s.Read("host_key.pub"))
	s.Write("ssh_config", fmt.Sprintf(`Host by_alias
Port %d
Host *
HostName 127.0.0.1
HostKeyAlias test-host
UserKnownHostsFile "%s"
IdentityFile "%s"
IdentitiesOnly yes
IdentityAgent none
`, ports[0], s.Path("known_hosts"), s.Path("user_key")))
	server := s.StartProgram(sshd, "-D", "-e", "-f", s.Path("sshd_config"))
	server.Await("sshd listens", func() bool { return strings.Count(server.Stderr(), "Server listening") == len(ports) })
}

func TestFleetScript(t *testing.T) {
	t.Parallel()
	need(t, "ps")
	s := harness.New(t)
	port := harness.Ports(t)
	startSSHD(t, s, port, port+1)
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	second, unreachable := me.Username+"@"+harness.Loopback(port+1), harness.Loopback(port+2)
	// The first host is listed under two names, so two launches race for it.
	good := "\ufeff# the fleet\r\n\r\n  by_alias # by its name in ssh_config\r\n" + harness.Loopback(port) + "\r\n" + second
	s.Write("hosts", good)
	s.Write("bad-hosts", good+"\r\n"+unreachable+"\r\n-oProxyCommand=x\x1b\r\n")
	s.Write("second", second)

	const odd = `it's "$(echo $HOME)"; *`
	options := []string{"-F", s.Path("ssh_config"), "-d", odd}
	fleet := func(args ...string) *harness.Process {
		return s.StartProgram(script(t, "fleet"), slices.Concat(options, args)...)
	}
	// sshd is gone by then, and a worker does not die with it.
	t.Cleanup(func() {
		_ = exec.Command("bash", "-c", `. "$0"; for dir in "$1"/*/*/*/; do cd "$dir" && stop 0 worker; done`,
			script(t, "lib/daemon.sh"), s.Path("home")).Run()
	})
	says := func(text, part string, times int) {
		t.Helper()
		if strings.Count(text, part) != times {
			t.Errorf("want %q %d times in:\n%s", part, times, text)
		}
	}
	c := s.StartCluster(1)

	says(fleet("launch", "hosts", c.File("admin")).Wait(2).Stderr, "is not a worker's", 1)
	says(fleet("launch", "second", c.File("worker"), "--slotz").Wait(1).Stderr, "unknown flag: --slotz", 1)

	launched := fleet("launch", "bad-hosts", c.File("worker"), "--slots", "1", "--name", odd).Wait(1)
	says(launched.Stdout, ": launched", 2)
	says(launched.Stdout, ": already running", 1)
	says(launched.Stderr, unreachable+": failed: ssh: connect", 1)
	says(launched.Stderr, "-oProxyCommand=x?: failed: line 7 of bad-hosts", 1)
	says(launched.Stderr, "2 of 5 hosts failed", 1)
	for _, w := range c.AwaitWorkers(2).Workers {
		if w.Name != odd {
			t.Errorf("a worker is called %q, want %q", w.Name, odd)
		}
	}
	hostname, _ := os.Hostname()
	for name, want := range map[string]os.FileMode{".": 0o700, "sheaf": 0o700, "worker.yaml": 0o600} {
		info, err := os.Stat(s.Path(filepath.Join(fmt.Sprint("home/", port), odd, hostname, name)))
		if err != nil || info.Mode().Perm() != want {
			t.Errorf("%s is %v, %v; want mode %o", name, info, err, want)
		}
	}
	pids := pidsIn(t, s.Path("home"))
	says(fleet("launch", "hosts", c.File("worker")).Wait(0).Stdout, ": already running", 3)
	says(fleet("list", "hosts").Wait(0).Stdout, ": running", 3)

	j := startHeldJob(t, c, "map", "--shuffle", "shared")
	runs := j.awaitRuns(2)
	says(fleet("stop", "second").Wait(0).Stdout, second+": stopped", 1)
	testkit.Await(t, "one task is dead", func() bool { return !runs[0].alive() || !runs[1].alive() })
	if runs[0].alive() {
		slices.Reverse(runs)
	}
	lost, kept := runs[0], runs[1]

	draining := fleet("drain", "hosts")
	c.Await("the other worker drains", func(status harness.ClusterStatus) bool {
		return len(status.Workers) == 1 && status.Workers[0].Draining
	})
	if draining.Ended() {
		t.Error("drain did not wait for the running task")
	}
	j.release(kept)
	says(draining.Wait(0).Stdout, second+": not running", 1)
	if slices.ContainsFunc(pids, harness.Alive) {
		t.Errorf("some of %v are still running", pids)
	}

	says(fleet("launch", "second", c.File("worker")).Wait(0).Stdout, ": launched", 1)
	j.finish(lost)
}
