package exchange

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
)

// lookUpTimeout is less than the time-out of the Sync call that waits for the look-up.
const lookUpTimeout = 1500 * time.Millisecond

// defaultListen returns an address with any free port. If all coordinators are on loopback, so is the address.
func defaultListen(config Config) string {
	if config.Advertise == "" && !slices.ContainsFunc(config.Coordinators, func(address string) bool { return !isLoopback(address) }) {
		host, _, _ := net.SplitHostPort(config.Coordinators[0])
		return net.JoinHostPort(host, "0")
	}
	return ":0"
}

func isLoopback(address string) bool {
	at, err := netip.ParseAddrPort(address)
	return err == nil && at.Addr().IsLoopback()
}

// advertised completes a HOST or HOST:PORT with the port that the worker listens on.
func advertised(given string, listening int) (string, error) {
	host, port, err := net.SplitHostPort(given)
	if err != nil {
		host = strings.TrimSuffix(strings.TrimPrefix(given, "["), "]")
		port = strconv.Itoa(listening)
	}
	ip, err := netip.ParseAddr(host)
	isName := host != "" && len(host) <= 253 && strings.Trim(strings.ToLower(host), "abcdefghijklmnopqrstuvwxyz0123456789.-_") == ""
	n, _ := strconv.Atoi(port)
	if n < 1 || n > 65535 || err != nil && !isName || ip.IsUnspecified() {
		return "", fmt.Errorf("--advertise %q: want the HOST or HOST:PORT at which other workers reach this one", given)
	}
	return net.JoinHostPort(host, port), nil
}

// ownHost returns the local address of this machine's route to the coordinators. It connects UDP sockets, which sends
// nothing.
func ownHost(ctx context.Context, coordinators []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	from := make([]net.IP, len(coordinators))
	errs := make([]error, len(coordinators))
	var all sync.WaitGroup
	for i, address := range coordinators {
		all.Go(func() {
			var conn net.Conn
			conn, errs[i] = new(net.Dialer).DialContext(ctx, "udp", address)
			if errs[i] == nil {
				from[i] = conn.LocalAddr().(*net.UDPAddr).IP
				conn.Close()
			}
		})
	}
	all.Wait()
	if i := slices.IndexFunc(from, func(ip net.IP) bool { return ip != nil && !ip.IsLoopback() }); i >= 0 {
		return from[i].String(), nil
	}
	// The coordinator is on this machine, whose name resolves to loopback here, as it does on many systems. Other
	// workers reach this one by the same name.
	if i := slices.IndexFunc(from, net.IP.IsLoopback); i >= 0 {
		host, _, err := net.SplitHostPort(coordinators[i])
		return host, err
	}
	var causes []string
	for i, err := range errs {
		causes = append(causes, coordinators[i]+" "+rpc.WorkerFault(err))
	}
	return "", errors.New(strings.Join(causes, "; "))
}
