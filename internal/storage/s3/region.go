package s3

import (
	"context"
	"fmt"
	"net/http"
	"regexp"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// A route is how requests reach a bucket. minio-go needs a client for each.
type route struct {
	region   string
	unsigned bool
}

// regionName keeps a server's answer from putting anything odd in a signature.
var regionName = regexp.MustCompile(`^[\w-]+$`)

func (c *Client) regionOf(bucket string) string {
	if region, ok := c.regions.Load(bucket); ok {
		return region.(string)
	}
	return c.settings.Region
}

// tryInRegion tries once more if the server says that the bucket lies in another region.
func (c *Client) tryInRegion(ctx context.Context, bucket string, try func(*minio.Core) error) error {
	for redirected := false; ; redirected = true {
		region := c.regionOf(bucket)
		core, err := c.coreFor(ctx, region)
		if err != nil {
			return settingsError{err}
		}
		err = try(core)
		if redirected || !c.learnRegion(bucket, region, err) {
			return err
		}
	}
}

// learnRegion reports whether a request was refused for going to the wrong region, and remembers the right one.
func (c *Client) learnRegion(bucket, tried string, err error) bool {
	reply := minio.ToErrorResponse(err)
	misdirected := reply.StatusCode == http.StatusMovedPermanently || reply.StatusCode == http.StatusTemporaryRedirect ||
		reply.StatusCode == http.StatusBadRequest
	if !misdirected || reply.Region == tried || !regionName.MatchString(reply.Region) {
		return false
	}
	c.regions.Store(bucket, reply.Region)
	return true
}

func (c *Client) coreFor(ctx context.Context, region string) (*minio.Core, error) {
	r := route{region: region, unsigned: isUnsigned(ctx)}
	if core, ok := c.cores.Load(r); ok {
		return core.(*minio.Core), nil
	}
	options := &minio.Options{Secure: c.endpoint.Scheme == "https", Region: region, MaxRetries: 1, Transport: c.transport}
	if r.unsigned {
		options.Creds = credentials.NewStaticV4("", "", "")
	} else {
		options.Creds = credentials.New(c.credentials)
	}
	core, err := minio.NewCore(c.endpoint.Host, options)
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint %s: %w", c.endpoint, err)
	}
	core.SetS3EnableDualstack(false) // As in Amazon's own clients.
	c.cores.Store(r, core)
	return core, nil
}
