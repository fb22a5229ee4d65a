// Package version says which build of Sheaf this is.
package version

import "runtime/debug"

// String is the module's version, which the Go toolchain takes from the tag or the commit.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
