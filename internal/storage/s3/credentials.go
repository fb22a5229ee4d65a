package s3

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// renewAhead is how long before their end credentials are renewed.
	renewAhead = 5 * time.Minute
	// renewEvery is the pause between renewals that fail or bring no later end.
	renewEvery = time.Minute
	// renewTimeout bounds one renewal.
	renewTimeout = time.Minute
)

// A credentialCache renews credentials early, and uses the old ones to their end if that fails.
type credentialCache struct {
	provider aws.CredentialsProvider

	mu      sync.Mutex
	current aws.Credentials
	renewAt time.Time
}

func (c *credentialCache) get() (aws.Credentials, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.valid() && time.Now().Before(c.renewAt) {
		return c.current, nil
	}
	err := c.renew()
	if err != nil && !c.valid() {
		return aws.Credentials{}, settingsError{err}
	}
	c.renewAt = time.Now().Add(renewEvery)
	if early := c.current.Expires.Add(-renewAhead); err == nil && early.After(c.renewAt) {
		c.renewAt = early
	}
	return c.current, nil
}

func (c *credentialCache) valid() bool { return c.current.HasKeys() && !c.current.Expired() }

func (c *credentialCache) renew() error {
	ctx, cancel := context.WithTimeout(context.Background(), renewTimeout)
	defer cancel()
	fresh, err := c.provider.Retrieve(ctx)
	_, badSyntax := errors.AsType[*json.SyntaxError](err)
	_, badType := errors.AsType[*json.UnmarshalTypeError](err)
	_, badTime := errors.AsType[*time.ParseError](err)
	switch {
	case badSyntax || badType || badTime: // The SDK's message quotes all that a credential_process printed.
		return errors.New("there are no credentials for S3: their source, such as a credential_process, gave malformed JSON")
	case err != nil:
		return fmt.Errorf("there are no credentials for S3 (set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, "+
			"or read a public bucket with --no-sign-request): %w", err)
	case c.valid() && fresh.Source != c.current.Source: // As when a file is being rewritten.
		return errors.New("the source of the credentials has changed")
	}
	c.current = fresh
	return nil
}

// invalidate follows a refusal. It has the next request look for newer credentials.
// It returns where the present ones are from.
func (c *credentialCache) invalidate() (source string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renewAt = time.Time{}
	if c.current.Source == config.CredentialsSourceName {
		return "AWS_ACCESS_KEY_ID"
	}
	return c.current.Source
}

// Retrieve and the next two methods make a credentials.Provider.
func (c *credentialCache) Retrieve() (credentials.Value, error) {
	current, err := c.get()
	return credentials.Value{
		AccessKeyID: current.AccessKeyID, SecretAccessKey: current.SecretAccessKey, SessionToken: current.SessionToken,
		SignerType: credentials.SignatureV4,
	}, err
}

func (c *credentialCache) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return c.Retrieve()
}

// IsExpired keeps minio-go from caching them too.
func (c *credentialCache) IsExpired() bool { return true }

type unsignedKey struct{}

// Unsigned has requests go without credentials, for a public bucket.
func Unsigned(ctx context.Context) context.Context {
	return context.WithValue(ctx, unsignedKey{}, true)
}

// isUnsigned reports whether the context is from Unsigned.
func isUnsigned(ctx context.Context) bool { return ctx.Value(unsignedKey{}) != nil }
