package scan

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// tree makes a directory with work/, home/ and bin/. In a file's text, ROOT stands for its path.
func tree(t *testing.T, files map[string]string) string {
	root := testkit.Must(filepath.EvalSymlinks(t.TempDir()))
	for name, text := range files {
		path := filepath.Join(root, "work", name)
		testkit.Check(t, os.MkdirAll(filepath.Dir(path), 0o777))
		testkit.Check(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", root)), 0o777))
	}
	return root
}

func scanIn(root, command string) Uses {
	return Command(strings.ReplaceAll(command, "ROOT", root), Context{Dir: root + "/work", Env: map[string]string{
		"HOME": root + "/home", "PATH": root + "/bin", "PYTHONPATH": root + "/site", "MODEL": root + "/home/model",
		"PERL5LIB": root + "/site",
	}})
}

// used lists the files that exist and are not written, by name or by path below the root.
func used(root string, uses Uses) string {
	names := map[string]bool{}
	for _, file := range uses.Files {
		name := filePath{file.Name, file.Path}.String()
		info, err := os.Stat(file.Path)
		if err == nil && !info.IsDir() && !uses.Written[name] && file.Role != Tested && strings.HasPrefix(file.Path, root) {
			names[strings.Replace(name, root, "ROOT", 1)] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), " ")
}

func TestFilesThatAreUsed(t *testing.T) {
	root := tree(t, map[string]string{
		"a b": "", "x.txt": "", "stop.txt": "", "tmp": "", "log": "", "rules/1.txt": "", "rules/2.txt": "", "rules/.3.txt": "",
		"table.tsv":     `"stop.txt"`,
		"prog":          `BEGIN { while ((getline l < "stop.txt") > 0) print l > "log" }`,
		"tools/run.sh":  "here=$(cd \"$(dirname \"$0\")\" && pwd)\n. \"$here/lib.sh\"\n\"${0%/*}/other\"",
		"tools/lib.sh":  "grep -f x.txt",
		"tools/other":   "#!/usr/bin/env perl\nmy %h = (key => 'stop.txt');",
		"../home/model": "", "../home/m.sh": "cat ROOT/home/model stop.txt",
		"../bin/tool": "#!/bin/sh\nexec awk -f prog",
		"main.js":     `require("./helper")`, "helper.js": "",
		"m.pl": `open(F, "< stop.txt"); open(L, ">>log");`, "child.sh": `cat "$D/model"`,
		"tools/u.pl": "use lib \"$FindBin::Bin/lib\";\nuse A::B;", "tools/lib/A/B.pm": "require C;", "../site/C.pm": "",
	})
	for command, want := range map[string]string{
		`X=x.txt grep --file=stop.txt "a"\ b`:                         "a b stop.txt x.txt",
		`sort >./tmp 2>>log; cat tmp log`:                             "",
		`tee -a log | cat - $(cat x.txt) <<<tmp`:                      "x.txt",
		`cat table.tsv`:                                               "table.tsv",
		`awk 'BEGIN{while((getline l<"stop.txt")>0)b[l]} !($1 in b)'`: "stop.txt",
		`awk "BEGIN{getline l<\"stop.txt\"} $UNSET"`:                  "stop.txt",
		`awk -v n=1 -f prog`:                                          "prog stop.txt",
		`cat rules/*.txt *.txt`:                                       "rules/1.txt rules/2.txt",
		`cd ~; [ -e "$PWD/x.txt" ] || cat "$PWD/model"`:               "ROOT/home/model",
		`cd rules && cat 1.txt`:                                       "rules/1.txt",
		`bash -ec 'cat x.txt'`:                                        "x.txt",
		"perl <<END\nopen(F, 'x.txt');\nEND":                          "x.txt",
		`bash tools/run.sh`:                                           "stop.txt tools/lib.sh tools/other tools/run.sh x.txt",
		`sh ~/m.sh`:                                                   "ROOT/home/m.sh ROOT/home/model stop.txt",
		`d=$HOME; cat "$d/model"`:                                     "ROOT/home/model",
		`timeout 5 tool`:                                              "prog stop.txt",
		`PATH=tools:$PATH other`:                                      "stop.txt tools/other",
		`node main.js`:                                                "helper.js main.js",
		`[ -e ROOT/home/model ] || [[ -f ~/model ]]`:                  "",
		`echo >>"$MODEL"; wc ROOT/home/model`:                         "",
		`perl -MEncode m.pl`:                                          "m.pl stop.txt",
		`perl tools/u.pl`:                                             "ROOT/site/C.pm tools/lib/A/B.pm tools/u.pl",
		"perl -e 'print `tool x.txt`'":                                "prog stop.txt x.txt",
		`D=~ bash child.sh`:                                           "ROOT/home/model child.sh",
		`cat "${D:-ROOT/home}/model"`:                                 "ROOT/home/model",
		`echo >>"${LOG:-ROOT/home/model}"`:                            "",
		`d=${f%ROOT/home/*}; cat "${f:-x.txt}"`:                       "x.txt",
		`rm ~/model x.txt`:                                            "x.txt",
	} {
		if got := used(root, scanIn(root, command)); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestWhatAPythonScriptUses(t *testing.T) {
	files := map[string]string{
		"stop.txt": "", "data/words": "", "app/beside.txt": "", "json.py": "", "log": "",
		"app/quality.py": "", "app/fast.cpython-312-x86_64-linux-gnu.so": "\x00", "lib/extra.py": "",
		"app/pkg/__init__.py": "", "app/pkg/a.py": "from . import b\nfrom ..quality import x", "app/pkg/b.py": "", "app/pkg/unused.py": "",
		"../site/rules.py": "import more", "../site/more.py": "", "../home/model": "", "../bin/tool": "cat stop.txt",
	}
	for script, want := range map[string]string{
		"\ufeffimport quality\r\n":                      "app/quality.py",
		"import json, fast as f, os.path":               "app/fast.cpython-312-x86_64-linux-gnu.so",
		"try: import quality\nexcept ImportError: pass": "app/quality.py",
		"from pkg import (\n  # f()\n  a,\n)":           "app/pkg/__init__.py app/pkg/a.py app/pkg/b.py app/quality.py",
		"importlib.import_module('pkg.b')":              "app/pkg/__init__.py app/pkg/b.py",
		"sys.path.insert(0, 'lib')\nimport extra":       "lib/extra.py",
		"import rules":                                               "ROOT/site/more.py ROOT/site/rules.py",
		"x = 1 # it's\nopen('stop.txt') # don't":                     "stop.txt",
		"# m\n'''Usage:\nm.py <'log''''\nopen('stop.txt')":           "stop.txt",
		"# open('stop.txt')":                                         "",
		"Path(__file__).parent / 'beside.txt'":                       "app/beside.txt",
		"os.path.join('data', 'words')":                              "data/words",
		"load(os.environ['MODEL'])":                                  "ROOT/home/model",
		"subprocess.run(['tool'])":                                   "stop.txt",
		"open('log', 'a'); open(os.environ['MODEL'], mode='w')":      "",
		"LOG = Path('ROOT/home/model')\nLOG.write_text('')":          "",
		"LOG = 'log'\nwith open(LOG, \"a\") as f: pass":              "",
		"logging.basicConfig(level=1, filename='ROOT/home/model')":   "",
		"while not os.path.exists('ROOT/home/model'): time.sleep(1)": "",
		"n = int(open('ROOT/home/model').read())\nif x > n: pass":    "ROOT/home/model",
		"p = 'stop.txt'\nopen(p)\np = 'out'\nopen(p, 'w')":           "stop.txt",
		"open(f'{HERE}/beside.txt')":                                 "app/beside.txt",
		"names = ['stop.txt', 'a']":                                  "stop.txt",
	} {
		files["app/m.py"] = script
		root := tree(t, files)
		got := slices.DeleteFunc(strings.Fields(used(root, scanIn(root, "python3 -u app/m.py"))), func(name string) bool { return name == "app/m.py" })
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", script, got, want)
		}
	}
	root := tree(t, files)
	testkit.Equal(t, used(root, scanIn(root, `python3 -c 'import sys; import json'`)), "json.py")
	testkit.Equal(t, used(root, scanIn(root, `PYTHONPATH=app python3 -m pkg.b`)), "app/pkg/__init__.py app/pkg/b.py")
}

func TestProgramsAndVariables(t *testing.T) {
	root := tree(t, map[string]string{"../bin/tool": "#!/usr/bin/env gawk\nENVIRON[\"DAY\"]", "data": "NOT_CODE"})
	uses := scanIn(root, `nice -n 5 tool data | xargs -I {} sort "$N"`)
	testkit.Equal(t, uses.Programs, []string{"gawk", "nice", "sort", "tool", "xargs"})
	for name, want := range map[string]bool{"DAY": true, "N": true, "NOT_CODE": false} {
		testkit.Equal(t, slices.Contains(uses.Variables, name), want)
	}
}

func TestScriptsThatAreNeeded(t *testing.T) {
	for command, want := range map[string]string{
		`./a | python3 -W ignore b.py c.py | awk -f d.awk`: "a b.py d.awk",
		`set -e; X=1; sleep 1 && bin/a`:                    "bin/a",
		`cc -o a a.c && ./a`:                               "",
		`cd lib; ./a`:                                      "",
		`[ -x ./a ] && ./a`:                                "",
		`python3 -c x.py; /bin/a`:                          "",
		`sed -f fix.sed | awk -f - | python3 "my map.py"`:  "fix.sed my map.py",
		`perl -0pe s/a/b/ | java -classpath lib/a.jar:. A | node -p '1 / 2'`: "",
		`"$DIR/a"`: "",
	} {
		if got := strings.Join(scanIn(t.TempDir(), command).Needed, " "); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestWhatIsReadInPlaceOfStdin(t *testing.T) {
	root := tree(t, map[string]string{"log": ""})
	for command, want := range map[string]bool{
		`grep -v 404 log`:            true,
		`grep -A 2 x log`:            true,
		`grep -e x log`:              true,
		`awk -F , -v n=1 1 log`:      true,
		`grep -A 2 log`:              false,
		`grep -e x -e log`:           false,
		`awk -v n=1 -v source=log 1`: false,
		`awk -v source=log -f prog`:  false,
	} {
		got := slices.ContainsFunc(scanIn(root, command).Files, func(file File) bool { return file.Role == Read && !file.BesideStdin })
		if got != want {
			t.Errorf("%s: got %v, want %v", command, got, want)
		}
	}
}

func TestALinkToAnInterpreterIsInstalled(t *testing.T) {
	root := tree(t, map[string]string{"python3.12": "\x00"})
	testkit.Check(t, os.Symlink("python3.12", root+"/work/py"))
	testkit.Equal(t, IsInstalled(root+"/work/py"), true)
}

// All but the last take minutes or more if the work is not bounded. The last has its directory listed.
func TestLargeScriptsAreScannedQuickly(t *testing.T) {
	root := tree(t, map[string]string{
		"stop.txt":  "",
		"links.py":  strings.Repeat("'a', 'b'\n", 40) + "open('stop.txt')",
		"words.py":  strings.Repeat("'word', ", 2*listAfter) + "'stop.txt'",
		"again.py":  strings.Repeat("p = 'stop.txt'\n", 10000),
		"double.sh": "a=\"'x' \"\n" + strings.Repeat("a=$a$a\n", 19) + strings.Repeat("cat \"$a\"\n", 1000) + "cat stop.txt",
	})
	testkit.Check(t, os.Symlink(".", root+"/work/a"))
	testkit.Check(t, os.Symlink(".", root+"/work/b"))
	for _, script := range []string{"links.py", "again.py", "double.sh", "words.py"} {
		if got := used(root, scanIn(root, "./"+script)); !slices.Contains(strings.Fields(got), "stop.txt") {
			t.Errorf("%s: got %q", script, got)
		}
	}
}

func TestScriptsThatNameEachOtherAreReadOnce(t *testing.T) {
	root := tree(t, map[string]string{"a.sh": "./b.sh", "b.sh": "./a.sh"})
	testkit.Equal(t, used(root, scanIn(root, "./a.sh")), "a.sh b.sh")
}
