package fields

import (
	"bytes"
	"strings"
	"testing"
)

func TestTextIsEscapedAtEveryLengthAndPlace(t *testing.T) {
	escaper := strings.NewReplacer("\x00", "\x01\x01", "\x01", "\x01\x02")
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	for length := 1; length <= len(letters); length++ {
		for place := range length {
			for _, b := range []byte{0, 1, 2, 0x80, 0x81, 0xff} {
				text := []byte(letters[:length])
				text[place] = b
				want := "key" + escaper.Replace(string(text)) + "\x00"
				for _, room := range []int{0, length, length + 1, 100} {
					dst := bytes.Repeat([]byte("key"), 50)[: 3 : 3+room]
					if got := AppendText(dst, text); string(got) != want {
						t.Fatalf("%q with room for %d: got %q, want %q", text, room, got, want)
					}
				}
			}
		}
	}
}
