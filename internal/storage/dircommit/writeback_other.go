//go:build !linux

package dircommit

import "os"

// writeBack does nothing: only Linux can start a file's writes without waiting for them.
func writeBack(*os.File) (stop func()) { return func() {} }

func startWriteBack(*os.File) {}
