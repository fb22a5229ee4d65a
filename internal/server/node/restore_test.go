package node_test

import (
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/server/backup"
	"github.com/sheaf-mr/sheaf/internal/server/node"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// Release 0.1 wrote such backups whenever its leader had been restarted.
func TestABackupThatNamesNoClusterIsRestored(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	path := filepath.Join(c.dir, "backup")
	testkit.Must(backup.Write(path, func(*model.BackupRequest) (*model.BackupResponse, error) {
		return &model.BackupResponse{Header: &model.BackupHeader{TakenAt: 1, StoreFormat: model.StoreFormat, Members: c.members}}, nil
	}))
	for i := range c.members {
		testkit.Must(node.Restore(c.config(i), path, nil))
	}
	c.startAll(node.RunCoordinator)
	testkit.Must(testkit.Resend(t, c.client(c.file("client")).Submit, submission("job")))
}
