package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/zap/zapcore"
)

// etcdLog is the zap core through which etcd logs. It also acts on two things that etcd reports in no other way: a slow
// disk, and a fatal error.
type etcdLog struct {
	log    hclog.Logger
	config Config
	// slowSync is told how long a slow sync took.
	slowSync func(time.Duration)
}

// levelOf hides etcd's warnings and notes, since Sheaf either handles those events or reports them in its own words.
func levelOf(level zapcore.Level) hclog.Level {
	switch {
	case level >= zapcore.ErrorLevel:
		return hclog.Error
	case level == zapcore.WarnLevel:
		return hclog.Debug
	}
	return hclog.Trace
}

func (c etcdLog) Enabled(level zapcore.Level) bool {
	return level >= zapcore.WarnLevel || c.log.IsTrace()
}

func (c etcdLog) With(fields []zapcore.Field) zapcore.Core {
	c.log = c.log.With(pairs(fields)...)
	return c
}

func (c etcdLog) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c etcdLog) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	level := levelOf(entry.Level)
	switch entry.Message {
	case "slow fdatasync":
		for _, field := range fields {
			if field.Key == "took" {
				c.slowSync(time.Duration(field.Integer))
			}
		}
	case "failed to update storage version":
		level = hclog.Debug // etcd tries this before a new member's first write is on disk, and again until it works.
	case "rejecting promote learner: learner is not ready":
		level = hclog.Debug // The leader tries each second, until the learner has caught up.
	}
	c.log.Log(level, entry.Message, pairs(fields)...)
	if entry.Level >= zapcore.PanicLevel {
		c.die(entry.Message, fields)
	}
	return nil
}

func (etcdLog) Sync() error { return nil }

// die passes Config.Fatal what etcd has logged just before it would panic or exit.
func (c etcdLog) die(message string, fields []zapcore.Field) {
	err := fmt.Errorf("the store in %s cannot go on: %s", c.config.Dir, message)
	for _, field := range fields {
		if cause, ok := field.Interface.(error); ok {
			err = fmt.Errorf("%w: %w", err, cause)
		}
	}
	if strings.Contains(err.Error(), syscall.ENOSPC.Error()) {
		err = fmt.Errorf("%w. Nothing is lost: free space on that disk, and start it again", err)
	}
	if c.config.Fatal != nil {
		c.config.Fatal(err)
	}
	panic(err)
}

func pairs(fields []zapcore.Field) (args []any) {
	encoder := zapcore.NewMapObjectEncoder()
	for _, field := range fields {
		field.AddTo(encoder)
	}
	for _, name := range slices.Sorted(maps.Keys(encoder.Fields)) {
		args = append(args, name, encoder.Fields[name])
	}
	return args
}
