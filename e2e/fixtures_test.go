package e2e

import (
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

var newFixture = flag.String("new-fixture", "", "write testdata/versions/NAME.tar.gz with this version of sheaf")

// A fixture holds conf/, data/ and backup of a cluster of one, and the bucket of its job. Half of the job's maps are done.
// It lies on S3, so that the fixture holds no path.
const (
	fixtureDir    = "testdata/versions"
	fixtureBucket = "sheaf-fixture"
	fixtureMapper = `while read -r line; do
  while [ "$line" = "${STOP_AT-}" ]; do sleep 1; done
  echo "$line ${STOP_AT:+old}."
done`
	fixtureInput = "a\nb\nc\nd\n"
	// A job keeps the maps that a worker of its own format ran, and runs those of an older format again.
	keptOutput     = "a old.\nb old.\nc .\nd .\n"
	migratedOutput = "a .\nb .\nc .\nd .\n"
)

var fixtureAddress = regexp.MustCompile(`address: \S+`)

func fixtureSandbox(t *testing.T) (*harness.Sandbox, *s3test.Server) {
	s, bucket := harness.New(t), s3test.New(t)
	bucket.UseBucket(fixtureBucket)
	s.Env = append(append(s.Env, bucket.Env()...), "SHEAF_CLUSTER=conf/admin.yaml")
	return s, bucket
}

func startFixtureCoordinator(s *harness.Sandbox) *harness.Process {
	p := s.Start("coordinator", "--cluster", "conf/c1.yaml", "--data-dir", "data")
	p.Await("it leads", func() bool { return loggedFence.MatchString(p.Stderr()) })
	return p
}

func TestMakeFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("needs -new-fixture")
	}
	s, bucket := fixtureSandbox(t)
	s.Sheaf("cluster", "init", "conf", "c1="+harness.Loopback(harness.Ports(t)), "--ttl", "36500d")
	coordinator := startFixtureCoordinator(s)
	bucket.Write("in", fixtureInput)
	s.Sheaf("run", "-i", bucket.URL("in"), "-o", bucket.URL("out"), "--mapper", fixtureMapper,
		"--split-size", "2B", "--reducers", "1", "--shuffle", "shared", "--detach")
	s.Env = append(s.Env, "STOP_AT=c")
	worker := s.Start("worker", "--cluster", "conf/worker.yaml", "--slots", "1", "--name", "old")
	worker.Await("two maps are done", func() bool { return s.Status("status", bucket.URL("out")).Stage("map").Done == 2 })
	s.Sheaf("cluster", "backup", "backup")
	worker.Kill()
	coordinator.Signal(syscall.SIGTERM)
	coordinator.Wait(0)
	for key, text := range bucket.Contents("") {
		s.Write("bucket/"+key, text)
	}
	dir := filepath.Join(harness.Root(t), "e2e", fixtureDir)
	s.Bash(fmt.Sprintf("if grep -rlF %q conf data bucket; then exit 1; fi; mkdir -p %q; tar --numeric-owner -czf %q conf data backup bucket",
		filepath.Dir(s.Dir), dir, filepath.Join(dir, *newFixture+".tar.gz")))
}

func TestWhatEarlierVersionsLeftIsFinished(t *testing.T) {
	t.Parallel()
	fixtures, _ := filepath.Glob(filepath.Join(harness.Root(t), "e2e", fixtureDir, "*.tar.gz"))
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		for _, from := range []string{"data", "backup"} {
			t.Run(filepath.Base(fixture)+"/"+from, func(t *testing.T) {
				t.Parallel()
				s, bucket := fixtureSandbox(t)
				s.StartProgram("tar", "-xzf", fixture).Wait(0)
				for _, key := range strings.Fields(s.Bash("cd bucket; find . -type f").Stdout) {
					bucket.Write(strings.TrimPrefix(key, "./"), s.Read("bucket/"+key))
				}
				address := harness.Loopback(harness.Ports(t))
				for _, name := range s.List("conf") {
					s.Write("conf/"+name, fixtureAddress.ReplaceAllString(s.Read("conf/"+name), "address: "+address))
				}
				if from == "backup" {
					s.Remove("data")
					s.Sheaf("cluster", "restore", "backup", "c1="+address, "--cluster", "conf/c1.yaml", "--data-dir", "data")
				} else {
					refusesANewerFormat(t, s)
				}
				startFixtureCoordinator(s)
				s.Sheaf("cluster", "issue", "new", "--role", "client")
				s.Start("worker", "--cluster", "conf/worker.yaml", "--slots", "1")
				summary := s.Sheaf("wait", bucket.URL("out"), "--cluster", "conf/client.yaml").Stderr
				want := keptOutput
				if !strings.Contains(strings.ReplaceAll(s.Read("bucket/out/_sheaf/owner.json"), " ", ""), fmt.Sprintf(`"format":%d,`, model.SpecFormat)) {
					want = migratedOutput
					wantText(t, summary, "An older version of Sheaf began this job")
				}
				sameText(t, "the output", strings.Join(bucket.Parts("out"), ""), want)
			})
		}
	}
}

func refusesANewerFormat(t *testing.T, s *harness.Sandbox) {
	s.Bash(`cp -R data newer; echo '{"format":1000}' >newer/coordinator.json; cp -R newer before`)
	wantText(t, s.Start("coordinator", "--cluster", "conf/c1.yaml", "--data-dir", "newer").Wait(2).Stderr, "has format 1000", "upgrade sheaf")
	s.Bash("diff -r before newer")
}
