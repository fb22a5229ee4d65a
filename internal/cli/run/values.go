package run

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/cli/flagtype"
)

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

// once is a flag that refuses a second value. Users repeat some flags in the hope that they add up, as sort's -k does.
type once struct {
	*flagtype.NonEmpty
	// instead tells the user what to do instead.
	instead string
}

func (o once) Set(value string) error {
	if *o.NonEmpty != "" && string(*o.NonEmpty) != value {
		return errors.New("it is given twice: " + o.instead)
	}
	return o.NonEmpty.Set(value)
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
