package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// A Network is hosts on one switch, which know each other by name and can reach nothing else. The switch and each host
// are namespaces without a name, held by a thread of this process. So they change nothing on the machine, and go when
// the test ends, however it does.
type Network struct {
	t      testing.TB
	bridge *namespace
	hosts  map[string]*Host
	cuts   int
}

// A Host has its own name, address and loopback, and shares the machine's files. Sandbox.On runs programs there.
type Host struct {
	Name, IP string
	network  *Network
	inside   *namespace
	// port is its end of the switch.
	port string
}

// CanNetwork says why NewNetwork would skip, if it would.
var CanNetwork = sync.OnceValue(func() error {
	probe, err := newNamespace(func() error { return nil })
	if err != nil {
		return fmt.Errorf("network namespaces need root on Linux: %w", err)
	}
	defer probe.close()
	if _, err := probe.command("link add name switch type bridge", "ip", "-batch", "-"); err != nil {
		return fmt.Errorf("a network needs iproute2: %w", err)
	}
	if _, err := probe.command("table bridge probe {}", "nft", "-f", "-"); err != nil {
		return fmt.Errorf("a network needs nftables: %w", err)
	}
	return nil
})

// NewNetwork makes a host of each name.
func NewNetwork(t testing.TB, names ...string) *Network {
	t.Helper()
	if err := CanNetwork(); err != nil {
		t.Skip(err)
	}
	n := &Network{t: t, hosts: map[string]*Host{}}
	directory := "127.0.0.1 localhost\n"
	for i, name := range names {
		h := &Host{Name: name, IP: fmt.Sprint("10.0.0.", i+1), network: n, port: fmt.Sprint("port", i+1)}
		n.hosts[name] = h
		directory += h.IP + " " + name + "\n"
	}
	hostsFile := filepath.Join(t.TempDir(), "hosts")
	testkit.Check(t, os.WriteFile(hostsFile, []byte(directory), 0o644))

	n.bridge = n.namespace("switch", hostsFile)
	wiring := "link add name switch up type bridge\n"
	for _, h := range n.hosts {
		h.inside = n.namespace(h.Name, hostsFile)
		wiring += fmt.Sprintf("link add name %s up master switch type veth peer name eth0 netns %d\n", h.port, h.inside.thread)
	}
	n.command(n.bridge, wiring, "ip", "-batch", "-")
	for _, h := range n.hosts {
		n.command(h.inside, "link set lo up\nlink set eth0 up\naddress add "+h.IP+"/24 dev eth0\n", "ip", "-batch", "-")
	}
	return n
}

func (n *Network) namespace(name, hostsFile string) *namespace {
	n.t.Helper()
	ns, err := newNamespace(func() error { return becomeHost(name, hostsFile) })
	testkit.Check(n.t, err)
	n.t.Cleanup(ns.close)
	return ns
}

func (n *Network) command(ns *namespace, input string, argv ...string) string {
	n.t.Helper()
	text, err := ns.command(input, argv...)
	testkit.Check(n.t, err)
	return text
}

// Host returns the host of that name.
func (n *Network) Host(name string) *Host {
	n.t.Helper()
	if n.hosts[name] == nil {
		n.t.Fatalf("the network has no host %q", name)
	}
	return n.hosts[name]
}

// Do calls f on the host. The sockets that f itself opens, and not its goroutines, are the host's for good.
func (h *Host) Do(f func() error) error { return h.inside.do(f) }

// LimitRate lets each host receive at most so many megabits a second.
func (n *Network) LimitRate(megabits int) {
	n.t.Helper()
	for _, h := range n.hosts {
		n.command(n.bridge, fmt.Sprintf("qdisc add dev %s root tbf rate %dmbit burst 256kb latency 20ms\n", h.port, megabits), "tc", "-batch", "-")
	}
}

// A Flow is the packets that any of some hosts sends to any of some others.
type Flow struct{ From, To []string }

// Between is both directions.
func Between(a, b []string) []Flow { return []Flow{{a, b}, {b, a}} }

var packetCount = regexp.MustCompile(`counter packets (\d+)`)

// Drop has the switch lose a share of these flows without a word, until heal, which says how many packets that was.
// Several may be in force at once.
func (n *Network) Drop(percent int, flows ...Flow) (heal func() (packets int)) {
	n.t.Helper()
	n.cuts++
	table := fmt.Sprint("table bridge cut", n.cuts)
	rules := "type filter hook forward priority 0\n"
	for _, flow := range flows {
		// ARP passes, or else a cut in one direction would soon stop the other.
		rules += fmt.Sprintf("ip saddr %s ip daddr %s numgen random mod 100 <= %d counter drop\n",
			n.addresses(flow.From), n.addresses(flow.To), percent-1)
	}
	n.command(n.bridge, table+" {\nchain lose {\n"+rules+"}\n}\n", "nft", "-f", "-")
	return func() (packets int) {
		n.t.Helper()
		listing := n.command(n.bridge, "", "nft", "list "+table)
		n.command(n.bridge, "", "nft", "delete "+table)
		for _, match := range packetCount.FindAllStringSubmatch(listing, -1) {
			count, _ := strconv.Atoi(match[1])
			packets += count
		}
		return packets
	}
}

func (n *Network) addresses(names []string) string {
	var ips []string
	for _, name := range names {
		ips = append(ips, n.Host(name).IP)
	}
	return "{" + strings.Join(ips, ",") + "}"
}

// A namespace is a thread that has left the machine's network, mounts and host name. What it starts stays there.
type namespace struct {
	thread int
	calls  chan func()
}

func (ns *namespace) do(f func() error) error {
	result := make(chan error)
	ns.calls <- func() { result <- f() }
	return <-result
}

func (ns *namespace) close() { close(ns.calls) }

func (ns *namespace) command(input string, argv ...string) (string, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	var text strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &text, &text
	if err := ns.start(cmd); err != nil {
		return "", err
	}
	if err := cmd.Wait(); err != nil {
		return "", fmt.Errorf("%s: %w: %s", argv[0], err, &text)
	}
	return text.String(), nil
}
