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
	foundingFile   = "founding.json"
	foundingFormat = 1
)

// A founding records how a cluster begins, either empty or from a backup.
//
// Raft is safe only while each member remembers its votes and its log, so a member that has lost them must never get
// its old identity back. Each founder therefore draws a nonce, and etcd's ids for the cluster and its members derive
// from the nonces of all founders. A directory that was emptied or restored again has a new nonce, which fits no
// cluster that exists.
type founding struct {
	Format int `json:"format"`
	// Members and Backup must be the same for all founders. Backup is when the backup was taken, or 0 if there is none.
	Members []*model.Member `json:"members,omitempty"`
	Backup  int64           `json:"backup,omitempty"`
	// Nonce is this member's. It is erased before the member first speaks Raft, so it cannot be used twice.
	Nonce string `json:"nonce,omitempty"`
	// Nonces holds those of all founders by name, once they are known.
	Nonces map[string]string `json:"nonces,omitempty"`
}

func newFounding(members []*model.Member, backup int64) founding {
	return founding{Members: members, Backup: backup, Nonce: rand.Text()}
}

// readFounding returns the zero value if the directory has none.
func readFounding(dir string) (founding, error) {
	var f founding
	path := filepath.Join(dir, foundingFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return f, err
	}
	if err := json.Unmarshal(text, &f); err != nil {
		return f, fmt.Errorf("%s is damaged: %w", path, err)
	}
	if f.Format != foundingFormat {
		return f, fmt.Errorf("%s has format %d, and this sheaf knows %d; upgrade sheaf", path, f.Format, foundingFormat)
	}
	return f, nil
}

func (f founding) write(dir string) error {
	f.Format = foundingFormat
	return wholefile.Write(filepath.Join(dir, foundingFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(f) })
}

// gathering reports whether the member is waiting for the other founders' nonces.
func (f founding) gathering() bool { return f.Nonce != "" && f.Nonces == nil }

// token is what etcd derives its ids from.
func (f founding) token() string {
	var token string
	for _, name := range slices.Sorted(maps.Keys(f.Nonces)) {
		token += name + "=" + f.Nonces[name] + ","
	}
	return token
}

// roster lists the members in the same words, whatever their order.
func (f founding) roster() []string {
	var entries []string
	for _, m := range f.Members {
		entries = append(entries, m.Name+"="+m.Address)
	}
	slices.Sort(entries)
	return entries
}

// loadFounding returns the directory's record, with a nonce only if this member may yet found a cluster.
func (k *Cluster) loadFounding(dir string) (founding, error) {
	f, err := readFounding(dir)
	if err != nil {
		return f, err
	}
	_, err = os.Stat(filepath.Join(dir, restoringDir))
	restoring := err == nil
	switch {
	case hasData(dir):
		return f.spend(dir)
	case restoring && (f.Nonce == "" || f.Backup == 0):
		return f, fmt.Errorf("a restore into %s was cut short; run it again", dir)
	case restoring || f.Nonce != "" && f.Backup == 0 && !f.gathering():
		return f, nil
	case k.Joins:
		return founding{}, nil
	case f.gathering() && f.Backup == 0:
		f.Members = k.Members // The file may have been corrected.
		return f, nil
	}
	f = newFounding(k.Members, 0)
	return f, f.write(dir)
}

// spend erases the nonce, and what a restore has left.
func (f founding) spend(dir string) (founding, error) {
	if f.Nonce != "" {
		f.Nonce = ""
		if err := f.write(dir); err != nil {
			return f, err
		}
	}
	return f, os.RemoveAll(filepath.Join(dir, restoringDir))
}
