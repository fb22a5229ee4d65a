package types

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/row"
)

var (
	errNotDate      = errors.New("only ISO 8601 is read, as in 2024-01-31")
	errNotTime      = errors.New("only ISO 8601 is read, with no zone, as in 23:59:59.5")
	errNotTimestamp = errors.New("only ISO 8601 is read, as in 2024-01-31T23:59:59.5+01:00")
	errNoSuchDay    = errors.New("there is no such day")
	errNoSuchTime   = errors.New("there is no such time of day")
	errTooPrecise   = errors.New("it is finer than a nanosecond")
)

// toDate takes a timestamp only if that drops nothing.
func toDate(v row.Value) (row.Value, error) {
	stamp, err := timestampOf(v, errNotDate)
	if err != nil {
		return v, err
	}
	seconds, fraction, isUTC := stamp.Timestamp()
	if isUTC || fraction != 0 || seconds%row.SecondsInADay != 0 {
		return v, errors.New("it has a time of day or a zone, which timestamp would keep")
	}
	return row.DateValue(seconds / row.SecondsInADay), nil
}

func toTime(v row.Value) (row.Value, error) {
	if v.Kind() == row.Time {
		return v, nil
	}
	if v.Kind() != row.Text {
		return v, wrongKind(v)
	}
	s := timeScanner{rest: bytes.TrimSpace(v.Bytes())}
	seconds, fraction := s.timeOfDay()
	if s.malformed || len(s.rest) > 0 {
		return v, errNotTime
	}
	return row.TimeValue(int64(seconds)*1e9 + int64(fraction)), s.err
}

func (conv *conversion) toTimestamp(v row.Value) (row.Value, error) {
	stamp, err := timestampOf(v, errNotTimestamp)
	if err != nil {
		return v, err
	}
	if conv.firstTimestamp.IsNull() {
		conv.firstTimestamp = stamp
	}
	switch {
	case hasZone(stamp) == hasZone(conv.firstTimestamp):
		return stamp, nil
	case hasZone(stamp):
		return v, fmt.Errorf("it has a zone, and the earlier %s has none; text would keep both", conv.firstTimestamp)
	}
	return v, fmt.Errorf("it has no zone, and the earlier %s has one; text would keep both", conv.firstTimestamp)
}

func hasZone(timestamp row.Value) bool {
	_, _, isUTC := timestamp.Timestamp()
	return isUTC
}

// timestampOf takes a date as its midnight, and a time with a zone as that instant in UTC.
func timestampOf(v row.Value, errMalformed error) (row.Value, error) {
	switch {
	case v.Kind() == row.Timestamp:
		return v, nil
	case v.Kind() == row.Date:
		return row.TimestampValue(v.Int64()*row.SecondsInADay, 0, false), nil
	case v.Kind() != row.Text:
		return v, wrongKind(v)
	}
	s := timeScanner{rest: bytes.TrimSpace(v.Bytes())}
	midnight := s.date()
	var seconds, fraction, offset int
	var zoned bool
	if s.skip('T') || s.skip(' ') || s.skip('t') {
		seconds, fraction = s.timeOfDay()
		offset, zoned = s.zone()
	}
	if s.malformed || len(s.rest) > 0 {
		return v, errMalformed
	}
	return row.TimestampValue(midnight+int64(seconds-offset), fraction, zoned), s.err
}

// A timeScanner reads the parts of ISO 8601. It goes on after a fault, so that its caller checks only once.
type timeScanner struct {
	rest      []byte
	malformed bool
	// err says that a part is well formed, but out of range.
	err error
}

func (s *timeScanner) skip(b byte) bool {
	if len(s.rest) == 0 || s.rest[0] != b {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *timeScanner) expect(b byte) {
	if !s.skip(b) {
		s.malformed = true
	}
}

func (s *timeScanner) atDigit() bool { return len(s.rest) > 0 && s.rest[0]-'0' <= 9 }

func (s *timeScanner) number(digits int) int {
	n := 0
	for range digits {
		if !s.atDigit() {
			s.malformed = true
			break
		}
		n = n*10 + int(s.rest[0]-'0')
		s.rest = s.rest[1:]
	}
	return n
}

// date reads YYYY-MM-DD, and returns its midnight in seconds from 1970.
func (s *timeScanner) date() int64 {
	year := s.number(4)
	s.expect('-')
	month := time.Month(s.number(2))
	s.expect('-')
	midnight := time.Date(year, month, s.number(2), 0, 0, 0, 0, time.UTC)
	if midnight.Month() != month { // time.Date carries what is out of range over to another month.
		s.err = errNoSuchDay
	}
	return midnight.Unix()
}

// timeOfDay reads HH:MM, with optional seconds and their fraction, which it returns in nanoseconds.
func (s *timeScanner) timeOfDay() (seconds, fraction int) {
	hour := s.number(2)
	s.expect(':')
	minute, second := s.number(2), 0
	if s.skip(':') {
		second = s.number(2)
		if s.skip('.') || s.skip(',') {
			fraction = s.fraction()
		}
	}
	if hour > 23 || minute > 59 || second > 59 {
		s.err = errNoSuchTime
	}
	return hour*3600 + minute*60 + second, fraction
}

func (s *timeScanner) fraction() int {
	fraction := s.number(1) * 1e8
	for worth := int(1e7); s.atDigit(); worth /= 10 {
		digit := s.number(1)
		if worth == 0 && digit != 0 {
			s.err = errTooPrecise
		}
		fraction += digit * worth
	}
	return fraction
}

// zone reads Z, +HH, +HHMM or +HH:MM if one is there, and returns its seconds east of UTC.
func (s *timeScanner) zone() (offset int, found bool) {
	s.skip(' ')
	sign := 1
	switch {
	case s.skip('Z') || s.skip('z'):
		return 0, true
	case s.skip('-'):
		sign = -1
	case !s.skip('+'):
		return 0, false
	}
	hours, minutes := s.number(2), 0
	if s.skip(':') || s.atDigit() {
		minutes = s.number(2)
	}
	if hours > 23 || minutes > 59 {
		s.malformed = true
	}
	return sign * (hours*3600 + minutes*60), true
}
