package model

// Arithmetic on Resources, and their text form. A nil *Resources is nothing, and no method changes its operands.

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
)

// Limits on one Resources. They keep a worker's record small, and sums far from overflowing.
const (
	MaxLabels = 32
	maxCores  = 1 << 16
	maxGPUs   = 256
	minMemory = 1 << 20
	MaxMemory = 1 << 50
)

var labelPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9._:-]{0,62}$`) })

// amountNames maps what people may call an amount to its name.
var amountNames = map[string]string{
	"memory": "memory", "mem": "memory", "ram": "memory",
	"cores": "cores", "core": "cores", "cpu": "cores", "cpus": "cores",
	"gpu": "gpu", "gpus": "gpu",
}

// ParseResources reads a list such as "memory=8GiB,cores=4,gpu=1,ssd". It returns nil for "".
func ParseResources(text string) (*Resources, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	r := &Resources{}
	var given []string
	for item := range strings.SplitSeq(text, ",") {
		name, value, isAmount := strings.Cut(item, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if slices.Contains(given, name) {
			return nil, fmt.Errorf("%.40q is given twice", name)
		}
		given = append(given, name)
		var err error
		if isAmount {
			err = r.setAmount(name, value)
		} else {
			err = r.addLabel(name)
		}
		if err != nil {
			return nil, fmt.Errorf("%.80q: %w", item, err)
		}
	}
	slices.Sort(r.Labels)
	return r, nil
}

func (r *Resources) setAmount(name, value string) (err error) {
	switch name {
	case "memory":
		r.Memory, err = parseMemory(value)
	case "cores":
		r.Cores, err = parseCount(value, 1, maxCores)
	case "gpu":
		r.Gpus, err = parseCount(value, 0, maxGPUs)
	default:
		if meant := amountNames[strings.ToLower(name)]; meant != "" {
			return fmt.Errorf("that amount is called %s", meant)
		}
		return errors.New("the amounts are memory, cores and gpu, and a label has no value")
	}
	return err
}

func parseMemory(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < minMemory || n > MaxMemory {
		return 0, errors.New("want a size from 1MiB to 1PiB with its unit, such as 512MiB or 8GiB")
	}
	return int64(n), nil
}

func parseCount(text string, least, most int64) (int32, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
	}
	return int32(n), nil
}

func (r *Resources) addLabel(label string) error {
	// As a label, a bare "gpu" would make a job wait for ever beside workers that have GPUs.
	switch meant := amountNames[strings.ToLower(label)]; {
	case meant == "memory":
		return errors.New("say how much, as in memory=8GiB")
	case meant != "":
		return fmt.Errorf("say how many, as in %s=1", meant)
	case !labelPattern().MatchString(label):
		return errors.New("want an amount, such as memory=8GiB, or a label: a letter, then up to 62 letters, digits and . _ : -")
	case len(r.Labels) == MaxLabels:
		return fmt.Errorf("there may be at most %d labels", MaxLabels)
	}
	r.Labels = append(r.Labels, label)
	return nil
}

// Check refuses what ParseResources would not have returned.
func (r *Resources) Check() error {
	if len(r.GetLabels()) > MaxLabels {
		return fmt.Errorf("there may be at most %d labels", MaxLabels)
	}
	parsed, err := ParseResources(r.Text())
	if err != nil {
		return err
	}
	if !slices.Equal(parsed.GetLabels(), r.GetLabels()) {
		return fmt.Errorf("the labels %.200q are malformed or out of order", r.Labels)
	}
	return nil
}

// Text returns r in the form that ParseResources reads, without loss. It is "" for nothing.
func (r *Resources) Text() string { return r.list(exactSize) }

// Rounded is Text for people to read, with the memory rounded down to a few digits.
func (r *Resources) Rounded() string { return r.list(RoundedSize) }

func (r *Resources) list(size func(int64) string) string {
	var items []string
	if r.GetMemory() != 0 {
		items = append(items, "memory="+size(r.Memory))
	}
	if r.GetCores() != 0 {
		items = append(items, fmt.Sprint("cores=", r.Cores))
	}
	if r.GetGpus() != 0 {
		items = append(items, fmt.Sprint("gpu=", r.Gpus))
	}
	return strings.Join(append(items, r.GetLabels()...), ",")
}

// IsZero reports whether r has no amount and no label.
func (r *Resources) IsZero() bool {
	return r.GetMemory() == 0 && r.GetCores() == 0 && r.GetGpus() == 0 && len(r.GetLabels()) == 0
}

// Fits reports whether offers has all of r's amounts and labels. It allocates nothing.
func (r *Resources) Fits(offers *Resources) bool {
	if r.GetMemory() > offers.GetMemory() || r.GetCores() > offers.GetCores() || r.GetGpus() > offers.GetGpus() {
		return false
	}
	for _, label := range r.GetLabels() {
		if !slices.Contains(offers.GetLabels(), label) {
			return false
		}
	}
	return true
}

// Unmet returns those of r's amounts, in full, and labels that offers lacks.
func (r *Resources) Unmet(offers *Resources) *Resources {
	unmet := &Resources{}
	if r.GetMemory() > offers.GetMemory() {
		unmet.Memory = r.GetMemory()
	}
	if r.GetCores() > offers.GetCores() {
		unmet.Cores = r.GetCores()
	}
	if r.GetGpus() > offers.GetGpus() {
		unmet.Gpus = r.GetGpus()
	}
	for _, label := range r.GetLabels() {
		if !slices.Contains(offers.GetLabels(), label) {
			unmet.Labels = append(unmet.Labels, label)
		}
	}
	return unmet
}

// Plus returns the sums of the amounts, and the labels of both.
func (r *Resources) Plus(other *Resources) *Resources {
	return r.Amounts().Plus(other.Amounts()).withLabels(r.labelsWith(other))
}

// Minus returns what is left of r without other's amounts. Labels are not used up.
func (r *Resources) Minus(other *Resources) *Resources {
	return r.Amounts().Minus(other.Amounts()).withLabels(r.GetLabels())
}

// Max returns the least that both r and other fit.
func (r *Resources) Max(other *Resources) *Resources {
	return &Resources{
		Memory: max(r.GetMemory(), other.GetMemory()), Cores: max(r.GetCores(), other.GetCores()), Gpus: max(r.GetGpus(), other.GetGpus()),
		Labels: r.labelsWith(other),
	}
}

func (r *Resources) labelsWith(other *Resources) []string {
	labels := slices.Concat(r.GetLabels(), other.GetLabels())
	slices.Sort(labels)
	return slices.Compact(labels)
}

// NeedsOf returns what each task of a stage needs. It is nil for nothing.
func (s *Spec) NeedsOf(stage int32) *Resources { return s.GetPolicy().GetStageNeeds()[stage] }
