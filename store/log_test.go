package store

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/zap"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestEtcdsFatalErrorIsPassedOn(t *testing.T) {
	var told error
	config := Config{Dir: "data", Fatal: func(err error) { told = err }}
	defer func() {
		testkit.Equal(t, recover() != nil, true)
		testkit.Equal(t, fmt.Sprint(told), "the store in data cannot go on: cannot save: no space left on device. "+
			"Nothing is lost: free space on that disk, and start it again")
	}()
	zap.New(etcdLog{log: hclog.NewNullLogger(), config: config}).Fatal("cannot save", zap.Error(syscall.ENOSPC))
}
