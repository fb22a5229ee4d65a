// Package lazy puts off work that most runs of sheaf do not need, so that every command starts quickly.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a pattern on its first use.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
