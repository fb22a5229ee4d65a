package worker

import (
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
)

// heldOf returns the needs that a child holds from its start until it is gone, even while it is idle. Cores are not
// among them, since an idle child uses none.
func heldOf(needs *model.Resources) model.Amounts {
	held := needs.Amounts()
	held.Cores = 0
	return held
}

// A capacity is what a worker has for its children.
type capacity struct {
	slots  int
	memory int64
	// gpus has their names, as machine.GPUVariable takes them.
	gpus []string
}

// fits reports whether there is room for one more child.
func (c *capacity) fits(needs model.Amounts) bool {
	return c.slots > 0 && needs.Memory <= c.memory && needs.GPUs <= int64(len(c.gpus))
}

// gainsFrom reports whether the end of a child that holds so much would free something that needs is short of.
// A slot comes last, since the end of any child frees one.
func (c *capacity) gainsFrom(held, needs model.Amounts) bool {
	switch {
	case needs.GPUs > int64(len(c.gpus)):
		return held.GPUs > 0
	case needs.Memory > c.memory:
		return held.Memory > 0
	}
	return true
}

// take sets aside what a child needs, which must fit, and returns its GPUs.
func (c *capacity) take(needs model.Amounts) (gpus []string) {
	c.slots--
	c.memory -= needs.Memory
	gpus = slices.Clone(c.gpus[:needs.GPUs])
	c.gpus = c.gpus[needs.GPUs:]
	return gpus
}

func (c *capacity) giveBack(p *process) {
	c.slots++
	c.memory += p.program.needs.Memory
	c.gpus = slices.Concat(c.gpus, p.gpus)
}

// gpuEnv shows a child its GPUs and no others. A worker that offers none leaves the variable as it is, since then
// nobody can have been promised one.
func (c *childPool) gpuEnv(gpus []string) []string {
	if len(c.all.gpus) == 0 {
		return nil
	}
	return []string{machine.GPUVariable + "=" + strings.Join(gpus, ",")}
}
