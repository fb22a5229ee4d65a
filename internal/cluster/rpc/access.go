package rpc

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
)

// access says who may make each call. A call that is not here is open to nobody. Coordinators may also make every call
// that they serve, since they forward calls to the leader.
var access = map[string][]pki.Role{
	FetchProcedure: {pki.Worker, pki.Client, pki.Admin},

	modelconnect.CoordinatorServiceSyncProcedure:          {pki.Worker},
	modelconnect.CoordinatorServiceReadJobProcedure:       {pki.Worker, pki.Client, pki.Admin},
	modelconnect.CoordinatorServiceSubmitProcedure:        {pki.Client, pki.Admin},
	modelconnect.CoordinatorServiceWatchProcedure:         {pki.Client, pki.Admin},
	modelconnect.CoordinatorServiceListJobsProcedure:      {pki.Client, pki.Admin},
	modelconnect.CoordinatorServiceListOutcomesProcedure:  {pki.Client, pki.Admin},
	modelconnect.CoordinatorServiceCancelProcedure:        {pki.Client, pki.Admin},
	modelconnect.CoordinatorServiceRetryProcedure:         {pki.Client, pki.Admin},
	modelconnect.CoordinatorServiceFinishUploadProcedure:  {pki.Client, pki.Admin},
	modelconnect.CoordinatorServiceClusterStatusProcedure: {pki.Client, pki.Admin},
	modelconnect.CoordinatorServicePingProcedure:          {pki.Client, pki.Admin},

	modelconnect.AdminServiceAddMemberProcedure:    {pki.Admin},
	modelconnect.AdminServiceRemoveMemberProcedure: {pki.Admin},
	modelconnect.AdminServiceRevokeProcedure:       {pki.Admin},
	modelconnect.AdminServiceBackupProcedure:       {pki.Admin},
}

// authorise checks the dates again, since a connection may outlive its certificate.
func authorise(caller pki.Identity, procedure string) error {
	if err := caller.CheckTime(time.Now()); err != nil {
		return connect.NewError(connect.CodeUnauthenticated, err)
	}
	roles, known := access[procedure]
	mayForward := caller.Role == pki.Coordinator && procedure != FetchProcedure
	switch {
	case !known:
		return connect.NewError(connect.CodeUnimplemented,
			fmt.Errorf("this server knows no call %.100q; it may run an older sheaf", procedure))
	case !mayForward && !slices.Contains(roles, caller.Role):
		return connect.NewError(connect.CodePermissionDenied, fmt.Errorf("%s has the role %s, which may not call %s; use %s.yaml",
			caller.Name, caller.Role, path.Base(procedure), roles[0]))
	}
	return nil
}

// callerHeader names the original caller of a forwarded call. The leader checks it again, since the follower may not
// yet know of a revocation.
const callerHeader = "Sheaf-Caller"

func callerOf(r *http.Request) pki.Identity { return pki.Identify(r.TLS.VerifiedChains[0][0]) }

func setForwardedCaller(in, out *http.Request) {
	caller := callerOf(in)
	out.Header.Set(callerHeader, strconv.FormatInt(caller.Issued, 10)+" "+caller.Name)
}

func forwardedCaller(r *http.Request) (caller pki.Identity) {
	issued, name, _ := strings.Cut(r.Header.Get(callerHeader), " ")
	caller.Name = name
	caller.Issued, _ = strconv.ParseInt(issued, 10, 64) // 0 is older than any revocation.
	return caller
}

// admit refuses a call that its caller may not make. If the caller's certificate is revoked before release, it calls
// end.
func admit(r *http.Request, revoked *pki.Revocations, end func()) (release func(), err error) {
	caller := callerOf(r)
	if err := authorise(caller, r.URL.Path); err != nil {
		return nil, err
	}
	err = revoked.Check(caller)
	if err == nil {
		if isForwarded(r) {
			caller = forwardedCaller(r)
		}
		release, err = revoked.OnRevoke(caller, end)
	}
	if err != nil {
		return nil, connect.NewError(connect.CodePermissionDenied, err)
	}
	return release, nil
}

func isForwarded(r *http.Request) bool {
	return r.Header.Get(forwardedHeader) != "" && callerOf(r).Role == pki.Coordinator
}
