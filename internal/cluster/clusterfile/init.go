package clusterfile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// DefaultTTL is how long the certificates of a new cluster last.
	DefaultTTL = 3650 * 24 * time.Hour
	// authorityMargin is how much longer its authorities last, so that they can renew the certificates.
	authorityMargin = DefaultTTL
)

// A document is a file as it is written. Load reads the same keys.
type document struct {
	Format       int      `yaml:"format"`
	Cluster      string   `yaml:"cluster"`
	Name         string   `yaml:"name"`
	Role         pki.Role `yaml:"role"`
	Coordinators []member `yaml:"coordinators"`
	Joins        bool     `yaml:"joins,omitempty"`
	Calls        secrets  `yaml:",inline"`
	Raft         secrets  `yaml:"raft,omitempty"`
}

type member struct{ Name, Address string }

func entriesOf(members []*model.Member) (entries []member) {
	for _, m := range members {
		entries = append(entries, member{m.Name, m.Address})
	}
	return entries
}

type secrets struct {
	Authority   string `yaml:"authority"`
	Certificate string `yaml:"certificate,omitempty"`
	Key         string `yaml:"key"`
}

func secretsOf(text pki.PEM) secrets {
	return secrets{string(text.Authority), string(text.Certificate), string(text.Key)}
}

// Init writes the files of a new cluster into dir: all of them or none, and never over another. Certificates last for ttl.
func Init(dir string, members []*model.Member, ttl time.Duration) (written []string, err error) {
	if err := checkMembers(members); err != nil {
		return nil, err
	}
	documents, err := newCluster(members, ttl)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make a directory for the cluster's files: %w", err)
	}
	for _, d := range documents {
		path := filepath.Join(dir, d.Name+".yaml")
		if err := d.create(path); err != nil {
			for _, path := range written {
				os.Remove(path)
			}
			return nil, err
		}
		written = append(written, path)
	}
	return written, nil
}

func newCluster(members []*model.Member, ttl time.Duration) (documents []document, err error) {
	common := document{Format: format, Cluster: strings.ToLower(rand.Text()[:16]), Coordinators: entriesOf(members)}
	ends := time.Now().Add(max(ttl, DefaultTTL) + authorityMargin)
	calls, callsErr := pki.NewAuthority(common.Cluster, "calls", ends)
	raft, raftErr := pki.NewAuthority(common.Cluster, "Raft", ends)
	if err := errors.Join(callsErr, raftErr); err != nil {
		return nil, err
	}
	add := func(name string, role pki.Role) error {
		d := common
		d.Name = name
		d.Role = role
		_, err := d.certify(calls, raft, ttl)
		documents = append(documents, d)
		return err
	}
	for _, m := range members {
		err = errors.Join(err, add(m.Name, pki.Coordinator))
	}
	for _, role := range sharedRoles {
		err = errors.Join(err, add(string(role), role))
	}
	keys := common
	keys.Name = string(authority)
	keys.Role = authority
	keys.Calls = secretsOf(calls.PEM)
	keys.Raft = secretsOf(raft.PEM)
	return append(documents, keys), err
}

// certify issues the certificates for the document's name and role, and returns when they expire.
func (d *document) certify(calls, raft *pki.Authority, ttl time.Duration) (time.Time, error) {
	forCalls, err := calls.Issue(d.Name, d.Role, time.Now().Add(ttl))
	if err != nil {
		return time.Time{}, err
	}
	d.Calls = secretsOf(forCalls.PEM)
	if d.Role == pki.Coordinator {
		forRaft, err := raft.Issue(d.Name, d.Role, forCalls.Expires)
		if err != nil {
			return time.Time{}, err
		}
		d.Raft = secretsOf(forRaft.PEM)
	}
	return forCalls.Expires, nil
}

func (d document) write(file io.Writer) error {
	text := bytes.NewBufferString("# A Sheaf cluster file. It holds a private key: keep it secret.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(d), encoder.Close()); err != nil {
		return err
	}
	_, err := text.WriteTo(file)
	return err
}

func (d document) create(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and a cluster's files are never overwritten; give another directory", path)
	} else if err != nil {
		return err
	}
	err = errors.Join(d.write(file), file.Sync(), file.Close())
	if err != nil {
		os.Remove(path)
	}
	return err
}
