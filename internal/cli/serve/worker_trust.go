package serve

import (
	"context"
	"sync/atomic"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// trusting carries what Sync says of certificates: when the worker's expires, and which are revoked.
type trusting struct {
	client.Service
	credentials *pki.Credentials
	fetcher     *exchange.Fetcher
	// heard is the digest of the last list that came.
	heard atomic.Uint64
}

func (t *trusting) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	request.Worker.CertificateExpires, request.Revocations = t.credentials.Expires.Unix(), t.heard.Load()
	response, err := t.Service.Sync(ctx, request)
	if list := response.GetRevocations(); list != nil {
		t.credentials.Revoked.Merge(list.Before)
		t.heard.Store(pki.Digest(list.Before))
		t.fetcher.Close() // Its idle connections may lead to a revoked worker.
	}
	return response, err
}
