package model

// Amounts is Resources without labels, as a value, so that counting allocates nothing.
type Amounts struct{ Memory, Cores, GPUs int64 }

// Amounts leaves out the labels.
func (r *Resources) Amounts() Amounts {
	return Amounts{r.GetMemory(), int64(r.GetCores()), int64(r.GetGpus())}
}

// Record returns the amounts as a claim stores them, which is nil for none.
func (a Amounts) Record() *Resources {
	if a.IsZero() {
		return nil
	}
	return a.withLabels(nil)
}

func (a Amounts) withLabels(labels []string) *Resources {
	return &Resources{Memory: a.Memory, Cores: int32(a.Cores), Gpus: int32(a.GPUs), Labels: labels}
}

// IsZero reports whether there is nothing.
func (a Amounts) IsZero() bool { return a == Amounts{} }

// Plus returns the sums.
func (a Amounts) Plus(b Amounts) Amounts {
	return Amounts{a.Memory + b.Memory, a.Cores + b.Cores, a.GPUs + b.GPUs}
}

// Minus returns the differences, which may be negative.
func (a Amounts) Minus(b Amounts) Amounts {
	return Amounts{a.Memory - b.Memory, a.Cores - b.Cores, a.GPUs - b.GPUs}
}

// Beyond returns the part of a that does not fit in room. An amount that a does not use fits even if room is overdrawn.
func (a Amounts) Beyond(room Amounts) Amounts {
	excess := func(need, free int64) int64 { return max(need-max(free, 0), 0) }
	return Amounts{excess(a.Memory, room.Memory), excess(a.Cores, room.Cores), excess(a.GPUs, room.GPUs)}
}

// FitsIn reports whether nothing is Beyond room.
func (a Amounts) FitsIn(room Amounts) bool { return a.Beyond(room).IsZero() }
