package command

import "testing"

func TestInspectArguments(t *testing.T) {
	writes := ArgumentUse{Input: true, Output: true, Target: true, AlwaysWritesTarget: true}
	mayWrite := ArgumentUse{Input: true, Output: true, Target: true}
	for text, want := range map[string]ArgumentUse{
		`sort "$1" | gzip >"$2.gz"`:        writes,
		`ffmpeg -i "$1" "${2%.*}.mp3"`:     writes,
		`./script "$1" "$2"`:               mayWrite,
		`grep -q x "$1" && cp "$1" "$2"`:   mayWrite,
		`cp "$1" "$2.$(cksum <"$1")"`:      mayWrite,
		`cp "$1" "$2"; rm "$2"`:            mayWrite,
		`cp "$1" t; mv t "$2"`:             mayWrite,
		`cp "$1" "$2.$SHEAF_RUN"`:          {Input: true, Output: true},
		`mv -f "${1}" "$SHEAF_OUTPUT_DIR"`: {Input: true, Output: true, MovesInput: true},
		`./script "$@"`:                    {Input: true},
		`wc <$1`:                           {Input: true},
		`wc $1`:                            {Input: true, Unquoted: true},
		`jq '. + {}' "$1"`:                 {Input: true, Braces: true},
		`gzip -c "{}" >{.}.gz`:             {Braces: true, BareProgram: true},
		`awk '{print $1}'`:                 {BareProgram: true},
		`sleep 1`:                          {},
	} {
		if got, err := InspectArguments(text); got != want || err != nil {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}
