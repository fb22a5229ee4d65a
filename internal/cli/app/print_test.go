package app

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestJSONIsSafeOnATerminalAndLosesNothing(t *testing.T) {
	const text = "é\x1b\x7f\u009b\u202e\n"
	line, err := encodeJSON(text)
	if err != nil || strings.ContainsAny(line, text[len("é"):]) {
		t.Fatalf("encoded as %q, %v", line, err)
	}
	var back string
	if err := json.Unmarshal([]byte(line), &back); err != nil || back != text {
		t.Errorf("decoded as %q, %v", back, err)
	}
}
