// Package clusterfile writes and reads the files that say where a cluster is, and prove who calls it.
package clusterfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// format covers the keys of a cluster file.
	format = 1
	// maxAddresses leaves room for load balancers, and for members that are being replaced.
	maxAddresses = 32
	// authority is the role of the one file that holds the authorities' keys. No certificate has it.
	authority pki.Role = "authority"
)

// sharedRoles each get one file from Init, named after the role.
var sharedRoles = []pki.Role{pki.Worker, pki.Client, pki.Admin}

// A File is all that one coordinator, worker, client or admin needs.
type File struct {
	Path string
	// Cluster is the cluster's id.
	Cluster string
	Name    string
	Role    pki.Role
	// Coordinators are where calls go. Outside a coordinator's own file, one may be a load balancer.
	Coordinators []*model.Member
	// Joins says that the cluster is older than this coordinator's file, so that it must never found one.
	Joins bool
	// Calls are the credentials for calls. Only a coordinator has those for Raft.
	Calls, Raft *pki.Credentials
}

// Member returns the coordinator whose file this is, or nil.
func (f *File) Member() *model.Member {
	for _, m := range f.Coordinators {
		if m.Name == f.Name {
			return m
		}
	}
	return nil
}

// Load reads a file that has one of these roles. With none given, any certificate's role will do.
func Load(path string, roles ...pki.Role) (*File, error) {
	if len(roles) == 0 {
		roles = append([]pki.Role{pki.Coordinator}, sharedRoles...)
	}
	top, err := open(path, roles)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, Cluster: top.text("cluster"), Name: top.text("name"), Role: pki.Role(top.text("role"))}
	f.Coordinators, f.Joins = top.coordinators(), top.find("joins") != nil && top.text("joins") != "false"
	f.Calls = f.credentials(top)
	if f.Role == pki.Coordinator {
		f.Raft = f.credentials(top.section("raft", "authority", "certificate", "key"))
		if f.Member() == nil {
			top.fail("coordinators", "%s is not among the coordinators; %s", f.Name, copyAgain)
		}
	}
	if top.err != nil {
		return nil, top.err
	}
	return f, nil
}

func (s section) coordinators() (members []*model.Member) {
	entries := s.list("coordinators", "name", "address")
	if len(entries) > maxAddresses {
		s.fail("coordinators", "there are %d coordinators, and the limit is %d", len(entries), maxAddresses)
		return nil
	}
	for _, entry := range entries {
		m := &model.Member{Name: entry.text("name"), Address: entry.text("address")}
		if err := CheckMember(m, members); err != nil {
			entry.fail("address", "%w", err)
		}
		members = append(members, m)
	}
	return members
}

// open checks what all files share. The format comes first, since a newer one may have other keys.
func open(path string, roles []pki.Role) (section, error) {
	top, err := read(path)
	if err != nil {
		return section{}, err
	}
	if top.find("format") != nil {
		switch n := top.number("format"); {
		case n > format:
			top.fail("format", "the file has format %d, and this sheaf knows %d; upgrade sheaf", n, format)
		case n < 1:
			top.fail("format", "there is no format %d; %s", n, copyAgain)
		}
	}
	top.allow("format", "cluster", "name", "role", "coordinators", "authority", "certificate", "key", "raft", "joins")
	top.text("format")
	if role := pki.Role(top.text("role")); !slices.Contains(roles, role) {
		top.fail("role", "this file has the role %.40q, which is the wrong one here; use %s", role, filesOf(roles))
	}
	return top, top.err
}

func filesOf(roles []pki.Role) string {
	var files []string
	for _, role := range roles {
		if role == pki.Coordinator {
			files = append(files, "the file named after the coordinator (such as c1.yaml)")
		} else {
			files = append(files, fmt.Sprintf("%s.yaml", role))
		}
	}
	return strings.Join(files, " or ")
}

func (f *File) credentials(s section) *pki.Credentials {
	c, err := pki.Parse(pki.PEM{
		Authority: []byte(s.text("authority")), Certificate: []byte(s.text("certificate")), Key: []byte(s.text("key")),
	})
	switch {
	case errors.Is(err, pki.ErrAuthority):
		s.fail("authority", "%w; %s", err, copyAgain)
	case errors.Is(err, pki.ErrKey):
		s.fail("key", "%w; %s", err, copyAgain)
	case err != nil:
		s.fail("certificate", "%w; %s", err, copyAgain)
	case c.Cluster != f.Cluster || c.Name != f.Name || c.Role != f.Role:
		s.fail("certificate", "the certificate is for name %q, role %q and cluster %q, which is not what the file says; %s",
			c.Name, c.Role, c.Cluster, copyAgain)
	default:
		if err := c.CheckTime(time.Now()); err != nil {
			s.fail("certificate", "%w", err)
		}
	}
	return c
}
