package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func deployFile(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(harness.Root(t), "deploy", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	need(t, "systemd-analyze")
	for _, name := range []string{"sheaf-coordinator.service", "sheaf-worker.service"} {
		s := harness.New(t)
		binary := strings.TrimSpace(s.Bash("command -v sheaf").Stdout)
		s.Write(name, strings.ReplaceAll(deployFile(t, name), "ExecStart=sheaf", "ExecStart="+binary))
		// A mistyped key is only a warning.
		if said := s.StartProgram("systemd-analyze", "verify", s.Path(name)).Wait(0).Stderr; strings.Contains(said, name) {
			t.Errorf("systemd-analyze says:\n%s", said)
		}
	}
}

// A container is a command line of a deploy file, on its host.
type container struct {
	argv []string
	env  []string
	// files says which of init's files it has, by path.
	files map[string]string
	// probes are URLs that must come to answer 200.
	probes []string
}

// startContainers gives each its own network, host name and empty volumes, and returns a client on one more host.
func startContainers(t *testing.T, members []string, containers map[string]container) *harness.Sandbox {
	need(t, "curl")
	network := harness.NewNetwork(t, append(slices.Sorted(maps.Keys(containers)), "user")...)
	user := harness.New(t).On(network.Host("user"))
	user.Sheaf(append([]string{"cluster", "init", "conf"}, members...)...)
	user.Env = append(user.Env, "SHEAF_CLUSTER="+user.Path("conf/client.yaml"))
	started := map[string]*harness.Process{}
	for name, c := range containers {
		s := harness.New(t).On(network.Host(name))
		s.Env = append(s.Env, c.env...)
		s.Bash("for dir in /run /var/lib /var/cache /var/tmp; do mount -n -t tmpfs volume $dir; done")
		for path, file := range c.files {
			s.StartProgram("install", "-D", "-m", "400", user.Path("conf/"+file), path).Wait(0)
		}
		started[name] = s.StartProgram("env", c.argv...)
	}
	for name, c := range containers {
		for _, url := range c.probes {
			started[name].Await(url+" answers", func() bool {
				return user.Bash("curl -sf --noproxy '*' -o /dev/null "+url+" && echo yes || :").Stdout != ""
			})
		}
	}
	// A job's command would wait only a few seconds for coordinators that are starting.
	clusterStatus(t, user, 0, "sheaf", "cluster", "status")
	return user
}

func countWordsOnCluster(t *testing.T, user *harness.Sandbox, output string) {
	got := user.Bash("echo oats rye oats | sheaf run wordcount -i - -o " + output + "; sheaf cat " + output).Stdout
	sameText(t, "the counts", sortedLines(got), "oats\t2\nrye\t1\n")
}

func TestTheUnitsCommandLinesMakeACluster(t *testing.T) {
	t.Parallel()
	unit := func(role, file string) container {
		line := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(deployFile(t, "sheaf-"+role+".service"))[1]
		line = os.Expand(line, func(name string) string { return map[string]string{"CREDENTIALS_DIRECTORY": "/run/credentials"}[name] })
		return container{argv: strings.Fields(line), files: map[string]string{"/run/credentials/cluster.yaml": file}}
	}
	user := startContainers(t, []string{"c1=host1:7070"},
		map[string]container{"host1": unit("coordinator", "c1.yaml"), "host2": unit("worker", "worker.yaml")})
	countWordsOnCluster(t, user, "out")
}

func TestComposesCommandLinesMakeACluster(t *testing.T) {
	t.Parallel()
	need(t, "weed")
	var compose struct {
		Services map[string]struct {
			Entrypoint, Command []string
			Environment         map[string]string
			Secrets             []struct{ Source, Target string }
		}
		Secrets map[string]struct{ File string }
	}
	if err := yaml.Unmarshal([]byte(deployFile(t, "compose.yaml")), &compose); err != nil {
		t.Fatal(err)
	}
	containers := map[string]container{}
	for name, service := range compose.Services {
		if service.Entrypoint == nil {
			service.Entrypoint = []string{"sheaf"}
		}
		c := container{argv: slices.Concat(service.Entrypoint, service.Command), files: map[string]string{}}
		for variable, value := range service.Environment {
			if strings.HasPrefix(variable, "AWS_") {
				c.env = append(c.env, variable+"="+value)
			}
		}
		for _, secret := range service.Secrets {
			c.files["/run/secrets/"+secret.Target] = filepath.Base(compose.Secrets[secret.Source].File)
		}
		containers[name] = c
	}
	clientEnv := containers["client"].env
	delete(containers, "client")
	user := startContainers(t, []string{"c1=c1:7070", "c2=c2:7070", "c3=c3:7070"}, containers)
	user.Env = append(user.Env, clientEnv...)
	testkit.Await(t, "the bucket is there", func() bool {
		return user.Bash("curl -sf --noproxy '*' -o /dev/null http://s3:8888/buckets/sheaf/ && curl -s --noproxy '*' http://s3:8333 || :").Stdout != ""
	})
	countWordsOnCluster(t, user, "s3://sheaf/counts")
}

func TestKubernetesCommandLinesMakeACluster(t *testing.T) {
	t.Parallel()
	type probe struct {
		HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
	}
	var pods []struct {
		Args  []string
		Ports []struct {
			Name string
			Port string `yaml:"containerPort"`
		}
		Live  probe `yaml:"livenessProbe"`
		Ready probe `yaml:"readinessProbe"`
	}
	for document := range strings.SplitSeq(deployFile(t, "kubernetes.yaml"), "\n---\n") {
		var object struct {
			Spec struct {
				Template struct {
					Spec struct{ Containers yaml.Node }
				}
			}
		}
		found := pods[:0:0]
		if err := yaml.Unmarshal([]byte(document), &object); err != nil || object.Spec.Template.Spec.Containers.Decode(&found) != nil {
			t.Fatal(err)
		}
		pods = append(pods, found...)
	}
	pod := func(i int, name, host string) container {
		c := container{argv: []string{"sheaf"}, files: map[string]string{"/run/sheaf/" + name + ".yaml": name + ".yaml"}}
		for _, arg := range pods[i].Args {
			c.argv = append(c.argv, strings.ReplaceAll(arg, "$(POD)", name))
		}
		for _, p := range []probe{pods[i].Live, pods[i].Ready} {
			if p.HTTPGet.Port != pods[i].Ports[0].Name {
				t.Fatalf("%s is probed on the port %q", name, p.HTTPGet.Port)
			}
			c.probes = append(c.probes, "http://"+host+":"+pods[i].Ports[0].Port+p.HTTPGet.Path)
		}
		return c
	}
	containers := map[string]container{"worker": pod(1, "worker", "worker")}
	var members []string
	for _, name := range []string{"sheaf-0", "sheaf-1", "sheaf-2"} {
		containers[name+".sheaf"] = pod(0, name, name+".sheaf")
		members = append(members, name+"="+name+".sheaf:7070")
	}
	countWordsOnCluster(t, startContainers(t, members, containers), "out")
}
