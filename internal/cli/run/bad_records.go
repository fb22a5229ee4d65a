package run

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// badRecordLimit is the value of --max-bad-records: a count, or a share of the input's records.
type badRecordLimit struct{ count, perBillion int64 }

var percentage = regexp.MustCompile(`^([0-9]{1,3}(\.[0-9]{1,7})?|\.[0-9]{1,7})%$`)

func (l *badRecordLimit) Type() string { return "string" }

func (l *badRecordLimit) String() string {
	policy := &model.Policy{}
	l.addTo(policy)
	if !policy.SetsAside() {
		return ""
	}
	return policy.BadRecordLimit()
}

func (l *badRecordLimit) Set(text string) error {
	if count, err := strconv.ParseInt(text, 10, 64); err == nil && count >= 0 {
		*l = badRecordLimit{count: count}
		return nil
	}
	if match := percentage.FindStringSubmatch(text); match != nil {
		share, _ := new(big.Rat).SetString(match[1]) // The pattern allows only numbers.
		*l = badRecordLimit{perBillion: share.Mul(share, big.NewRat(1e7, 1)).Num().Int64()}
		if l.perBillion <= 1e9 {
			return nil
		}
	}
	return errors.New("want a number of records, such as 100, or a percentage up to 100%, such as 0.5%")
}

func (l *badRecordLimit) addTo(policy *model.Policy) {
	policy.MaxBadRecords, policy.MaxBadPerBillion = l.count, l.perBillion
}
