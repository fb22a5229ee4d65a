package rpc

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"syscall"

	"connectrpc.com/connect"
)

// A fault is why one address did not serve a call.
type fault struct {
	kind faultKind
	// description goes on from the address, as in "host1:7070 refuses the connection".
	description string
}

type faultKind int

const (
	unreachable faultKind = iota // The connection failed at once.
	timedOut                     // Nothing answered in time.
	unready                      // A coordinator answered Unavailable.
	untrusted                    // This client refused the server's certificate.
	refusesUs                    // The server refused this client's certificate.
)

// diagnose explains the error of a dial or a call.
func diagnose(err error) fault { return diagnoseAt("a coordinator's port for calls", err) }

func diagnoseAt(port string, err error) fault {
	if answer, ok := errors.AsType[*connect.Error](err); ok && connect.IsWireError(answer) {
		if reason, ok := strings.CutPrefix(answer.Message(), noLeader); ok {
			return fault{unready, "is up but has no leader" + reason}
		}
		return fault{unready, "is up but says: " + answer.Message()}
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fault{untrusted, "has a certificate that is out of date by this machine's clock (" + invalid.Detail + ")"}
	}
	if is[*tls.CertificateVerificationError](err) || is[tls.RecordHeaderError](err) {
		return fault{untrusted, "belongs to another cluster, or is not " + port}
	}
	// crypto/tls does not export the type of an alert that it has received.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" &&
		strings.Contains(alert.Err.Error(), "certificate") {
		return fault{refusesUs, "refuses our certificate (" + strings.TrimPrefix(alert.Err.Error(), "tls: ") + ")"}
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && !lookup.Timeout() {
		return fault{unreachable, "cannot be looked up (" + lookup.Err + ")"}
	}
	timeout, ok := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return fault{unreachable, "refused the connection"}
	case ok && timeout.Timeout() || strings.HasSuffix(err.Error(), "client connection lost"): // as HTTP/2 calls a lost ping
		return fault{timedOut, "gave no answer"}
	case errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.ENETUNREACH):
		return fault{unreachable, "cannot be reached (no route)"}
	}
	return fault{unreachable, "broke off the connection (" + Message(err) + ")"}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// Message is an error's text without Connect's code, which means nothing to users.
func Message(err error) string {
	if answer, ok := errors.AsType[*connect.Error](err); ok {
		return answer.Message()
	}
	return err.Error()
}
