package admin

import (
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/client/remote"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/server/backup"
	"github.com/sheaf-mr/sheaf/internal/server/node"
)

func (a Commands) backupCommand() *cobra.Command {
	return a.adminCommand(&cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the cluster's state to a file",
		Long: `Copy the coordinators' state at one moment to FILE, while jobs run. FILE is
written whole or not at all. It holds jobs' --env values, but not their data,
and no key: keep the cluster's files too.`,
		Example: "  sheaf cluster backup sheaf.backup --cluster conf/admin.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			admin, err := remote.OpenAdmin(a.ClusterFile())
			if err != nil {
				return err
			}
			records, err := backup.Write(args[0], func(request *model.BackupRequest) (*model.BackupResponse, error) {
				return remote.Ask(cmd.Context(), admin, remote.AdminService.Backup, request)
			})
			if err != nil {
				return err
			}
			a.Stdout.Linef("Wrote %s. Records: %d.", a.Stdout.Argument(args[0]), records)
			return nil
		},
	})
}

func (a Commands) restoreCommand() *cobra.Command {
	var dataDir flagtype.NonEmpty
	cmd := &cobra.Command{
		Use:   "restore FILE --data-dir DIR [NAME=HOST:PORT...]",
		Short: "Fill a coordinator's data directory from a backup",
		Long: `Fill an empty data directory from the backup in FILE. Stop every coordinator,
run this for each with its own file and the same backup, and start them.

The coordinators are those that the backup names. To restore onto others, list
them all, in the same words each time.`,
		Example: "  sheaf cluster restore sheaf.backup --cluster conf/c1.yaml --data-dir data/c1",
		Args:    a.NeedsCluster(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if dataDir == "" {
				return app.UsageError(cmd, errors.New("no --data-dir: name an empty directory for this coordinator"))
			}
			var members []*model.Member
			if len(args) > 1 {
				if members, err = clusterfile.ParseMembers(args[1:]); err != nil {
					return app.UsageError(cmd, err)
				}
			}
			file, err := clusterfile.Load(a.ClusterFile(), pki.Coordinator)
			if err != nil {
				return err
			}
			header, err := node.Restore(node.CoordinatorConfig{File: file, DataDir: string(dataDir), Fatal: a.Fatal}, args[0], members)
			if err != nil {
				return err
			}
			a.Stdout.Linef("Restored %s as of %s. Do the same for each other coordinator, and start them.",
				file.Name, display.Date(time.Unix(0, header.TakenAt)))
			return nil
		},
	}
	a.ClusterFlag(cmd, "coordinator")
	cmd.Flags().Var(&dataDir, "data-dir", "put the state in `DIR`, which must be empty")
	app.CompleteFlag(cmd, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs), "data-dir")
	return cmd
}
