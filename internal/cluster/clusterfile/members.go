package clusterfile

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

const nameRule = "use up to 63 letters, digits, dots, hyphens and underscores, and begin with a letter or a digit"

var (
	// validName is slow to compile, and most commands never need it.
	validName = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
	validHost = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
)

// ParseMembers reads the coordinators of a new cluster, each given as NAME=HOST:PORT.
func ParseMembers(args []string) ([]*model.Member, error) {
	var members []*model.Member
	for _, arg := range args {
		name, address, ok := strings.Cut(arg, "=")
		if !ok {
			return nil, fmt.Errorf("%q is not NAME=HOST:PORT, such as c1=host1:7070", arg)
		}
		members = append(members, &model.Member{Name: name, Address: address})
	}
	if err := checkMembers(members); err != nil {
		return nil, err
	}
	return members, nil
}

func checkMembers(members []*model.Member) error {
	for i, m := range members {
		if err := CheckMember(m, members[:i]); err != nil {
			return err
		}
	}
	if n := len(members); n != 1 && n != 3 && n != 5 {
		return fmt.Errorf("a cluster starts with 1, 3 or 5 coordinators, not %d: 3 survive the loss of one, and 5 of two", n)
	}
	return nil
}

// CheckName refuses what cannot name a certificate and its file.
func CheckName(name string) error {
	switch {
	case !validName().MatchString(name):
		return fmt.Errorf("%.80q cannot be a name: "+nameRule, name)
	case strings.EqualFold(name, string(authority)):
		return fmt.Errorf("%q cannot be a name, since %s is another of the cluster's files", name, AuthorityName)
	}
	return nil
}

// CheckMember refuses a coordinator whose name or address is invalid, or clashes with one of the others. It ignores
// the case of names, as some file systems do.
func CheckMember(m *model.Member, others []*model.Member) error {
	role := pki.Role(strings.ToLower(m.GetName()))
	switch {
	case !validName().MatchString(m.GetName()):
		return fmt.Errorf("%q cannot be a coordinator's name: "+nameRule, m.GetName())
	case role == authority || slices.Contains(sharedRoles, role):
		return fmt.Errorf("%q cannot be a coordinator's name, since %s.yaml is another of the cluster's files", m.Name, role)
	}
	host, port, err := splitAddress(m.Address)
	if err != nil {
		return fmt.Errorf("the address of %s, %q, %w", m.Name, m.Address, err)
	}
	for _, other := range others {
		otherHost, otherPort, _ := splitAddress(other.Address) // The caller has checked the others.
		switch {
		case strings.EqualFold(m.Name, other.Name):
			return fmt.Errorf("two coordinators are named %s; give each a name of its own", m.Name)
		case host == otherHost && port == otherPort:
			return fmt.Errorf("%s and %s are both at %s; give each an address of its own", other.Name, m.Name, m.Address)
		case host == otherHost && max(port-otherPort, otherPort-port) == 1:
			return fmt.Errorf("%s and %s would both use port %d, since Raft takes the next port up; on one host, keep ports 2 apart",
				other.Name, m.Name, max(port, otherPort))
		}
	}
	return nil
}

// splitAddress gives the spellings of one host the same form, as far as it can without a look-up.
func splitAddress(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	if err != nil {
		return "", 0, errors.New("is not HOST:PORT, such as host1:7070 or [fd00::1]:7070")
	}
	port, err = strconv.Atoi(digits)
	if err != nil || port < 1 || port > 65534 || strconv.Itoa(port) != digits {
		return "", 0, errors.New("needs a port from 1 to 65534 (Raft takes the next port up)")
	}
	host = strings.ToLower(host)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	switch {
	case err == nil && !ip.IsUnspecified():
		return ip.Unmap().String(), port, nil
	case err != nil && len(host) <= 253 && validHost.MatchString(host):
		return host, port, nil
	}
	return "", 0, errors.New("needs a host name or IP address at which the other machines can reach it")
}
