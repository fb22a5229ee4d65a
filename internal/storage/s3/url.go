package s3

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const scheme = "s3://"

// IsURL tells a name on S3 from a path.
func IsURL(name string) bool { return strings.HasPrefix(name, scheme) }

// Check refuses a URL that can name no object or prefix.
func Check(url string) error {
	bucket, key := split(url)
	if strings.ContainsAny(bucket, ":@") { // Not quoted, since it may hold a secret.
		return fmt.Errorf("a URL has the form %sBUCKET/KEY; the server and the credentials go in AWS_* variables", scheme)
	}
	if err := cmp.Or(s3utils.CheckValidBucketName(bucket), s3utils.CheckValidObjectNamePrefix(key)); err != nil {
		return fmt.Errorf("%s: %w", url, err)
	}
	return nil
}

const maxKeyBytes = 1024

// CheckKey refuses a URL to which not every server can take an upload and give it back under the same key.
func CheckKey(url string) error {
	_, key := split(url)
	// Replies name keys in XML, which cannot hold these.
	notInXML := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' || r == 0xFFFE || r == 0xFFFF }
	switch {
	case len(key) > maxKeyBytes:
		return fmt.Errorf("its key would have %d bytes, and S3 takes %d", len(key), maxKeyBytes)
	case !utf8.ValidString(key):
		return errors.New("a key on S3 must be UTF-8")
	case strings.ContainsFunc(key, notInXML):
		return errors.New("a key on S3 can hold no control character but a tab or a newline")
	case strings.Contains(key, `\`):
		return errors.New("some S3 servers take a backslash for a slash")
	}
	return nil
}

// split takes the key as it stands: nothing in it is an escape, and no slash or dot is dropped.
func split(url string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(url, scheme), "/")
	return bucket, key
}

func join(bucket, key string) string { return scheme + bucket + "/" + key }

// asTyped names a prefix in a message, without the slash that was added to list it as a directory. It may be none.
func asTyped(prefix string) string { return strings.TrimSuffix(prefix, "/") }
