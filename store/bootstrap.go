package store

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/wholefile"
)

const (
	bootstrapFile   = "founding.json"
	bootstrapFormat = 1
)

// A bootstrap records how a cluster begins, either empty or from a backup. Its first members are its founders.
//
// Raft is safe only while each member remembers its votes and its log, so a member that has lost them must never get
// its old identity back. Each founder therefore draws a nonce, and etcd's ids for the cluster and its members derive
// from the nonces of all founders. A directory that was emptied or restored again has a new nonce, which fits no
// cluster that exists.
type bootstrap struct {
	Format int `json:"format"`
	// Members and Backup must be the same for all founders. Backup is when the backup was taken, or 0 if there is none.
	Members []*model.Member `json:"members,omitempty"`
	Backup  int64           `json:"backup,omitempty"`
	// Nonce is this member's. It is erased before the member first speaks Raft, so it cannot be used twice.
	Nonce string `json:"nonce,omitempty"`
	// Nonces holds those of all founders by name, once they are known.
	Nonces map[string]string `json:"nonces,omitempty"`
}

func newBootstrap(members []*model.Member, backup int64) bootstrap {
	return bootstrap{Members: members, Backup: backup, Nonce: rand.Text()}
}

// readBootstrap returns the zero value if the directory has none.
func readBootstrap(dir string) (bootstrap, error) {
	var f bootstrap
	path := filepath.Join(dir, bootstrapFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return f, err
	}
	if err := json.Unmarshal(text, &f); err != nil {
		return f, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if f.Format != bootstrapFormat {
		return f, fmt.Errorf("%s has format %d, and this sheaf knows %d; upgrade sheaf", path, f.Format, bootstrapFormat)
	}
	return f, nil
}

func (f bootstrap) write(dir string) error {
	f.Format = bootstrapFormat
	return wholefile.Write(filepath.Join(dir, bootstrapFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(f) })
}

// awaitsNonces reports whether the member is waiting for the other founders' nonces.
func (f bootstrap) awaitsNonces() bool { return f.Nonce != "" && f.Nonces == nil }

// token is what etcd derives its ids from.
func (f bootstrap) token() string {
	var token string
	for _, name := range slices.Sorted(maps.Keys(f.Nonces)) {
		token += name + "=" + f.Nonces[name] + ","
	}
	return token
}

// memberList lists the members in a form that can be compared, whatever their order.
func (f bootstrap) memberList() []string {
	var entries []string
	for _, m := range f.Members {
		entries = append(entries, m.Name+"="+m.Address)
	}
	slices.Sort(entries)
	return entries
}

// loadBootstrap returns the directory's record. That has a nonce only if this member may still found a cluster.
func (k *Cluster) loadBootstrap(dir string) (bootstrap, error) {
	f, err := readBootstrap(dir)
	if err != nil {
		return f, err
	}
	_, err = os.Stat(filepath.Join(dir, restoringDir))
	restoring := err == nil
	switch {
	case hasData(dir):
		return f.eraseNonce(dir)
	case restoring && (f.Nonce == "" || f.Backup == 0):
		return f, fmt.Errorf("a restore into %s was cut short; run it again", dir)
	case restoring:
		return f, nil
	case f.Nonce != "" && f.Backup == 0 && !f.awaitsNonces():
		return f, nil // An earlier start learnt all the nonces, but stopped before etcd had any data.
	case k.Joins:
		return bootstrap{}, nil
	case f.awaitsNonces() && f.Backup == 0:
		f.Members = k.Members // The file may have been corrected.
		return f, nil
	}
	f = newBootstrap(k.Members, 0)
	return f, f.write(dir)
}

// eraseNonce erases this member's nonce, and the files that a restore has left.
func (f bootstrap) eraseNonce(dir string) (bootstrap, error) {
	if f.Nonce != "" {
		f.Nonce = ""
		if err := f.write(dir); err != nil {
			return f, err
		}
	}
	return f, os.RemoveAll(filepath.Join(dir, restoringDir))
}
