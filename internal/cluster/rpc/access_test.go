package rpc

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sheaf-mr/sheaf/internal/cluster/pki"
	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestEveryCallIsInTheTable(t *testing.T) {
	for _, file := range []protoreflect.FileDescriptor{model.File_sheaf_v1_rpc_proto, model.File_sheaf_v1_admin_proto} {
		service := file.Services().Get(0)
		for i := range service.Methods().Len() {
			if procedure := fmt.Sprintf("/%s/%s", service.FullName(), service.Methods().Get(i).Name()); len(access[procedure]) == 0 {
				t.Errorf("nobody may call %s", procedure)
			}
		}
	}
}

func TestWhatIsNotInTheTableIsDenied(t *testing.T) {
	caller := pki.Identity{Role: pki.Coordinator, Expires: time.Now().Add(time.Hour)}
	if authorise(caller, "/sheaf.v1.CoordinatorService/New") == nil {
		t.Error("an unknown call was allowed")
	}
	caller.Role = "new"
	for procedure := range access {
		if authorise(caller, procedure) == nil {
			t.Errorf("an unknown role may call %s", procedure)
		}
	}
}
