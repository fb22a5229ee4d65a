// Package clusterfile writes and reads cluster files, such as c1.yaml and client.yaml. Each holds the coordinators'
// addresses, and the certificate and key of one coordinator, worker, client or admin. It never opens a connection.
package clusterfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/yamlfile"
)

const (
	// format is the version of the layout of a cluster file.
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
	// Joins says that the file was issued for a running cluster, so that its coordinator must never bootstrap a new
	// one.
	Joins bool
	// Calls are the credentials for RPC. Only a coordinator also has credentials for Raft.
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
	f.Coordinators = top.coordinators()
	f.Joins = top.has("joins") && top.text("joins") != "false"
	f.Calls = f.credentials(top)
	if f.Role == pki.Coordinator {
		f.Raft = f.credentials(top.section("raft").only("authority", "certificate", "key"))
		if f.Member() == nil {
			top.fail("coordinators", "%s is not among the coordinators; %s", f.Name, copyAgain)
		}
	}
	if top.Err != nil {
		return nil, top.Err
	}
	return f, nil
}

func (s section) coordinators() (members []*model.Member) {
	list := s.value("coordinators")
	if len(list.Content) > maxAddresses {
		s.Fail(list, "there are %d coordinators, and the limit is %d", len(list.Content), maxAddresses)
	}
	s.List(list, func(v yamlfile.Value) {
		v.What = `an entry of "coordinators"`
		entry := newSection(s.Reader, v).only("name", "address")
		m := &model.Member{Name: entry.text("name"), Address: entry.text("address")}
		if err := CheckMember(m, members); err != nil {
			entry.fail("address", "%w", err)
		}
		members = append(members, m)
	})
	return members
}

// open checks what all files share. The format comes first, since a newer one may have other keys.
func open(path string, roles []pki.Role) (section, error) {
	reader, root, err := yamlfile.Open(path, clusterFile)
	if err != nil {
		return section{}, err
	}
	if root.Kind != yaml.MappingNode {
		return section{}, fmt.Errorf("%s is not a cluster file; %s", path, giveOne)
	}
	top := newSection(reader, root)
	if top.has("format") {
		n := top.Number(top.value("format"))
		switch {
		case n > format:
			top.fail("format", "the file has format %d, and this sheaf knows %d; upgrade sheaf", n, format)
		case n < 1:
			top.fail("format", "there is no format %d; %s", n, copyAgain)
		}
	}
	top.only("format", "cluster", "name", "role", "coordinators", "authority", "certificate", "key", "raft", "joins")
	top.value("format") // It fails if the key is missing.
	role := pki.Role(top.text("role"))
	if !slices.Contains(roles, role) {
		top.fail("role", "this file has the role %.40q, which is the wrong one here; use %s", role, filesOf(roles))
	}
	return top, top.Err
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
