// Package pki makes and checks a cluster's TLS certificates. Each carries a name and a role, and none is bound to a
// host. The package knows nothing of files, nor of what a role may do.
package pki

import (
	"crypto/x509"
	"fmt"
	"strconv"
	"time"
)

// A Role says what the holder of a certificate may do.
type Role string

// The roles, as certificates and cluster files spell them.
const (
	Coordinator Role = "coordinator"
	Worker      Role = "worker"
	Client      Role = "client"
	Admin       Role = "admin"
)

// ServerName takes the place of a host name in the certificates of a role that serves, so that TLS's check of the name
// is a check of the role.
func (r Role) ServerName() string { return string(r) + ".sheaf.invalid" }

// serves reports whether the role accepts connections. Workers do, to serve map output.
func (r Role) serves() bool { return r == Coordinator || r == Worker }

// An Identity is what a certificate says of its holder.
type Identity struct {
	Cluster, Name   string
	Role            Role
	Starts, Expires time.Time
	// Issued is when the certificate was made, in Unix nanoseconds. A revocation applies only to earlier ones.
	Issued int64
}

// Identify reads a certificate that has been verified.
func Identify(certificate *x509.Certificate) Identity {
	subject := certificate.Subject
	id := Identity{Name: subject.CommonName, Starts: certificate.NotBefore, Expires: certificate.NotAfter}
	id.Issued, _ = strconv.ParseInt(subject.SerialNumber, 10, 64) // 0 is older than any revocation.
	if len(subject.Organization) == 1 && len(subject.OrganizationalUnit) == 1 {
		id.Cluster, id.Role = subject.Organization[0], Role(subject.OrganizationalUnit[0])
	}
	return id
}

// CheckTime refuses a certificate that is not valid now.
func (id Identity) CheckTime(now time.Time) error {
	switch {
	case now.After(id.Expires):
		return fmt.Errorf("the certificate of %s expired at %s; get a new file from the cluster's admin",
			id.Name, id.Expires.UTC().Format(time.RFC3339))
	case now.Before(id.Starts):
		return fmt.Errorf("the certificate of %s is not valid until %s; check the clocks of this machine and of the one that issued it",
			id.Name, id.Starts.UTC().Format(time.RFC3339))
	}
	return nil
}
