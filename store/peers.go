package store

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/etcdhttp"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// reportPath is where a member's Raft port gives its report. The number is the report's format.
	reportPath = "/sheaf/1/report"
	askTimeout = 2 * time.Second
)

// A report is what one member tells another about itself.
type report struct {
	Name      string    `json:"name"`
	Bootstrap bootstrap `json:"founding"`
	// Founders is how many members it would take to found a cluster with its file, or 0 if that file only joins.
	Founders int `json:"founders"`

	// The rest is set once its etcd runs.
	ID      types.ID             `json:"id"`
	Members []*membership.Member `json:"members"`
	// Current says that Members and StoreRevision include all that was committed before the report was asked for.
	Current       bool  `json:"current"`
	StoreRevision int64 `json:"revision"`
}

// peers connects a member to the others. It holds the server of its Raft port, and its clients for theirs.
type peers struct {
	*Cluster
	listener net.Listener
	port     *http.Server
	// etcdHandler serves all paths but reportPath, once etcd runs.
	etcdHandler atomic.Pointer[http.Handler]
	// client asks for reports, and etcdClients make etcd's calls.
	client      *raftClient
	etcdClients []*raftClient

	bootstrap atomic.Pointer[bootstrap]
	server    atomic.Pointer[etcdserver.EtcdServer]
	// refused says that another member has refused this one's certificate as revoked.
	refused atomic.Bool
}

func (k *Cluster) openPeers(f bootstrap, log hclog.Logger) (*peers, error) {
	p := &peers{Cluster: k}
	p.bootstrap.Store(&f)
	p.client = newRaftClient(k.Credentials, (&net.Dialer{Timeout: askTimeout}).DialContext, p.stopAsRevoked)
	return p, p.listen(log)
}

func (p *peers) stopAsRevoked() {
	already := p.refused.Swap(true)
	if already {
		return
	}
	if server := p.server.Load(); server != nil {
		go server.HardStop() // HardStop waits for etcd's calls, and this runs inside one.
	}
}

// connect lets etcd talk to the others.
func (p *peers) connect(server *etcdserver.EtcdServer, joined []*membership.Member) {
	p.server.Store(server)
	raft, transports := etcdTransports(server)
	for _, transport := range transports {
		client := newRaftClient(p.Credentials, transport.DialContext, p.stopAsRevoked)
		client.MaxIdleConnsPerHost = transport.MaxIdleConnsPerHost
		transport.RegisterProtocol("https", client)
		p.etcdClients = append(p.etcdClients, client)
	}
	// A member that joins has had to use etcd's own TLS. Its streams are opened again, so that revocations reach them.
	for _, m := range joined {
		if m.ID != server.MemberID() {
			raft.RemovePeer(m.ID)
			raft.AddPeer(m.ID, m.PeerURLs)
		}
	}
	p.etcdHandler.Store(new(etcdhttp.NewPeerHandler(server.Logger(), server)))
}

func (p *peers) close() {
	p.port.Close()
	p.listener.Close() // Serve may not have taken it yet.
	for _, client := range append(p.etcdClients, p.client) {
		client.CloseIdleConnections()
	}
}

func (p *peers) ownReport(ctx context.Context) *report {
	server := p.server.Load() // This comes first, so that the bootstrap record is never older than the members.
	own := &report{Name: p.Name, Bootstrap: *p.bootstrap.Load()}
	if !p.Joins {
		own.Founders = len(p.Members)
	}
	if server == nil {
		return own
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout/2)
	defer cancel()
	if server.Leader() != 0 {
		err := server.LinearizableReadNotify(ctx)
		own.Current = err == nil
	}
	own.ID = server.MemberID()
	own.Members = server.Cluster().Members()
	own.StoreRevision = server.KV().Rev()
	return own
}

// An answer is a member's report, or why there is none.
type answer struct {
	*report
	err error
}

// askOthers asks all of these members but this one, at the same time.
func (p *peers) askOthers(ctx context.Context, members []*model.Member) []*answer {
	var answers []*answer
	var calls sync.WaitGroup
	for _, m := range members {
		if m.Name == p.Name {
			continue
		}
		a := &answer{}
		answers = append(answers, a)
		calls.Go(func() { a.report, a.err = p.ask(ctx, m) })
	}
	calls.Wait()
	return answers
}

func (p *peers) ask(ctx context.Context, m *model.Member) (*report, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	peer, err := raftURL(m.Address)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, peer.String()+reportPath, nil)
	if err != nil {
		return nil, err
	}
	response, err := p.client.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s does not answer on its Raft port (%w)", m.Name, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s runs another version of sheaf; upgrade it", m.Name)
	}
	r := &report{}
	if err := json.NewDecoder(response.Body).Decode(r); err != nil {
		return nil, fmt.Errorf("%s does not answer on its Raft port (%w)", m.Name, err)
	}
	if r.Name != m.Name {
		return nil, fmt.Errorf("%s answers at the address of %s, %s", r.Name, m.Name, m.Address)
	}
	return r, nil
}
