package fields

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var numberSyntax = regexp.MustCompile(`^[-+]?(\d*)\.?(\d*)(?:[eE]([-+]?\d+))?$`)

// value is the exact value that text stands for, or nil if it is no number or past the limit.
func value(text string) *big.Rat {
	match := numberSyntax.FindStringSubmatch(text)
	if match == nil || match[1]+match[2] == "" {
		return nil
	}
	exponent, _ := strconv.ParseInt(match[3], 10, 32) // which saturates
	decimals := int64(len(match[2])) - exponent
	digits := int64(len(strings.TrimLeft(match[1]+match[2], "0")))
	if decimals > MaxDigits || digits-decimals > MaxDigits {
		return nil
	}
	exact, _ := new(big.Rat).SetString(text)
	return exact
}

func checkNumbers(t *testing.T, a, b string) {
	t.Helper()
	x, err := ParseNumber([]byte(a))
	if (err == nil) != (value(a) != nil) {
		t.Fatalf("%q: got %v, but its value is %v", a, err, value(a))
	}
	y, otherErr := ParseNumber([]byte(b))
	if err != nil || otherErr != nil {
		return
	}
	want := value(a).Cmp(value(b))
	key := x.AppendKey(nil)
	if direct, encoded := x.Compare(y), bytes.Compare(key, y.AppendKey(nil)); direct != want || encoded != want {
		t.Fatalf("%s and %s compare as %d, and their keys as %d; want %d", a, b, direct, encoded, want)
	}
	if size := numberKeySize(y.AppendKey(key)); size != len(key) {
		t.Fatalf("the key of %s has %d bytes, but measures %d", a, len(key), size)
	}
	printed := string(x.Append(nil))
	if value(printed).Cmp(value(a)) != 0 {
		t.Fatalf("%s is printed as %s", a, printed)
	}
	if want == 0 && !x.MorePrecise(y) && !y.MorePrecise(x) && printed != string(y.Append(nil)) {
		t.Fatalf("%s and %s tie, but are printed differently", a, b)
	}
}

var edgeNumbers = []string{
	"0", "-0", "+0", "-0.0", "0e5", "1e-1000", "-1e-1000", "5e-324", "1", "1.0", "01", "1.", ".5", "-2", "9", "10", "1e3", "1E+3",
	"9007199254740992", "9007199254740993", "9007199254740993.0", "-9007199254740993", "1e21", "1.7e308", "9.9e999", "-1e999",
	"999999999999999999", "9223372036854775807", "9223372036854775808", "18446744073709551617", "922337203685477580.8",
	"-9223372036854775807", "-9223372036854775808", "-9223372036854775809", "0000000000000000000000007", "10000000000000000000.",
	"89014103211118510720", "89014103211118510721", "1798596426.368103001", "1798596426.368103002",
	"1e59", "1e60", "1e-61", "1e-62", "1e-6", "9.9e-7",
	"", "-", "+", ".", "e", "e1", ".e1", "1e", "1e+", "1e1.5", "1.2.3", "--1", "1,5", "N/A", " 1", "1\r", "NaN", "Inf", "0x10", "1_000", "١",
	"1e1000", "1e-1001", "1e18446744073709551617", "0e-99999999999999999999",
}

func TestEdgeNumbers(t *testing.T) {
	for _, a := range edgeNumbers {
		for _, b := range edgeNumbers {
			checkNumbers(t, a, b)
		}
	}
}

// randomDigits favours 0 and 9, which make carries and ties.
func randomDigits(r *rand.Rand, most int) string {
	digits := make([]byte, r.IntN(most+1))
	for i := range digits {
		digits[i] = "0009990123456789"[r.IntN(16)]
	}
	return string(digits)
}

func randomNumber(r *rand.Rand, mostDigits int, exponents bool) string {
	text := []string{"", "-"}[r.IntN(2)] + strconv.Itoa(r.IntN(10)) + randomDigits(r, mostDigits)
	if r.IntN(2) == 0 {
		text += "." + randomDigits(r, mostDigits)
	}
	if exponents && r.IntN(3) == 0 {
		text += fmt.Sprintf("e%d", r.IntN(161)-80)
	}
	return text
}

func TestNumbersThatDifferInOneDigitKeepTheirOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		a := randomNumber(r, 1<<r.IntN(7), true)
		b := []byte(a)
		b[r.IntN(len(b))] = byte('0' + r.IntN(10))
		checkNumbers(t, a, string(b))
		checkNumbers(t, a, randomNumber(r, 3, true))
	}
}

func TestKeysAroundPowersOfTwoAndTen(t *testing.T) {
	for _, base := range []int64{2, 10} {
		power := big.NewInt(1)
		for range 70 {
			below := new(big.Int).Sub(power, big.NewInt(1)).String()
			checkNumbers(t, below, power.String())
			// The zeros make the same values too long for an int64.
			checkNumbers(t, below, below+".00000000000000000000")
			checkNumbers(t, power.String(), power.String()+".00000000000000000000")
			power.Mul(power, big.NewInt(base))
		}
	}
}

func FuzzNumbers(f *testing.F) {
	for i, a := range edgeNumbers[1:] {
		f.Add(a, edgeNumbers[i])
	}
	f.Fuzz(checkNumbers)
}

func TestTheLimitOnDigitsIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"1e999999999":                    "more than 1000 digits before the point",
		strings.Repeat("7", 1e6):         "more than 1000 digits before the point",
		"0." + strings.Repeat("7", 1001): "more than 1000 digits after the point",
	} {
		_, err := ParseNumber([]byte(text))
		if err == nil || !strings.HasSuffix(err.Error(), want) || len(err.Error()) > 300 {
			t.Errorf("%.20s: got %.400v", text, err)
		}
	}
}
