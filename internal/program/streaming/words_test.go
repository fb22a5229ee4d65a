package streaming

import (
	"regexp"
	"slices"
	"testing"
)

func TestWords(t *testing.T) {
	for text, want := range map[string][]string{
		"": nil, "  a  b ": {"a", "b"}, "a\tb": {"a\tb"}, `x"y z"w`: {"x", "y z", "w"}, `'' ""`: nil,
		`"'" '"'`: {"'", `"`}, `a\ $b|c`: {`a\`, "$b|c"}, `a 'b  c`: {"a", "b  c"},
	} {
		if got := Words(text); !slices.Equal(got, want) {
			t.Errorf("%s is %q, want %q", text, got, want)
		}
	}
}

var plainWord = regexp.MustCompile(`'([^']*)'?|"([^"]*)"?|([^ '"]+)`)

func FuzzWords(f *testing.F) {
	f.Add(`sh -c 'echo "a b"' x"y z"w '' "open`)
	f.Add("\xff\t'${a}%zz+")
	f.Fuzz(func(t *testing.T, text string) {
		var want []string
		for _, match := range plainWord.FindAllStringSubmatch(text, -1) {
			if word := match[1] + match[2] + match[3]; word != "" {
				want = append(want, word)
			}
		}
		p := Properties{"a": "expanded"}
		p.SetCommand(Mapper, text)
		if got := Words(p.Command(Mapper)); !slices.Equal(got, want) {
			t.Fatalf("%q is %q, want %q", text, got, want)
		}
	})
}
