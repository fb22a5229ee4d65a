package compression

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestRandomTextAfterAPrintableMagicIsText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, magic := range []string{"x^", "x\x01", "x\xda", "ORC", "LZIP\x01", "]"} {
		for range 500 {
			text := bytes.NewBufferString(magic)
			for range random.IntN(40) {
				text.WriteByte(byte(' ' + random.IntN(95)))
			}
			if f := Detect("in", text.Bytes(), model.Reading_FORMATS_UNSPECIFIED); f != nil {
				t.Fatalf("%q is taken for %s", text, f.Name)
			}
		}
	}
}
