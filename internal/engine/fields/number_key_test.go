package fields

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAKeyFromTextIsThatOfItsNumber(t *testing.T) {
	long := strings.Repeat("7", MaxDigits)
	texts := []string{long, long + "7", "." + long, "." + long + "7", long[:70] + "." + long[:70], "0." + strings.Repeat("0", 70) + "1"}
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		const alphabet = "000000123456789..-+e"
		text := make([]byte, r.IntN(24))
		for i := range text {
			text[i] = alphabet[r.IntN(len(alphabet))]
		}
		texts = append(texts, string(text))
	}
	for _, text := range texts {
		n, wantErr := ParseNumber([]byte(text))
		want := n.AppendKey([]byte{1})
		got, err := appendKeyOfText([]byte{1}, []byte(text))
		if (err == nil) != (wantErr == nil) || !bytes.Equal(got, want) {
			t.Fatalf("%q: got %x and %v, want %x and %v", text, got, err, want, wantErr)
		}
	}
}
