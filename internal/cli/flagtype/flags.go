// Package flagtype has the types of flag that several commands use. It knows no command.
package flagtype

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Size is a flag such as 64MiB. It is zero until it is set.
type Size int64

func (b *Size) Type() string   { return "size" }
func (b *Size) String() string { return strconv.FormatInt(int64(*b), 10) }

func (b *Size) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	// humanize drops commas, which would make "1,5MB" ten times what was meant.
	if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(text, ",") {
		return errors.New("want a size above zero, such as 100B or 64MiB")
	}
	*b = Size(n)
	return nil
}

// Memory is a Size that refuses a small number with no unit, by which other tools mean megabytes.
type Memory struct{ Size }

func (m *Memory) Set(text string) error {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n > 0 && n < humanize.MiByte {
		return fmt.Errorf("want a size with its unit, such as %sMiB", text)
	}
	return m.Size.Set(text)
}

// Positive is a flag that counts from 1.
type Positive int32

func (p *Positive) Type() string   { return "int" }
func (p *Positive) String() string { return strconv.Itoa(int(*p)) }

func (p *Positive) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return fmt.Errorf("want a whole number from 1 to %d", math.MaxInt32)
	}
	*p = Positive(n)
	return nil
}

// Duration is a flag such as 5m.
type Duration time.Duration

func (p *Duration) Type() string { return "duration" }

func (p *Duration) String() string {
	if *p == 0 {
		return "0" // The help shows no default for "0".
	}
	return time.Duration(*p).String()
}

func (p *Duration) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("want a time with a unit, such as 30s or 5m")
	}
	*p = Duration(d)
	return nil
}

// NonEmpty is a string flag that refuses "", which usually comes from an unset shell variable.
type NonEmpty string

func (t *NonEmpty) Type() string   { return "string" }
func (t *NonEmpty) String() string { return string(*t) }

func (t *NonEmpty) Set(value string) error {
	if value == "" {
		return errors.New("it is empty")
	}
	*t = NonEmpty(value)
	return nil
}
