package node

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/server/backup"
	"github.com/sheaf-mr/sheaf/store"
)

// Restore fills the data directory of a coordinator from a backup. Unless members are given, they are the backup's:
// the coordinators' files may be of different ages, and all must agree.
func Restore(config CoordinatorConfig, path string, members []*model.Member) (*model.BackupHeader, error) {
	from, err := backup.Open(path)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	file := config.File
	self := file.Member()
	// Release 0.1 left the cluster out of a backup whose leader had ever been restarted.
	if cluster := from.Header.GetCluster(); cluster != "" && cluster != file.Cluster {
		return nil, fmt.Errorf("the backup %s is of another cluster (%s, and %s is for %s); give that cluster's file", path, cluster, file.Path, file.Cluster)
	}
	if len(members) == 0 {
		members = from.Header.Members
	}
	if !slices.ContainsFunc(members, func(m *model.Member) bool { return m.Name == self.Name && m.Address == self.Address }) {
		var listed []string
		for _, m := range members {
			listed = append(listed, m.Name+"="+m.Address)
		}
		return nil, fmt.Errorf("%s is for %s=%s, which is not among the coordinators to restore (%s); "+
			"to restore onto others, name all of them after the backup's file, the same on each",
			file.Path, self.Name, self.Address, strings.Join(listed, " "))
	}
	cluster := &store.Cluster{ID: file.Cluster, Name: file.Name, Members: members}
	return from.Header, cluster.Restore(store.Config{Dir: config.DataDir, Fatal: config.Fatal}, from.Header, from.Records())
}
