package machine

import (
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestOffersOnlyTheGPUsThatTheVariableLists(t *testing.T) {
	for _, c := range []struct {
		list  string
		count int
		want  string
	}{
		{"5,2,7", 2, "5 2"},
		{"GPU-8932f937, MIG-GPU-8932f937/1/0", 2, "GPU-8932f937 MIG-GPU-8932f937/1/0"},
		{"5,2", 3, "lists 2"},
		{"1,1", 2, "lists 1"},
		{"0,-1,1", 2, "lists 1"},
		{"", 1, "lists 0"},
		{"NoDevFiles", 1, "lists 0"},
	} {
		t.Setenv(GPUVariable, c.list)
		names, err := GPUs(c.count)
		got := strings.Join(names, " ")
		if err != nil {
			got = err.Error()[strings.Index(err.Error(), "lists"):]
		}
		if got != c.want {
			t.Errorf("%d of %q: got %q, want %q", c.count, c.list, got, c.want)
		}
	}
}

func TestWhatIsGivenReplacesWhatTheMachineHas(t *testing.T) {
	own := Offers(nil)
	if own.Memory <= 0 || own.Cores <= 0 || own.Gpus != 0 || own.Check() != nil {
		t.Errorf("this machine offers %v", own)
	}
	given := &model.Resources{Memory: 960 << 20, Cores: 8, Labels: []string{"ssd"}}
	if text, slots := Offers(given).Text(), SlotsFor(given); text != given.Text() || slots != 5 {
		t.Errorf("%s, and %d slots", text, slots)
	}
	if share, own := BufferLimit(given, 5, nil), BufferLimit(given, 5, &model.Resources{Memory: 800 << 20}); share != 112<<20 || own != 400<<20 {
		t.Errorf("a slot's buffer has %d MiB, and that of a task with a need %d MiB", share>>20, own>>20)
	}
}
