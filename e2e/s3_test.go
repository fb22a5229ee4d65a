package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

func withBucket(t *testing.T, serve func(testing.TB) *s3test.Server) (*harness.Sandbox, *s3test.Server) {
	t.Parallel()
	bucket, s := serve(t), harness.New(t)
	s.Env = append(s.Env, bucket.Env()...)
	return s, bucket
}

func wantText(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestS3GivesTheSameBytesAsADirectory(t *testing.T) {
	t.Parallel()
	for name, serve := range s3test.Kinds {
		t.Run(name, func(t *testing.T) {
			s, bucket := withBucket(t, serve)
			rng := rand.New(rand.NewPCG(1, 1))
			for _, file := range []string{"in/a.txt", "in/deep/b c.txt"} {
				text := "header\n"
				for range 3000 {
					text += fmt.Sprintf("%016x\n", rng.Uint64())
				}
				s.Write(file, text)
				bucket.Write(file, text)
			}
			sort := []string{"run", "sort", "--split-size", "40KiB", "--reducers", "3", "--header-lines", "*.txt=1"}
			s.Sheaf(append(sort, "-i", "in", "-o", "out")...)
			want := s.Parts("out")

			// One request in six fails, and no attempt may. A presigned deletion that fails would only be waited out.
			var requests int
			var heals []func() int
			for _, fault := range []s3test.Fault{s3test.Throttle, s3test.Fail, s3test.CutRequest, s3test.CutReply} {
				heals = append(heals, bucket.Inject(fault, func(r *http.Request) bool {
					requests++
					return requests%23 == 0 && !r.URL.Query().Has("X-Amz-Expires")
				}))
			}
			status := s.Status(append(sort, "-i", bucket.URL("in/**/*.txt"), "-o", bucket.URL("out/"), "--no-backups")...)
			sameText(t, "the result", strings.Join(bucket.Parts("out"), "--\n"), strings.Join(want, "--\n"))
			struck := 0
			for _, heal := range heals {
				struck += heal()
			}
			for _, stage := range status.Stages {
				if stage.Attempts != stage.Tasks || struck == 0 {
					t.Errorf("after %d faults: %+v", struck, stage)
				}
			}
			if found := s.Status("status", bucket.URL("out")); found.ID != status.ID {
				t.Errorf("the output leads to job %s, not %s", found.ID, status.ID)
			}

			wantText(t, s.Start("run", "sort", "-i", "in", "-o", bucket.URL("out")).Wait(2).Stderr, "add --overwrite")
			sameText(t, "stdout", s.Sheaf("run", "sort", "-i", bucket.URL("out")).Stdout, strings.Join(want, ""))
			s.Write("extra", "b\n")
			s.Bash("echo a | sheaf run sort -i - -i extra --reducers 1 --compress gzip --overwrite -o " + bucket.URL("out"))
			unpacked, err := gzip.NewReader(strings.NewReader(strings.Join(bucket.Parts("out"), "--")))
			if err != nil {
				t.Fatal(err)
			}
			if text, err := io.ReadAll(unpacked); string(text) != "a\nb\n" || err != nil {
				t.Errorf("got %q and %v", text, err)
			}
		})
	}
}

func TestAJobOnS3ResumesAndKeepsItsCredentials(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	s.Env = append(s.Env, "AWS_SESSION_TOKEN=sheaf-test-token")
	bucket.Write("in", "a\n")
	command := []string{"run", "-i", bucket.URL("in"), "-o", bucket.URL("out"), "--reducers", "1", "--env", "BOX=" + s.Dir, "--json",
		"--mapper", `env; echo >>"$BOX/maps"`, "--reducer", `touch "$BOX/reducing"; until [ -e "$BOX/go" ]; do sleep 0.1; done; cat`}
	first := s.Start(command...)
	first.Await("the reducer has begun", func() bool {
		_, err := os.Stat(s.Path("reducing"))
		return err == nil && len(bucket.Uploads("out/part-")) > 0
	})
	first.Signal(syscall.SIGKILL)
	first.Wait(harness.Killed)
	kept := fmt.Sprint(bucket.Contents("out/"))
	s.Write("go", "")
	second := s.Sheaf(command...)
	sameText(t, "the mapper's starts", s.Read("maps"), "\n")
	environment := bucket.Parts("out")[0]
	wantText(t, environment, "SHEAF_INPUT_FILE="+bucket.URL("in"))

	kept += environment + first.Stderr() + second.Stdout + second.Stderr
	state := strings.TrimSpace(s.Bash(`echo "$XDG_STATE_HOME"`).Stdout)
	var stored strings.Builder
	if err := filepath.WalkDir(state, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(path)
			stored.Write(data)
		}
		return err
	}); err != nil || !strings.Contains(stored.String(), bucket.URL("out")) {
		t.Fatalf("the job's store was not read: %v", err)
	}
	for _, secret := range []string{s3test.AccessKey, s3test.SecretKey, "sheaf-test-token"} {
		if strings.Contains(kept, secret) || strings.Contains(stored.String(), secret) {
			t.Errorf("%s has leaked", secret)
		}
	}
}

func TestAPublicBucketIsReadWithoutCredentials(t *testing.T) {
	s, bucket := withBucket(t, s3test.Dialect{Public: true}.Serve)
	bucket.Write("in/a", "b\na\n")
	// The worker has credentials, and must use them only for the output.
	bucket.Inject(s3test.Refuse(http.StatusForbidden, "AccessDenied"), func(r *http.Request) bool {
		return r.Header.Get("Authorization") != "" && strings.Contains(r.URL.Path+"/"+r.URL.Query().Get("prefix"), "/in/")
	})
	s.Sheaf("run", "sort", "-i", bucket.URL("in"), "-o", bucket.URL("out"), "--no-sign-request")
	sameText(t, "the output", strings.Join(bucket.Parts("out"), ""), "a\nb\n")

	s.Env = append(s.Env, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=")
	wantText(t, s.Start("run", "sort", "-i", bucket.URL("in")).Wait(2).Stderr, "there are no credentials", "--no-sign-request")
	sameText(t, "stdout", s.Sheaf("run", "sort", "-i", bucket.URL("in/a"), "--no-sign-request").Stdout, "a\nb\n")
	sameText(t, "the result", s.Sheaf("cat", bucket.URL("out"), "--no-sign-request").Stdout, "a\nb\n")
}

func TestAServerThatIgnoresConditionsHoldsOnlyInput(t *testing.T) {
	s, bucket := withBucket(t, s3test.LikeGarage.Serve)
	bucket.Write("in", "a\n")
	wantText(t, s.Start("run", "sort", "-i", bucket.URL("in"), "-o", bucket.URL("out")).Wait(2).Stderr, "lacks conditional writes")
	sameText(t, "the bucket", strings.Join(bucket.List(""), " "), "in")
	sameText(t, "stdout", s.Sheaf("run", "sort", "-i", bucket.URL("in")).Stdout, "a\n")
}

func TestAnArchivedObjectFailsTheJobAtOnce(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	bucket.Write("in", "a\n")
	// The planner reads it first, and then the task.
	var reads int
	heal := bucket.Inject(s3test.Refuse(http.StatusForbidden, "InvalidObjectState"), func(r *http.Request) bool {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/in") {
			reads++
			return reads > 1
		}
		return false
	})
	wantText(t, s.Start("run", "wordcount", "-i", bucket.URL("in")).Wait(1).Stderr, bucket.URL("in"), "archived")
	if struck := heal(); struck != 1 {
		t.Errorf("it was asked for %d times", struck)
	}
}

func TestWaitingForS3IsNoStall(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	bucket.Write("in", "a\n")
	// The planner reads it first, and then the task.
	var reads int
	var began time.Time
	heal := bucket.Inject(s3test.Throttle, func(r *http.Request) bool {
		if r.Method != http.MethodGet || !strings.HasSuffix(r.URL.Path, "/in") {
			return false
		}
		reads++
		if reads == 2 {
			began = time.Now()
		}
		return time.Since(began) < 6*time.Second
	})
	result := s.Sheaf("run", "wordcount", "-i", bucket.URL("in"), "--stall-timeout", "4s", "--max-attempts", "1")
	sameText(t, "the result", result.Stdout, "a\t1\n")
	if heal() == 0 {
		t.Error("no request was throttled")
	}
}

func TestBadInputOnS3(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	bucket.Write("in", "a\n")
	refusal := func(s *harness.Sandbox, args ...string) string {
		return s.Start(append([]string{"run", "sort"}, args...)...).Wait(2).Stderr
	}
	wantText(t, refusal(s, "-i", "s3://no-such-bucket/in"), "s3://no-such-bucket/in", "bucket does not exist")
	wantText(t, refusal(s, "-i", bucket.URL("in"), "-o", "s3://no-such-bucket/out"), "s3://no-such-bucket/out", "bucket does not exist")
	stranger := s.On(nil)
	stranger.Env = append(stranger.Env, "AWS_ACCESS_KEY_ID=WRONG")
	wantText(t, refusal(stranger, "-i", bucket.URL("in")), bucket.URL("in"), "InvalidAccessKeyId")

	// The object changes once the job has been planned, when it takes its output.
	bucket.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		bucket.Write("in", "b\n")
		storage.ServeHTTP(w, r)
	}, func(r *http.Request) bool { return r.Method == http.MethodPut })
	wantText(t, s.Start("run", "sort", "-i", bucket.URL("in"), "-o", bucket.URL("out")).Wait(1).Stderr, bucket.URL("in")+" changed while the job ran")
}

func TestAnEmptyPartitionedResultOnS3IsAnEmptyInput(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	s.Write("none.csv", "region,amount\n")
	s.Sheaf("run", "-i", "none.csv", "--format", "csv", "--partition-by", "region", "-o", bucket.URL("none"))
	counts := s.Start("run", "-i", bucket.URL("none"), "--key", "region", "--aggregate", "count").Wait(0).Stdout
	sameText(t, "the counts", counts, "region,count\n")
}
