package s3

import (
	"cmp"
	"fmt"
	"os"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/config"
)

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
