package backup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func twoPages(request *model.BackupRequest) (*model.BackupResponse, error) {
	if request.StoreRevision == 0 {
		return &model.BackupResponse{
			Header: &model.BackupHeader{Cluster: "k"}, Records: []*model.BackupRecord{{Key: "a"}}, Next: &model.BackupRequest{StoreRevision: 1},
		}, nil
	}
	return &model.BackupResponse{Records: []*model.BackupRecord{{Key: "b"}}}, nil
}

func written(t *testing.T) (path string, whole []byte) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "backup")
	_, err := Write(path, twoPages)
	whole, _ = os.ReadFile(path)
	if info, _ := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Fatal(info, err)
	}
	return path, whole
}

func TestAWriteThatFailsLeavesTheLastBackup(t *testing.T) {
	path, _ := written(t)
	cut := errors.New("no leader")
	_, err := Write(path, func(request *model.BackupRequest) (*model.BackupResponse, error) {
		if request.StoreRevision != 0 {
			return nil, cut
		}
		return twoPages(request)
	})
	if left, _ := os.ReadDir(filepath.Dir(path)); !errors.Is(err, cut) || len(left) != 1 {
		t.Fatal(err, left)
	}
	file, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	got := file.Header.Cluster
	for record, err := range file.Records() {
		got += record.GetKey()
		if err != nil {
			t.Fatal(err)
		}
	}
	if got != "kab" {
		t.Error(got)
	}
}

func TestAnyDamageIsRefused(t *testing.T) {
	path, whole := written(t)
	refused := func(text []byte, want string) {
		t.Helper()
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for i := range whole {
		refused(whole[:i], "damaged")
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		refused(flipped, "damaged")
	}
	refused(append(whole, '\n'), "damaged")
	refused([]byte("sheaf backup 2\n"), "upgrade sheaf")
	refused([]byte("format: 1\n"), "is not a backup")
	if _, err := Write(path, twoPages); err == nil || !strings.Contains(err.Error(), "is not a backup's file") {
		t.Errorf("writing over another file: %v", err)
	}
}
