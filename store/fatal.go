package store

import (
	"fmt"
	"strings"
	"syscall"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// fatalHooks hands over what etcd logs before it panics or exits, which is its only way to report a disk that fails.
func fatalHooks(config Config) []zap.Option {
	return []zap.Option{zap.WithPanicHook(fatalHook{config}), zap.WithFatalHook(fatalHook{config})}
}

type fatalHook struct{ config Config }

func (h fatalHook) OnWrite(entry *zapcore.CheckedEntry, fields []zapcore.Field) {
	err := fmt.Errorf("the store in %s cannot go on: %s", h.config.Dir, entry.Message)
	for _, field := range fields {
		if cause, ok := field.Interface.(error); ok {
			err = fmt.Errorf("%w: %w", err, cause)
		}
	}
	if strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		err = fmt.Errorf("%w. Nothing is lost: free space on that disk, and start it again", err)
	}
	if h.config.Fatal != nil {
		h.config.Fatal(err)
	}
	panic(err)
}
