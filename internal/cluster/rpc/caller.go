package rpc

import (
	"net/http"
	"strconv"
	"strings"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
)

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
