package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"
	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAPluginOfTheWrongShapeIsRefused(t *testing.T) {
	type pair struct{ Value, Key string }
	mapper := func(name, contents string) []pair { return []pair{{Key: name, Value: contents}} }
	reducer := func(_ string, values []string) string { return values[0] }
	for _, wrong := range []any{
		nil, new(int), reducer,
		func(string) []pair { return nil },
		func(string, string) []*pair { return nil },
		func(string, string) []struct{ Key string } { return nil },
		func(string, string) []struct{ Key, Value []byte } { return nil },
	} {
		if _, err := bind("x.so", wrong, reducer); err == nil || !strings.Contains(err.Error(), "x.so must export func Map") {
			t.Errorf("a Map of %T gave %v", wrong, err)
		}
	}
	for _, wrong := range []any{nil, mapper} {
		if _, err := bind("x.so", mapper, wrong); err == nil || !strings.Contains(err.Error(), "x.so must export func Reduce") {
			t.Errorf("a Reduce of %T gave %v", wrong, err)
		}
	}
	app, err := bind("x.so", mapper, reducer)
	if err != nil {
		t.Fatal(err)
	}
	var line string
	app.mapFile("name", []byte("text"), func(key, value string) { line = app.line(key, []string{value}) })
	if line != "name text" {
		t.Errorf("got %q", line)
	}
}

func TestALateWorkerSaysThatItsDirectoryIsGone(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "mr-tmp")
	testkit.Check(t, errors.Join(os.WriteFile(filepath.Join(root, "wc.so"), nil, 0o666), os.Mkdir(dir, 0o777)))
	t.Chdir(dir)
	testkit.Check(t, os.Remove(dir))
	err := Work([]string{"../wc.so"}, hclog.NewNullLogger())
	if err == nil || !strings.Contains(err.Error(), "directory is gone") || strings.Contains(err.Error(), "build") {
		t.Errorf("got %v", err)
	}
}

func TestACommitMayRepeatButTakesNoOldOutputForItsOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	f := files{staging: stagingOf("job")}
	winners := []*model.Outcome{{Claim: &model.Claim{Attempt: "1-1"}, Result: &model.Result{Digest: xxh3.Hash(nil)}}}
	sink, err := f.Stage(t.Context(), storage.PartOf(winners[0].Claim, nil))
	if err != nil {
		t.Fatal(err)
	}
	sink.Close()
	for range 2 {
		if err := f.Publish(t.Context(), "", storage.ManifestOf(winners, nil)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile("mr-out-0", []byte("old 1\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := f.Publish(t.Context(), "", storage.ManifestOf(winners, nil)); err == nil || !strings.Contains(err.Error(), "one directory") {
		t.Errorf("got %v", err)
	}
}

// A slowStarter holds its first call for longer than a worker's patience, and then loses its term.
type slowStarter struct {
	modelconnect.UnimplementedCoordinatorServiceHandler
	started bool
}

func (s *slowStarter) ListJobs(context.Context, *model.ListJobsRequest) (*model.ListJobsResponse, error) {
	if s.started {
		return &model.ListJobsResponse{Jobs: []*model.Status{{Id: "job"}}}, nil
	}
	time.Sleep(2 * connectTimeout)
	s.started = true
	return nil, connect.NewError(connect.CodeUnavailable, errors.New("the leader has changed"))
}

func TestAWorkerWaitsForAsLongAsACoordinatorListens(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "socket")
	stop, err := rpc.ServeUnix(socket, modelconnect.UnimplementedCoordinatorServiceHandler{}, hclog.NewNullLogger())
	testkit.Check(t, err)
	defer stop()
	synctest.Test(t, func(t *testing.T) {
		for path, want := range map[string]string{socket: "job", socket + ".absent": ""} {
			if job, err := findJob(t.Context(), &rpc.UnixClient{CoordinatorServiceClient: &slowStarter{}}, path); job.GetId() != want {
				t.Errorf("at %s: got %v, %v", path, job, err)
			}
		}
	})
}
