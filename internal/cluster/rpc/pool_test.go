package rpc

import (
	"net"
	"net/http"
	"testing"
	"time"
)

func TestAConnectionThatClosedUnusedIsNotKept(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	address := listener.Addr().String()
	l := &connPool{transport: &http.Transport{Protocols: plainHTTP2()}, conns: map[string]*http.ClientConn{}, alive: t.Context()}
	conn, err := l.dial(address)
	if err != nil || l.usable(address) != conn {
		t.Fatal("an open connection is not used:", err)
	}
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	server.Close()
	for conn.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	if l.usable(address) != nil {
		t.Error("every call would fail on it, and none would dial again")
	}
}
