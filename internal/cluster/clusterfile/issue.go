package clusterfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/wholefile"
)

// AuthorityName is the name of the file that holds the keys of the certificate authorities.
const AuthorityName = string(authority) + ".yaml"

// An Issuer writes files for a cluster that exists, beside its authority.yaml.
type Issuer struct {
	Cluster string
	// Coordinators are those that the cluster began with.
	Coordinators []*model.Member

	// Calls and Raft sign the certificates for those two ports.
	Calls, Raft *pki.Authority

	dir string
}

// LoadIssuer reads the authority.yaml of a directory.
func LoadIssuer(dir string) (*Issuer, error) {
	path := filepath.Join(dir, AuthorityName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s, whose keys sign certificates; put it beside the admin's file", path)
	}
	top, err := open(path, []pki.Role{authority})
	if err != nil {
		return nil, err
	}
	i := &Issuer{Cluster: top.text("cluster"), Coordinators: top.coordinators(), dir: dir}
	i.Calls = top.authority()
	i.Raft = top.section("raft").only("authority", "key").authority()
	return i, top.Err
}

func (s section) authority() *pki.Authority {
	a, err := pki.ParseAuthority(pki.PEM{Authority: []byte(s.text("authority")), Key: []byte(s.text("key"))})
	if err != nil {
		s.fail("key", "%w; %s", err, copyAgain)
	}
	return a
}

// Path is where the file of a name goes.
func (i *Issuer) Path(name string) string { return filepath.Join(i.dir, name+".yaml") }

// Check refuses a name that cannot have this role. A file is replaced only by its own renewal.
func (i *Issuer) Check(name string, role pki.Role) error {
	if err := CheckName(name); err != nil {
		return err
	}
	path := i.Path(name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	top, err := open(path, []pki.Role{role})
	if err != nil || top.text("cluster") != i.Cluster || top.text("name") != name {
		return fmt.Errorf("%s exists, and is not the file of this cluster's %s %s; pick another name, or move it away", path, role, name)
	}
	return nil
}

// Issue writes the file of a name, and returns when its certificate expires.
func (i *Issuer) Issue(name string, role pki.Role, ttl time.Duration, coordinators []*model.Member) (time.Time, error) {
	member := slices.ContainsFunc(coordinators, func(m *model.Member) bool { return strings.EqualFold(m.Name, name) })
	err := i.Check(name, role)
	switch {
	case member && role != pki.Coordinator:
		return time.Time{}, fmt.Errorf("%s is a coordinator's name; to renew its certificate, give --role coordinator", name)
	case !member && role == pki.Coordinator:
		return time.Time{}, fmt.Errorf("%s is not a coordinator of this cluster; make it one with `sheaf cluster add`", name)
	case err != nil:
		return time.Time{}, err
	}
	d := document{Format: format, Cluster: i.Cluster, Name: name, Role: role, Coordinators: entriesOf(coordinators), Joins: member}
	expires, err := d.certify(i.Calls, i.Raft, ttl)
	if err != nil {
		return time.Time{}, err
	}
	return expires, wholefile.Write(i.Path(name), d.write)
}
