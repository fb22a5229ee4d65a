package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
	"github.com/minio/minio-go/v7"
)

// Settings say where the server is, how to reach it, and under whose identity.
type Settings struct {
	// Endpoint has the form https://HOST[:PORT] or http://HOST[:PORT].
	Endpoint string
	// Region is tried first for each bucket.
	Region string
	// Credentials is called whenever they are due to be renewed.
	Credentials aws.CredentialsProvider
	Transport   http.RoundTripper
	// Concurrency is how many calls Each and Map make at once.
	Concurrency int
	// Sleep waits until so much time has passed for the server, or ctx has ended.
	Sleep func(ctx context.Context, d time.Duration) error
}

// concurrency overlaps the round trips of many small requests.
const concurrency = 32

// loadSettings follows the AWS_* variables and the files that they name. It makes no request.
func loadSettings(ctx context.Context) (Settings, error) {
	// The SDK would pass over half a pair, and go on under some other identity.
	if (os.Getenv("AWS_ACCESS_KEY_ID") == "") != (os.Getenv("AWS_SECRET_ACCESS_KEY") == "") {
		return Settings{}, errors.New("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
	}
	cfg, err := loadConfig(ctx)
	if err != nil {
		return Settings{}, err
	}
	transport, err := minio.DefaultTransport(true)
	if err != nil {
		return Settings{}, err
	}
	transport.MaxIdleConnsPerHost = 2 * concurrency
	if client, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		transport.TLSClientConfig.RootCAs = client.GetTransport().TLSClientConfig.RootCAs
	}
	return Settings{
		Endpoint:    cmp.Or(configuredEndpoint(ctx, cfg), "https://s3.amazonaws.com"),
		Region:      cfg.Region,
		Credentials: aws.CredentialsProviderFunc(loadCredentials),
		Transport:   transport,
		Concurrency: concurrency,
		Sleep:       sleep,
	}, nil
}

func loadConfig(ctx context.Context) (aws.Config, error) {
	unsetCLIDefaults()
	file, closeFile, err := configFile()
	if err != nil {
		return aws.Config{}, fmt.Errorf("the AWS settings: %w", err)
	}
	defer closeFile()
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithSharedConfigFiles([]string{file}),
		config.WithDefaultRegion("us-east-1"),
		config.WithLogger(logging.Nop{}),
		// With a window, credentials would be reported to end before they do.
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 0 }),
	)
	if err != nil {
		return cfg, fmt.Errorf("the AWS settings: %w", err)
	}
	return cfg, nil
}

// loadCredentials reads the settings anew, since other programs put fresh keys in the shared files.
func loadCredentials(ctx context.Context) (aws.Credentials, error) {
	cfg, err := loadConfig(ctx)
	if err != nil {
		return aws.Credentials{}, err
	}
	return cfg.Credentials.Retrieve(ctx)
}

// configuredEndpoint prefers variables to the profile, and in each a setting for S3 to one for all services.
func configuredEndpoint(ctx context.Context, cfg aws.Config) string {
	if ignore, _, _ := config.GetIgnoreConfiguredEndpoints(ctx, cfg.ConfigSources); ignore {
		return ""
	}
	var endpoint string
	for _, source := range cfg.ConfigSources {
		switch source := source.(type) {
		case config.EnvConfig:
			own, _, _ := source.GetServiceBaseEndpoint(ctx, "S3")
			endpoint = cmp.Or(endpoint, own, source.BaseEndpoint)
		case config.SharedConfig:
			own, _, _ := source.GetServiceBaseEndpoint(ctx, "S3")
			endpoint = cmp.Or(endpoint, own, source.BaseEndpoint)
		}
	}
	return endpoint
}

// parseEndpoint does not quote a bad one, which may hold a password.
func parseEndpoint(text string) (*url.URL, error) {
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || endpoint.User != nil ||
		endpoint.Path != "" && endpoint.Path != "/" {
		return nil, errors.New("the S3 endpoint (AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or the profile's endpoint_url) " +
			"must have the form https://HOST[:PORT] or http://HOST[:PORT]")
	}
	endpoint.Path = ""
	return endpoint, nil
}

// The SDK fails on some settings that only spell out a default, and has no option to pass over them. They are hidden
// from it here.

func unsetCLIDefaults() {
	if os.Getenv("AWS_RETRY_MODE") == "legacy" {
		_ = os.Unsetenv("AWS_RETRY_MODE")
	}
	// A profile that is named must exist, and the default one need not.
	if os.Getenv("AWS_PROFILE") == "default" {
		_ = os.Unsetenv("AWS_DEFAULT_PROFILE")
		_ = os.Unsetenv("AWS_PROFILE")
	}
}

// configFile returns a path from which the shared config file can be read once, less any "retry_mode = legacy".
func configFile() (path string, done func(), err error) {
	path = cmp.Or(os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename())
	text, _ := os.ReadFile(path) // The SDK judges a file that cannot be read.
	legacy := regexp.MustCompile(`(?m)^[ \t]*retry_mode[ \t]*=[ \t]*legacy\b.*$`)
	if !legacy.Match(text) {
		return path, func() {}, nil
	}
	// A pipe, since the file may hold keys.
	r, w, err := os.Pipe()
	if err != nil {
		return "", nil, err
	}
	go func() {
		defer w.Close()
		_, _ = w.Write(legacy.ReplaceAll(text, nil)) // It fails only if the reader has gone.
	}()
	return fmt.Sprint("/dev/fd/", r.Fd()), func() { r.Close() }, nil
}
