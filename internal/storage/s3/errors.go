package s3

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"
)

// Errors that callers act on. An object that is missing, from a bucket that is not, is fs.ErrNotExist.
var (
	ErrChanged  = errors.New("the object has changed")
	ErrNoUpload = errors.New("its upload has been aborted")
	ErrBadKey   = errors.New("the server does not take that key")
	// ErrUnanswered ends a call that has kept failing for too long.
	ErrUnanswered = errors.New("gave up")
	// ErrArchived and ErrSize are about one object, which no other try or machine could read either.
	ErrArchived = errors.New("the object is archived, as in Glacier: restore it, and wait until that is done")
	ErrSize     = errors.New("its size is not as listed")
)

var errNotImplemented = errors.New("the server does not implement that")

// A settingsError comes from this machine's settings or credentials, so no retry helps.
type settingsError struct{ error }

// transientCodes are the transient errors whose HTTP status does not show that they are.
var transientCodes = []string{"RequestTimeout", "IncompleteBody", "BadDigest", "InternalError", "SlowDown", "Throttling",
	"ConditionalRequestConflict", "OperationAborted", "KMS.ThrottlingException"}

var badKeyCodes = []string{"KeyTooLongError", "InvalidURI", "XMinioInvalidObjectName", "XMinioInvalidResourceName"}

// isTransient reports whether another try may do better.
func isTransient(err error) bool {
	if reply, ok := errors.AsType[minio.ErrorResponse](err); ok {
		status := reply.StatusCode
		if status == http.StatusOK { // A completion answers first, and fails later.
			return !slices.Contains([]string{minio.NoSuchUpload, minio.InvalidPart, minio.EntityTooSmall, minio.AccessDenied}, reply.Code)
		}
		return status >= 500 && status != http.StatusNotImplemented || status == http.StatusRequestTimeout ||
			status == http.StatusTooManyRequests || slices.Contains(transientCodes, reply.Code)
	}
	_, unusable := errors.AsType[settingsError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return !unusable && !untrusted && !errors.Is(err, http.ErrSchemeMismatch) && !errors.Is(err, ErrChanged) && !errors.Is(err, ErrSize)
}

// isExpired recognises the refusal of a late presigned request. It has no code of its own on every server.
func isExpired(err error) bool {
	reply := minio.ToErrorResponse(err)
	return reply.Code != "ExpiredToken" && strings.Contains(strings.ToLower(reply.Code+reply.Message), "expired")
}

func unreachable(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// explain puts the library's error in a user's words. It quotes nothing that could echo a request's headers.
func (c *Client) explain(ctx context.Context, err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		if errors.Is(request.Err, io.EOF) { // Or a reader's caller could take it for the end of the object.
			return fmt.Errorf("%s closed the connection", c.endpoint)
		}
		return fmt.Errorf("%s: %w", c.endpoint, request.Err)
	}
	reply, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok {
		return err
	}
	answer := reply.Code
	if !strings.Contains(answer, " ") { // Otherwise it is a status line, and the message is some web page.
		answer += ": " + strings.TrimSuffix(reply.Message, ".")
	}
	status := reply.StatusCode
	switch {
	case reply.Code == minio.NoSuchKey:
		return fs.ErrNotExist
	case reply.Code == minio.NoSuchUpload:
		return ErrNoUpload
	case status == http.StatusPreconditionFailed:
		return ErrChanged
	case reply.Code == minio.NoSuchBucket:
		return fmt.Errorf("the bucket does not exist at %s", c.endpoint)
	case slices.Contains(badKeyCodes, reply.Code):
		return ErrBadKey
	case reply.Code == "InvalidObjectState":
		return ErrArchived
	case status == http.StatusNotImplemented:
		return fmt.Errorf("%w: %s", errNotImplemented, answer)
	case strings.HasPrefix(reply.Code, "KMS") || strings.Contains(reply.Message, "kms:"):
		return fmt.Errorf("its KMS key cannot be used: reading needs kms:Decrypt on an enabled key, and writing kms:GenerateDataKey too (%s)", answer)
	case strings.Contains(reply.Message, "Requester Pays"):
		return errors.New("it is in a requester-pays bucket, and Sheaf never agrees to pay")
	case status == http.StatusForbidden || status == http.StatusUnauthorized || strings.HasSuffix(reply.Code, "Token"):
		return c.explainDenial(ctx, reply, answer)
	}
	return errors.New(answer)
}

func (c *Client) explainDenial(ctx context.Context, reply minio.ErrorResponse, answer string) error {
	if isUnsigned(ctx) {
		return fmt.Errorf("%s (the request had no credentials, because of --no-sign-request)", answer)
	}
	err := fmt.Errorf("%s (the credentials are from %s)", answer, c.credentials.invalidate())
	// Amazon gives no reason to a signed request, and the only way to find out would be billed.
	if strings.TrimSuffix(reply.Message, ".") == "Access Denied" {
		return fmt.Errorf("%w. Either they lack the permission, or it is a requester-pays bucket, for which Sheaf never agrees to pay", err)
	}
	return err
}
