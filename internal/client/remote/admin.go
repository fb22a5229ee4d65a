package remote

import (
	"context"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

const (
	// adminTimeout outlasts the 5 s for which etcd wants members to have been connected before it changes them.
	adminTimeout = 20 * time.Second
	// adminTryTimeout has room for a page of a backup on a slow line.
	adminTryTimeout = 15 * time.Second
)

// An Admin is a cluster as its operator sees it.
type Admin struct {
	File         *clusterfile.File
	coordinators *rpc.ClusterClient
}

// OpenAdmin reads an admin's cluster file.
func OpenAdmin(path string) (*Admin, error) {
	file, err := clusterfile.Load(path, pki.Admin)
	if err != nil {
		return nil, err
	}
	return &Admin{file, rpc.NewClusterClient(file, nil)}, nil
}

// AdminService has the methods that Ask takes.
type AdminService = modelconnect.AdminServiceClient

// Ask sends an admin's request until it is answered.
func Ask[Request, Response any](ctx context.Context, a *Admin,
	method func(AdminService, context.Context, *Request) (*Response, error), request *Request,
) (*Response, error) {
	return client.Resend(ctx, adminTimeout, func() (*Response, error) {
		ctx, cancel := context.WithTimeout(ctx, adminTryTimeout)
		defer cancel()
		return method(a.coordinators.Admin, ctx, request)
	})
}

// Members returns the coordinators as the leader knows them.
func (a *Admin) Members(ctx context.Context) (members []*model.Member, err error) {
	status, err := client.Call(ctx, conn{service: a.coordinators}, client.Service.ClusterStatus, &model.ClusterStatusRequest{})
	for _, c := range status.GetCoordinators() {
		members = append(members, c.Member)
	}
	return members, err
}
