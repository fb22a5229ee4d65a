package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/client/scan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/system/lazy"
)

// ignoredVariable matches the variables that are no part of a fingerprint, even if the code names them. It leaves out those
// that users also set for their own purposes, such as WINDOW and LINES: a needless one only makes tasks run again.
var ignoredVariable = lazy.Regexp(`^(` + strings.Join([]string{
	// Tasks do not inherit them.
	`AWS_\w+|SHEAF_(CLUSTER|INPUT_FILE|TASK|ATTEMPT|RUN|OUTPUT_DIR)|LC_ALL|PWD|OLDPWD|SHLVL|_`,
	`PYTHONUNBUFFERED|_STDBUF_O|GFORTRAN_UNBUFFERED_(ALL|PRECONNECTED)`,
	// The programs that are found on it are fingerprinted instead.
	`PATH`,
	// It says which GPU a task gets, which changes no result.
	`CUDA_VISIBLE_DEVICES`,
	// They differ with each terminal or login.
	`TERM|TERM_\w+|COLORTERM|TTY|GPG_TTY|PS1|SSH_\w+|TMUX|TMUX_PANE|STY|WINDOWID|DISPLAY`,
	`XDG_SESSION_\w+|XDG_RUNTIME_DIR|DBUS_SESSION_BUS_ADDRESS|INVOCATION_ID|JOURNAL_STREAM|HOSTNAME`,
	// They differ with each run under a batch system. The index of an array's task does count: it selects the work.
	`TMPDIR|SLURM_JOB_?\w+|SLURM_ARRAY_JOB_ID|SLURM_STEP_?\w+|SLURM_NODE\w+|SLURMD_\w+|SLURM_TASK_PID`,
	`SLURM_TMPDIR|SLURM_RESTART_COUNT|SLURM_SUBMIT_HOST|PBS_JOBID|PBS_NODEFILE|LSB_JOBID`,
}, "|") + `)$`)

// isFingerprinted reports whether an inherited variable is part of a fingerprint. TEMP is a temporary directory only if it is a path.
func isFingerprinted(name, value string) bool {
	if name == "TMP" || name == "TEMP" {
		return !filepath.IsAbs(value)
	}
	return !ignoredVariable().MatchString(name)
}

// systemPath matches the paths at which a cluster's workers have files of their own, and not the client's.
var systemPath = lazy.Regexp(`^/(bin|etc|lib|lib64|sbin|usr)/`)

// pidFile matches the files that hold a process id, which differs with each run.
var pidFile = lazy.Regexp(`[/.]pid$`)

// largestDigested is the largest outside file that is read on each start. A larger one counts by its inode and times.
const largestDigested = 256 << 20

// knownEnv returns the variables that a step's tasks will have, and will have again when the job is resumed.
func knownEnv(step *model.Step, onCluster bool) map[string]string {
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if !onCluster && (name == "PATH" || isFingerprinted(name, value)) {
			env[name] = value
		}
	}
	maps.Copy(env, step.Env)
	return env
}

// outside lists what a stage uses that is not shipped. jobWrites reports the absolute paths that any stage writes.
func (p *Planned) outside(u *stageUses, onCluster bool, jobWrites func(string) bool) *model.Outside {
	o := &model.Outside{Files: map[string]string{}, Programs: map[string]string{}}
	names := map[string]bool{"TZ": true} // Every program that prints a time reads it.
	for _, uses := range u.byCommand {
		for _, file := range uses.Files {
			switch {
			case file.Name != "" && !file.Installed, file.Role == scan.Tested:
			case scan.IsSpecial(file.Path), pidFile().MatchString(file.Path):
			case jobWrites(file.Path), p.Spec.Output != "" && strings.HasPrefix(file.Path, p.Spec.Output+"/"):
			case onCluster && systemPath().MatchString(file.Path):
			default:
				o.Files[file.Path] = ""
			}
		}
		for _, name := range uses.Programs {
			o.Programs[name] = ""
		}
		for _, name := range uses.Variables {
			names[name] = true
		}
	}
	if onCluster { // Tasks get their workers' variables and programs.
		return &model.Outside{Files: o.Files}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if _, set := u.step.Env[name]; !set && !ignoredVariable().MatchString(name) {
			o.Variables = append(o.Variables, name)
		}
	}
	return o
}

// digestOutside takes the digests of all that o lists, as it is now, and makes them part of the stage.
func (p *Planned) digestOutside(stage *model.Stage, o *model.Outside) (err error) {
	stage.Variables = map[string]string{}
	for _, name := range o.Variables {
		if value, set := os.LookupEnv(name); set && isFingerprinted(name, value) {
			sum := sha256.Sum256([]byte(value))
			stage.Variables[name] = hex.EncodeToString(sum[:16])
		}
	}
	for path := range o.Files {
		o.Files[path] = p.digestOf(path)
	}
	list, set := p.Spec.Steps[stage.Step].Env["PATH"]
	if !set {
		list = os.Getenv("PATH")
	}
	for name := range o.Programs {
		// The path counts too: the same python3 has other packages in another environment.
		path := scan.LookPath(name, list)
		o.Programs[name] = strings.TrimSpace(path + " " + p.digestOf(path))
	}
	stage.Outside, err = p.addMessage(o)
	return err
}

// digestOf returns "" for what is not a regular file. It reads each file once, however many stages use it.
func (p *Planned) digestOf(path string) string {
	digest, known := p.digests[path]
	if !known {
		digest = digestFile(path)
		p.digests[path] = digest
	}
	return digest
}

func digestFile(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file := inputfile.Describe(path, info)
	identity := fmt.Sprintf("%d-%d-%d-%d", file.Size, file.ModifiedAt, file.Inode, file.ChangedAt)
	if file.Size > largestDigested {
		return identity
	}
	content, err := os.Open(path)
	if err != nil {
		return identity // A program may be executable and not readable.
	}
	defer content.Close()
	sum := xxh3.New()
	if _, err := io.Copy(sum, content); err != nil {
		return identity
	}
	return fmt.Sprintf("%x", sum.Sum128().Bytes())
}
