package rpc

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"connectrpc.com/connect"
	"github.com/hashicorp/go-hclog"

	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

// anyCoordinator is a placeholder for the URL. The route picks the real address for each call.
const anyCoordinator = "https://coordinator"

// A ClusterClient calls whichever coordinator answers. It sends each call once. An error of Unavailable means that
// sending it again may work, and will try another address. Unauthenticated and PermissionDenied mean that it will not.
type ClusterClient struct {
	modelconnect.CoordinatorServiceClient
	// Admin works only with an admin's cluster file.
	Admin modelconnect.AdminServiceClient

	file  *clusterfile.File
	log   hclog.Logger
	pool  *connPool
	route *route
}

// NewClusterClient returns a client that connects when it is first used.
func NewClusterClient(file *clusterfile.File, logger hclog.Logger) *ClusterClient {
	if logger == nil {
		logger = hclog.NewNullLogger()
	}
	var addresses []string
	for _, m := range file.Coordinators {
		addresses = append(addresses, m.Address)
	}
	c := &ClusterClient{file: file, log: logger, pool: newConnPool(file.Calls), route: newRoute(addresses)}
	c.CoordinatorServiceClient = c.serviceClient(c.route)
	c.Admin = modelconnect.NewAdminServiceClient(roundTripper{}, anyCoordinator, c.routed(c.route))
	return c
}

// Close closes the connections, and breaks off the calls in flight.
func (c *ClusterClient) Close() { c.pool.close() }

// PingAt asks the coordinator at one address, which need not be in the file.
func (c *ClusterClient) PingAt(ctx context.Context, address string) (*model.PingResponse, error) {
	return c.serviceClient(newRoute([]string{address})).Ping(ctx, &model.PingRequest{})
}

func (c *ClusterClient) serviceClient(r *route) modelconnect.CoordinatorServiceClient {
	return modelconnect.NewCoordinatorServiceClient(roundTripper{}, anyCoordinator, c.routed(r))
}

func (c *ClusterClient) routed(r *route) connect.Option {
	return connect.WithInterceptors(
		connect.UnaryInterceptorFunc(func(send connect.UnaryFunc) connect.UnaryFunc {
			return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
				return c.call(ctx, r, send, request)
			}
		}))
}

func (c *ClusterClient) call(ctx context.Context, r *route, send connect.UnaryFunc, request connect.AnyRequest) (connect.AnyResponse, error) {
	x, err := c.connect(ctx, r)
	if err != nil {
		return nil, err
	}
	response, err := send(context.WithValue(ctx, roundTripper{}, x), request)
	switch {
	case answered(err):
		r.learn(x.members)
		r.answered(x.leader, c.pool.prepare)
		return response, err
	case errors.Is(ctx.Err(), context.Canceled):
		return nil, err
	}
	return nil, unavailable(r, x.address, c.recordFault(r, x.address, err))
}

// connect tries the addresses in order. It stops at the first time-out, so that a call waits for at most one.
func (c *ClusterClient) connect(ctx context.Context, r *route) (*roundTrip, error) {
	var address string
	var last fault
	seen := map[faultKind]int{}
	order := r.order()
	for _, address = range order {
		conn, err := c.pool.get(ctx, address)
		if err == nil {
			return &roundTrip{address: address, conn: conn}, nil
		} else if errors.Is(err, context.Canceled) {
			return nil, connect.NewError(connect.CodeCanceled, err)
		}
		last = c.recordFault(r, address, err)
		seen[last.kind]++
		if last.kind == timedOut {
			break
		}
	}
	switch {
	case seen[refusesUs] > 0:
		return nil, connect.NewError(connect.CodeUnauthenticated, fmt.Errorf(
			"%s; check the machines' clocks, or get a new file in place of %s from the cluster's admin", r.report(), c.file.Path))
	case seen[untrusted] == len(order):
		return nil, connect.NewError(connect.CodeUnauthenticated, fmt.Errorf(
			"%s; check that %s comes from the same `sheaf cluster init` as the coordinators' files", r.report(), c.file.Path))
	}
	return nil, unavailable(r, address, last)
}

func (c *ClusterClient) recordFault(r *route, address string, err error) fault {
	c.log.Debug("a call failed", "address", address, "error", err)
	f := diagnose(err)
	r.failed(address, f)
	return f
}

// unavailable reports the faults at all addresses, or only this call's if another call's answer has cleared them.
func unavailable(r *route, address string, f fault) error {
	report := r.report()
	if report == "" {
		report = address + " " + f.description
	}
	return connect.NewError(connect.CodeUnavailable, errors.New(report))
}

// A roundTrip is one call on one connection.
type roundTrip struct {
	address string
	conn    *http.ClientConn
	// leader is the address that the reply named, and members those of all coordinators.
	leader  string
	members []string
}

// roundTripper is an HTTP client, and also the key under which it finds the roundTrip in a request's context.
type roundTripper struct{}

func (key roundTripper) Do(request *http.Request) (*http.Response, error) {
	x := request.Context().Value(key).(*roundTrip)
	response, err := x.conn.RoundTrip(request)
	if err == nil {
		x.leader = response.Header.Get(leaderHeader)
		x.members = response.Header.Values(membersHeader)
	}
	return response, err
}

// answered reports whether a coordinator has handled the call, even if with an error. Connect gives a broken
// connection one of several codes, depending on how much of the reply had come.
func answered(err error) bool {
	code := connect.CodeOf(err)
	return err == nil || connect.IsWireError(err) &&
		code != connect.CodeUnavailable && code != connect.CodeCanceled && code != connect.CodeDeadlineExceeded
}
