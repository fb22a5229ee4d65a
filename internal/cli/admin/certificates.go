package admin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/cli/app"
	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/remote"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	day    = 24 * time.Hour
	maxTTL = 36500 * day
)

// ttlFlag is --ttl: a duration, which may be in days.
type ttlFlag time.Duration

func (l *ttlFlag) Type() string   { return "duration" }
func (l *ttlFlag) String() string { return fmt.Sprintf("%dd", time.Duration(*l)/day) }

func (l *ttlFlag) Set(text string) error {
	d, err := time.ParseDuration(text)
	if digits, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		d = time.Duration(days) * day
	}
	if err != nil || d < time.Second || d > maxTTL {
		return errors.New("want a time from 1s to 36500d, such as 12h or 90d")
	}
	*l = ttlFlag(d)
	return nil
}

func (l *ttlFlag) register(cmd *cobra.Command) {
	cmd.Flags().Var(l, "ttl", "let certificates last for `TIME`")
	app.CompleteFlag(cmd, cobra.NoFileCompletions, "ttl")
}

func (a Commands) issueCommand() *cobra.Command {
	var role flagtype.NonEmpty
	roles := []string{string(pki.Client), string(pki.Worker), string(pki.Admin), string(pki.Coordinator)}
	ttl := ttlFlag(90 * day)
	cmd := a.adminCommand(&cobra.Command{
		Use:   "issue NAME --role client|worker|admin",
		Short: "Write a file with a new certificate, or renew one",
		Long: `Write NAME.yaml beside the admin's file, where authority.yaml must be. Earlier
certificates of NAME go on working until they expire or are revoked.

--role coordinator renews a coordinator's, by default for 3650d. If no admin's
file works any more, give authority.yaml itself to --cluster.`,
		Example:           "  sheaf cluster issue ci --role client --ttl 30d --cluster conf/admin.yaml",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(roles, string(role)) {
				return app.UsageError(cmd, errors.New("--role must be client, worker, admin or coordinator"))
			}
			if pki.Role(role) == pki.Coordinator && !cmd.Flags().Changed("ttl") {
				ttl = ttlFlag(clusterfile.DefaultTTL)
			}
			if err := clusterfile.CheckName(args[0]); err != nil {
				return app.UsageError(cmd, err)
			}
			issuer, members, err := a.openIssuer(cmd.Context())
			if err != nil {
				return err
			}
			expires, err := issuer.Issue(args[0], pki.Role(role), time.Duration(ttl), members)
			if err != nil {
				return err
			}
			a.Stdout.Linef("Wrote %s, which holds a private key. It expires at %s.", a.Stdout.Argument(issuer.Path(args[0])), display.Date(expires))
			return nil
		},
	})
	cmd.Flags().Var(&role, "role", "give it the `ROLE` client, worker, admin or\ncoordinator")
	app.CompleteFlag(cmd, cobra.FixedCompletions(roles, cobra.ShellCompDirectiveNoFileComp), "role")
	ttl.register(cmd)
	return cmd
}

// openIssuer also returns the coordinators for a new file. It needs no leader, since certificates may be why there is none.
func (a Commands) openIssuer(ctx context.Context) (*clusterfile.Issuer, []*model.Member, error) {
	if dir, name := filepath.Split(a.ClusterFile()); name == clusterfile.AuthorityName {
		issuer, err := clusterfile.LoadIssuer(dir)
		if err != nil {
			return nil, nil, err
		}
		return issuer, issuer.Coordinators, nil
	}
	admin, err := remote.OpenAdmin(a.ClusterFile())
	if err != nil {
		return nil, nil, err
	}
	issuer, err := issuerBeside(admin.File)
	if err != nil {
		return nil, nil, err
	}
	members, err := admin.Members(ctx)
	if client.Unavailable(err) {
		a.Stderr.Linef("No leader answers, so the coordinators' addresses are those in %s.", admin.File.Path)
		return issuer, admin.File.Coordinators, nil
	}
	return issuer, members, err
}

func (a Commands) revokeCommand() *cobra.Command {
	var keep flagtype.NonEmpty
	cmd := a.adminCommand(&cobra.Command{
		Use:   "revoke NAME",
		Short: "Stop a name's certificates from working",
		Long: `Stop every certificate that has been issued to NAME from working, at once and
on open connections too. One that is issued afterwards works.`,
		Example:           "  sheaf cluster revoke ci --cluster conf/admin.yaml",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			admin, err := remote.OpenAdmin(a.ClusterFile())
			if err != nil {
				return err
			}
			request, err := revocation(admin.File, args[0], string(keep))
			if err != nil {
				return err
			}
			if _, err := remote.Ask(cmd.Context(), admin, remote.AdminService.Revoke, request); err != nil {
				return err
			}
			a.Stdout.Linef("Revoked the certificates that were issued to %s before %s.", request.Name, display.Date(time.Unix(0, request.Before)))
			if _, err := os.Stat(fileBeside(admin.File, request.Name)); err != nil {
				a.Stderr.Linef("There is no %s.yaml beside the admin's file: check that the name is right.", request.Name)
			}
			return nil
		},
	})
	cmd.Flags().Var(&keep, "keep", "revoke only those older than the one in `FILE`")
	return cmd
}

func fileBeside(admin *clusterfile.File, name string) string {
	return filepath.Join(filepath.Dir(admin.Path), name+".yaml")
}

// revocation makes the request to revoke name's certificates: all so far, or those older than the one in the file keep.
func revocation(admin *clusterfile.File, name, keep string) (*model.RevokeRequest, error) {
	request := &model.RevokeRequest{Name: name, Before: time.Now().UnixNano()}
	if keep != "" {
		kept, err := clusterfile.Load(keep)
		if err != nil {
			return nil, err
		}
		if kept.Name != name || kept.Cluster != admin.Cluster {
			return nil, fmt.Errorf("%s is not a file of %s in this cluster", keep, name)
		}
		request.Before = kept.Calls.Issued
	} else if last, err := clusterfile.Load(fileBeside(admin, name)); err == nil {
		request.Before = max(request.Before, last.Calls.Issued+1) // The clock may have been set back since.
	}
	if name == admin.Name && admin.Calls.Issued < request.Before {
		return nil, fmt.Errorf("that would revoke %s itself; issue a new admin's file, and revoke with that one", admin.Path)
	}
	return request, nil
}
