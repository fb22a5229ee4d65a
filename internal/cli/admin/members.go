package admin

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/client/remote"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// adminCommand sets up a command that takes one argument and the admin's file.
func (a Commands) adminCommand(cmd *cobra.Command) *cobra.Command {
	cmd.Args = a.NeedsCluster(1, 1)
	a.ClusterFlag(cmd, "admin")
	return cmd
}

// issuerBeside loads the certificate authority from the directory of the admin's file.
func issuerBeside(admin *clusterfile.File) (*clusterfile.Issuer, error) {
	issuer, err := clusterfile.LoadIssuer(filepath.Dir(admin.Path))
	if err == nil && issuer.Cluster != admin.Cluster {
		return nil, fmt.Errorf("the %s beside %s is of another cluster", clusterfile.AuthorityName, admin.Path)
	}
	return issuer, err
}

func (a Commands) addCommand() *cobra.Command {
	ttl := ttlFlag(clusterfile.DefaultTTL)
	cmd := a.adminCommand(&cobra.Command{
		Use:   "add NAME=HOST:PORT",
		Short: "Add a coordinator",
		Long: `Add a coordinator, and write NAME.yaml beside the admin's file, where
authority.yaml must be. Start it with an empty data directory: it copies the
state, and then gets its vote. To replace one, remove it first.`,
		Example:           "  sheaf cluster add c4=host4:7070 --cluster conf/admin.yaml",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			members, err := clusterfile.ParseMembers(args)
			if err != nil {
				return app.UsageError(cmd, err)
			}
			name := members[0].Name
			admin, err := remote.OpenAdmin(a.ClusterFile())
			if err != nil {
				return err
			}
			issuer, err := issuerBeside(admin.File)
			if err != nil {
				return err
			}
			if err := issuer.Check(name, pki.Coordinator); err != nil {
				return err
			}
			reply, err := remote.Ask(cmd.Context(), admin, remote.AdminService.AddMember, &model.AddMemberRequest{Member: members[0]})
			if err != nil {
				return err
			}
			if _, err := issuer.Issue(name, pki.Coordinator, time.Duration(ttl), reply.Members); err != nil {
				return fmt.Errorf("%s is added, but has no file; after your fix, run the same command: %w", name, err)
			}
			path := a.Stdout.Argument(issuer.Path(name))
			if !slices.ContainsFunc(reply.Members, func(m *model.Member) bool { return m.Name == name && m.Joining }) {
				a.Stdout.Linef("%s is a member already; %s is a new file for it. If it has lost its data, remove it and add it again.", name, path)
				return nil
			}
			a.Stdout.Linef("Added %s. Copy %s to its host and, with an empty DIR, run:", name, path)
			a.Stdout.Linef("  sheaf coordinator --cluster %s --data-dir DIR", path)
			return nil
		},
	})
	ttl.register(cmd)
	return cmd
}

func (a Commands) removeCommand() *cobra.Command {
	return a.adminCommand(&cobra.Command{
		Use:   "remove NAME",
		Short: "Remove a coordinator",
		Long: `Remove a coordinator, which stops if it is running. This is refused if too few
of the others are up to go on without it.`,
		Example:           "  sheaf cluster remove c3 --cluster conf/admin.yaml",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			admin, err := remote.OpenAdmin(a.ClusterFile())
			if err != nil {
				return err
			}
			// RemoveMember succeeds for an unknown name, so that it can be resent. A mistyped name must be caught here.
			before, err := admin.Members(cmd.Context())
			if err == nil && !slices.ContainsFunc(before, func(m *model.Member) bool { return m.Name == args[0] }) {
				a.Stdout.Linef("Nothing to remove: %s is not among the coordinators, which are %s.", args[0], namesOf(before))
				return nil
			}
			reply, err := remote.Ask(cmd.Context(), admin, remote.AdminService.RemoveMember, &model.RemoveMemberRequest{Name: args[0]})
			if err != nil {
				return err
			}
			a.Stdout.Linef("Removed %s. The coordinators are %s.", args[0], namesOf(reply.Members))
			return nil
		},
	})
}

func namesOf(members []*model.Member) string {
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ")
}
