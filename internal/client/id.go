package client

import (
	"math/rand/v2"
	"strings"
	"time"
)

// idDigits are in ascending order, and leave out the letters that are easily misread.
const idDigits = "0123456789abcdefghjkmnpqrstvwxyz"

// newID returns the time in milliseconds and 30 random bits, such as "1mfq3k2ta-7xw0cd".
func newID(now time.Time) string {
	return digits(uint64(now.UnixMilli()), 9) + "-" + digits(rand.Uint64(), 6)
}

func digits(n uint64, width int) string {
	text := make([]byte, width)
	for i := width - 1; i >= 0; i-- {
		text[i] = idDigits[n%32]
		n /= 32
	}
	return string(text)
}

// ValidID reports whether id has the form of a job's id, which makes it safe as a file name and in a key.
func ValidID(id string) bool {
	millis, random, _ := strings.Cut(id, "-")
	return len(millis) == 9 && len(random) == 6 && strings.Trim(millis+random, idDigits) == ""
}
