package worker

import (
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
)

// amounts are the needs that a child holds from its start until it is gone, even while it is idle. Cores are not among
// them, since an idle child uses none.
type amounts struct {
	memory int64
	gpus   int
}

func amountsOf(needs *model.Resources) amounts {
	return amounts{needs.GetMemory(), int(needs.GetGpus())}
}

// A capacity is what a worker has for its children.
type capacity struct {
	slots  int
	memory int64
	// gpus has their names, as machine.GPUVariable takes them.
	gpus []string
}

// fits reports whether there is room for one more child.
func (c *capacity) fits(needs amounts) bool {
	return c.slots > 0 && needs.memory <= c.memory && needs.gpus <= len(c.gpus)
}

// gainsFrom reports whether the end of a child that holds so much would free something that needs is short of.
// A slot comes last, since the end of any child frees one.
func (c *capacity) gainsFrom(held, needs amounts) bool {
	switch {
	case needs.gpus > len(c.gpus):
		return held.gpus > 0
	case needs.memory > c.memory:
		return held.memory > 0
	}
	return true
}

// take sets aside what a child needs, which must fit, and returns its GPUs.
func (c *capacity) take(needs amounts) (gpus []string) {
	c.slots--
	c.memory -= needs.memory
	gpus = slices.Clone(c.gpus[:needs.gpus])
	c.gpus = c.gpus[needs.gpus:]
	return gpus
}

func (c *capacity) giveBack(p *process) {
	c.slots++
	c.memory += p.program.needs.memory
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
