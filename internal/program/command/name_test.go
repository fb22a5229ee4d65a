package command

import "testing"

func TestName(t *testing.T) {
	const mrjob = "/bin/sh -ex setup-wrapper.sh /usr/bin/python3.12 mr_words.py --step-num=1 --reducer"
	for _, c := range []struct{ mapper, reducer, want string }{
		{"cut -f1", "uniq -c", "cut -f1"},
		{"cat", mrjob, "mr_words.py --step-num=1 --reducer"},
		{"/bin/cat", "", "cat"},
		{"", "./sum.awk", "sum.awk"},
		{"", "", ""},
		{"TOKEN=secret env KEY=secret timeout 5m python3 -u bin/map.py -x", "", "map.py -x"},
		{"TOKEN=$(cat key) ./map | KEY=secret awk -f sum.awk", "", "map | sum.awk"},
		{"java -Xmx1g -jar lib/map.jar 3", "", "map.jar 3"},
		{"bash prepare.sh words.txt", "", "prepare.sh words.txt"},
		{"python3 -m words list.txt", "", "python3 -m words list.txt"},
		{"sed s/a.b/c/", "", "sed s/a.b/c/"},
		{"awk '{ print $1 }'", "", "awk '{ print $1 }'"},
		{`nice "$TOOL" <"$1" >"$2.gz"`, "", `"$TOOL" <"$1" >"$2.gz"`},
		{"env", "", "env"},
		{"grep (a", "", "grep (a"},
	} {
		if got := Name(c.mapper, c.reducer); got != c.want {
			t.Errorf("Name(%q, %q) = %q, want %q", c.mapper, c.reducer, got, c.want)
		}
	}
}
