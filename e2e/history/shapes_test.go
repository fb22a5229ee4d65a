package history

import (
	"fmt"
	"os/exec"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

// A shape is a job. Its code logs its tag and its task in $BOX/log, and then waits while $BOX/hold-TAG exists.
type shape struct {
	name string
	// A knob is a piece of code or a setting, with two values. One of mapKnobs may make any task run again, one of
	// laterKnobs no map, and one of idleKnobs nothing.
	mapKnobs, laterKnobs, idleKnobs []string
	// job writes the job's files, and returns its command.
	job func(h *history, turned map[string]int) []string

	// header and suffix are those of the input's files.
	header, suffix              string
	hasLaterCode, hasBadRecords bool
	// hasNoMapCode says that the first stage is all Sheaf's own, so that only the status can tell what has run.
	hasNoMapCode bool
}

// note logs $tag and waits. readRows first reads a mapper's input into $rows.
const (
	note     = `echo "$tag $SHEAF_TASK" >>"$BOX/log"; while [ -e "$BOX/hold-$tag" ]; do sleep 0.02; done` + "\n"
	readRows = `rows=$(cat); [ -n "$rows" ] || exit 0; tag=${rows%%[,$'\t']*}; ` + note
	isLater  = "tag=" + later + "; " + note
)

var shapes = []*shape{
	{
		name: "commands", hasLaterCode: true,
		mapKnobs:   []string{"mapper", "shipped file", "outside file", "variable", "--env", "--reducers", "--split-size"},
		laterKnobs: []string{"reducer", "reducer's script", "--compress"}, idleKnobs: []string{"--max-attempts"},
		job: func(h *history, turned map[string]int) []string {
			h.s.Write("map.awk", fmt.Sprintf(`{ print $2 "\t" $3 + %d, $1, mark } END { print "reporter:counter:c,lines," NR >"/dev/stderr" }`,
				turned["shipped file"]))
			h.s.Write("reduce.awk", fmt.Sprintf(`{ print NR + %d, $0 } END { print "reporter:counter:c,reduced," NR >"/dev/stderr" }`,
				turned["reducer's script"]))
			h.s.Write("outside/mark", fmt.Sprintln(turned["outside file"]))
			h.s.Env = append(h.s.Env, fmt.Sprint("INHERITED=", turned["variable"]))
			return []string{
				"run", "--env", fmt.Sprint("GIVEN=", turned["--env"]),
				"--mapper", readRows + fmt.Sprintf(`awk -F, -v mark="%d$GIVEN$INHERITED$(cat %s)$SHEAF_INPUT_FILE" -f map.awk <<<"$rows"`,
					turned["mapper"], h.s.Path("outside/mark")),
				"--reducer", isLater + fmt.Sprint("awk -f reduce.awk; echo ", turned["reducer"]),
				"--reducers", fmt.Sprint(2 + turned["--reducers"]), "--split-size", []string{"1MiB", "40B"}[turned["--split-size"]],
				"--compress", []string{"zstd", "gzip"}[turned["--compress"]], "--max-attempts", fmt.Sprint(2 + turned["--max-attempts"]),
			}
		},
	},
	{
		name: "side-files", hasBadRecords: true,
		mapKnobs: []string{"mapper", "--split-size", "--compress"}, idleKnobs: []string{"--max-bad-records"},
		job: func(_ *history, turned map[string]int) []string {
			return []string{
				"run", "--reducers", "0", "--max-bad-records", fmt.Sprint(100 + turned["--max-bad-records"]),
				"--mapper", readRows + fmt.Sprintf(`case $rows in *%s*) exit 3 ;; esac
					echo "%d $SHEAF_TASK $rows" >"$SHEAF_OUTPUT_DIR/seen-$SHEAF_RUN"
					echo "reporter:counter:c,bytes,${#rows}" >&2
					grep -v k0 <<<"$rows" || true`, bad, turned["mapper"]),
				"--split-size", []string{"1MiB", "40B"}[turned["--split-size"]], "--compress", []string{"zstd", "gzip"}[turned["--compress"]],
			}
		},
	},
	{
		name: "each", mapKnobs: []string{"command", "script"}, idleKnobs: []string{"--max-attempts"},
		job: func(h *history, turned map[string]int) []string {
			h.s.Write("pick.awk", fmt.Sprintf("/k%d/", turned["script"]))
			return []string{
				"each", `exec <"$1"; ` + readRows + fmt.Sprintf(`echo "%d $rows" >"$2.copy"; awk -f pick.awk "$1"`, turned["command"]),
				"--max-attempts", fmt.Sprint(2 + turned["--max-attempts"]),
			}
		},
	},
	{
		name: "table", header: "tag,key,number\n", suffix: ".csv", hasLaterCode: true, hasNoMapCode: true,
		mapKnobs: []string{"--reducers"}, laterKnobs: []string{"other table", "mapper", "--format"},
		job: func(h *history, turned map[string]int) []string {
			teams := fmt.Sprintf("key,team\nk0,red\nk1,red\nk2,blue\nk3,green%d\n", turned["other table"])
			h.place.writeAt("teams.csv", teams, turned["other table"])
			return []string{
				"run", "--join", h.place.locate("teams.csv"), "--on", "key", "--columns", "tag,team,number",
				"--mapper", isLater + fmt.Sprintf("sed s/1$/%d/", turned["mapper"]), "--output-columns", "tag,team,number",
				"--partition-by", "team", "--format", []string{"parquet", "jsonl"}[turned["--format"]],
				"--reducers", fmt.Sprint(2 + turned["--reducers"]),
			}
		},
	},
	{
		name: "python", hasLaterCode: true,
		mapKnobs: []string{"first function", "module", "parameter"}, laterKnobs: []string{"last function"}, idleKnobs: []string{"comment"},
		job: func(h *history, turned map[string]int) []string {
			if _, err := exec.LookPath("python3"); err != nil {
				h.t.Skip("needs python3")
			}
			h.s.Write("rules.py", fmt.Sprintln("EXTRA =", turned["module"]))
			h.s.Write("job.py", fmt.Sprintf(pythonJob, turned["comment"], turned["first function"], turned["last function"]))
			return []string{"run", "job.py", "--param", fmt.Sprint("least=", 11+turned["parameter"]), "--reducers", "2"}
		},
	},
	{
		name: "go", hasLaterCode: true, mapKnobs: []string{"binary", "parameter"}, idleKnobs: []string{"--max-attempts"},
		job: func(h *history, turned map[string]int) []string {
			h.s.Bash(fmt.Sprintf(`[ -e job%d ] || go build -C %q -buildvcs=false -ldflags '-s -X main.edition=%[1]d' -o "$PWD/job%[1]d" \
				./e2e/history/testdata/gojob; ln -f job%[1]d job`, turned["binary"], harness.Root(h.t)))
			return []string{
				"run", "./job", "--param", fmt.Sprint("mark=", turned["parameter"]), "--reducers", "2",
				"--max-attempts", fmt.Sprint(2 + turned["--max-attempts"]),
			}
		},
	},
}

const pythonJob = `# %d
import os
import time

import rules
import sheaf


def note(tag):
    box = os.environ["BOX"]
    with open(f"{box}/log", "a") as log:
        log.write(f"{tag} {os.environ['SHEAF_TASK']}\n")
    while os.path.exists(f"{box}/hold-{tag}"):
        time.sleep(0.02)


def parse(line):
    tag, key, number = line.split(",")
    note(tag)
    sheaf.count("lines")
    return {"tag": tag, "key": key, "number": int(number) + rules.EXTRA + 2 * %d}


def total(key, rows):
    note("` + later + `")
    sheaf.count("keys")
    rows = list(rows)
    yield {"key": key, "sum": sum(row["number"] for row in rows) + %d, "tags": [row["tag"] for row in rows]}


@sheaf.job
def job(lines: sheaf.Lines, least: int = 0):
    firsts = lines.map(parse).filter(lambda row: row["number"] >= least).distinct("number")
    return {"firsts": firsts, "totals": firsts.group_by("key").reduce(total).sort("sum")}
`
