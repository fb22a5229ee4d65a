package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

func TestStreamingReadsS3AsItReadsADirectory(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	for name, text := range map[string]string{
		"in/a": "aa\nbb\ncc\ndd\n", "in/b": "ee\r\nff", "in/empty": "", "in/_hidden/x": "x\n", "in2/c": "gg\n", "in2/deep/d": "hh\n",
	} {
		s.Write(name, text)
		bucket.Write(name, text)
	}
	const lines = "org.apache.hadoop.mapred.lib.NLineInputFormat"
	for out, args := range map[string]string{
		"cut":       "-D mapreduce.job.maps=4 -input AT/in/ AT/in//a -reducer NONE",
		"glob":      "-input AT/in*/{a,c},AT/in2/d* -numReduceTasks 2",
		"recursive": "-D mapred.input.dir.recursive=true -input AT/in2",
		"lines":     "-D mapred.line.input.format.linespermap=3 -input AT/in -inputformat " + lines + " -reducer NONE",
	} {
		args = "streaming " + args + " -mapper cat -output AT/" + out
		s.Sheaf(strings.Fields(strings.ReplaceAll(args, "AT/", ""))...)
		s.Sheaf(strings.Fields(strings.ReplaceAll(args, "AT/", "s3a://"+bucket.Bucket+"/"))...)
		sameText(t, args, strings.Join(bucket.Parts(out), "--\n"), strings.Join(s.Parts(out), "--\n"))
	}
}

func TestStreamingRefusalsOnS3(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	for _, name := range []string{"in/a", "in/deep/b", "done/_SUCCESS", "days/tue/_sheaf/owner.json"} {
		bucket.Write(name, "")
	}
	for _, c := range []struct {
		args, want string
		status     int
	}{
		{"-input AT/i", "matches nothing", 5},
		{"-input AT/in", "in/deep is a directory inside an input", 5},
		{"-input AT/", "is a directory inside an input", 5},
		{"-input AT/days/*/part-*", "days/tue is the output of a job that has not finished", 5},
		{"-input AT/in/a -output AT/done", "done already exists", 5},
		{"-input AT/in/a -output AT/in", "holds other files", 5},
		{"-files AT/in -input AT/in/a", "only single objects", 1},
		{"-D fs.s3a.secret.key=hunter2 -input AT/in/a", "fs.s3a.secret.key is not supported", 1},
		{"-input s3n://id:hunter2@bucket/in", "AWS_*", 5},
		{"-files s3n://id:hunter2@bucket/in -input AT/in/a", "AWS_*", 1},
	} {
		args := strings.ReplaceAll("streaming "+c.args+" -output AT/out -mapper cat", "AT/", "s3n://"+bucket.Bucket+"/")
		stderr := s.Start(strings.Fields(args)...).Wait(c.status).Stderr
		wantText(t, stderr, c.want)
		if strings.Contains(stderr, "hunter2") {
			t.Errorf("the secret is in %q", stderr)
		}
	}
}

func TestAStreamingJobShippedFromS3Resumes(t *testing.T) {
	s, bucket := withBucket(t, s3test.New)
	bucket.Write("in", "a\n")
	bucket.Write("code/map.sh", `echo >>"$BOX/maps"; echo "$map_input_file"`)
	command := []string{
		"streaming", "-D", "mapreduce.map.speculative=false", "-files", bucket.URL("code/map.sh#map"),
		"-input", bucket.URL("in"), "-output", bucket.URL("out"), "-cmdenv", "BOX=" + s.Dir, "-mapper", "map",
		"-reducer", `sh -c 'touch $BOX/reducing; until [ -e $BOX/go ]; do sleep 0.1; done; cat'`,
	}
	first := s.Start(command...)
	first.Await("the reducer has begun", func() bool {
		_, err := os.Stat(s.Path("reducing"))
		return err == nil
	})
	first.Signal(syscall.SIGKILL)
	first.Wait(harness.Killed)
	s.Write("go", "")
	s.Sheaf(command...)
	sameText(t, "the mapper's starts", s.Read("maps"), "\n")
	sameText(t, "the result", bucket.Parts("out")[0], bucket.URL("in")+"\t\n")
}
