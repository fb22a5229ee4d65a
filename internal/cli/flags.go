package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sheaf-mr/sheaf/internal/system/machine"
)

func defaultSlots() int { return machine.DefaultSlots() }

// byteSize is a flag such as 64MiB. It is zero until it is set.
type byteSize int64

func (b *byteSize) Type() string   { return "size" }
func (b *byteSize) String() string { return strconv.FormatInt(int64(*b), 10) }

func (b *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	// humanize drops commas, which would make "1,5MB" ten times what was meant.
	if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(text, ",") {
		return errors.New("want a size above zero, such as 100B or 64MiB")
	}
	*b = byteSize(n)
	return nil
}

// positive is a flag that counts from 1.
type positive int32

func (p *positive) Type() string   { return "int" }
func (p *positive) String() string { return strconv.Itoa(int(*p)) }

func (p *positive) Set(text string) error {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return fmt.Errorf("want a whole number from 1 to %d", math.MaxInt32)
	}
	*p = positive(n)
	return nil
}

// decimal is a flag for a whole number. pflag's own would read 010 as eight.
type decimal int

func (d *decimal) Type() string   { return "int" }
func (d *decimal) String() string { return strconv.Itoa(int(*d)) }

func (d *decimal) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil {
		return errors.New("want a whole number")
	}
	*d = decimal(n)
	return nil
}

// period is a flag such as 5m.
type period time.Duration

func (p *period) Type() string { return "duration" }

func (p *period) String() string {
	if *p == 0 {
		return "0" // which the help takes for no default
	}
	return time.Duration(*p).String()
}

func (p *period) Set(text string) error {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return errors.New("want a time with a unit, such as 30s or 5m")
	}
	*p = period(d)
	return nil
}

// text is a flag that may be left out but not empty, which is what an unset shell variable would make it.
type text string

func (t *text) Type() string   { return "string" }
func (t *text) String() string { return string(*t) }

func (t *text) Set(value string) error {
	if value == "" {
		return errors.New("it is empty")
	}
	*t = text(value)
	return nil
}

// once is a flag that users repeat in the hope that the values add up, as those of sort's -k do.
type once struct {
	*text
	// instead says what to do.
	instead string
}

func (o once) Set(value string) error {
	if *o.text != "" && string(*o.text) != value {
		return errors.New("it is given twice: " + o.instead)
	}
	return o.text.Set(value)
}

// checkDashes refuses a long flag with one dash, which pflag would take for a short one: -overwrite for -o verwrite.
func checkDashes(cmd *cobra.Command, args []string) error {
	for _, arg := range args {
		if arg == "--" || cmd.DisableFlagParsing {
			break
		}
		written, _, _ := strings.Cut(arg, "=")
		if name, dashed := strings.CutPrefix(written, "-"); dashed && cmd.Flags().Lookup(name) != nil {
			return usageError(cmd, fmt.Errorf("%s needs two dashes: -%[1]s", written))
		}
	}
	return nil
}

// settings reads a repeated K=V flag; the last value of a name counts. Its error quotes nothing, since a value may be a secret.
func settings(flag string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for i, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("the %s --%s is not NAME=VALUE", humanize.Ordinal(i+1), flag)
		}
		values[name] = value
	}
	return values, nil
}
