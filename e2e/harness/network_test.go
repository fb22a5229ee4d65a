package harness

import (
	"net"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestDropLosesOneDirectionUntilItIsHealed(t *testing.T) {
	n := NewNetwork(t, "a", "b")
	socket := func(here, there string) (conn *net.UDPConn) {
		address := func(name string) *net.UDPAddr { return &net.UDPAddr{IP: net.ParseIP(n.Host(name).IP), Port: 7} }
		testkit.Check(t, n.Host(here).Do(func() (err error) {
			conn, err = net.DialUDP("udp", address(here), address(there))
			return err
		}))
		t.Cleanup(func() { conn.Close() })
		testkit.Check(t, conn.SetDeadline(time.Now().Add(testkit.Patience)))
		return conn
	}
	send := func(from *net.UDPConn, text string) {
		_, err := from.Write([]byte(text))
		testkit.Check(t, err)
	}
	expect := func(at *net.UDPConn, want string) {
		text := make([]byte, 16)
		size, err := at.Read(text)
		if got := string(text[:size]); got != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
	a, b := socket("a", "b"), socket("b", "a")

	heal := n.Drop(100, Flow{From: []string{"a"}, To: []string{"b"}})
	send(b, "back")
	expect(a, "back")
	send(a, "lost")
	if packets := heal(); packets != 1 {
		t.Errorf("%d packets were dropped, want 1", packets)
	}
	send(a, "healed")
	expect(b, "healed")
}
