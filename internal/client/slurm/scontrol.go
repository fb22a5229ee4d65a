package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// errUnknownJob is Slurm's answer for a job that ended some minutes ago.
var errUnknownJob = errors.New("it is not a job that Slurm knows")

// A record is what `scontrol show` prints: words of the form Name=Value. Its JSON needs plugins that many sites lack.
type record string

func scontrol(ctx context.Context, args ...string) (record, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "scontrol", args...)
	cmd.Stderr = &stderr
	text, err := cmd.Output()
	switch {
	case err == nil:
		return record(text), nil
	case strings.Contains(stderr.String(), "Invalid job id specified"):
		return "", errUnknownJob
	}
	return "", fmt.Errorf("scontrol %s: %s", strings.Join(args, " "), cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
}

// field returns the first value of that name, or "".
func (r record) field(name string) string {
	for word := range strings.FieldsSeq(string(r)) {
		if value, found := strings.CutPrefix(word, name+"="); found {
			return value
		}
	}
	return ""
}

func (r record) restarts() int {
	n, _ := strconv.Atoi(r.field("Restarts"))
	return n
}

func clusterName(ctx context.Context) (string, error) {
	config, err := scontrol(ctx, "show", "config")
	return record(regexp.MustCompile(` *= *`).ReplaceAllString(string(config), "=")).field("ClusterName"), err
}

// showJob asks about a job of another cluster or, if cluster is "", of this one.
func showJob(ctx context.Context, cluster, job string) (record, error) {
	args := []string{"--details", "show", "job", job}
	if cluster != "" {
		args = append([]string{"--clusters=" + cluster}, args...)
	}
	all, err := scontrol(ctx, args...)
	if err != nil {
		return "", err
	}
	return all.job(job)
}

// job picks one job's record, since the number of an array's last task also stands for all the others. It leaves out the
// first line, whose job name may be any text.
func (r record) job(id string) (record, error) {
	for text := range strings.SplitSeq("\n"+string(r), "\nJobId=") {
		first, rest, _ := strings.Cut(text, "\n")
		if strings.HasPrefix(first, id+" ") {
			return record(rest), nil
		}
	}
	return "", fmt.Errorf("scontrol does not show job %s, but %.200q", id, r)
}

// shares reads lines such as "Nodes=n[1-2] CPU_IDs=0-3,8 Mem=4000 GRES=gpu:2(IDX:0-1)". Each name is a list of nodes.
func (r record) shares() (shares []Node, err error) {
	for text := range strings.Lines(string(r)) {
		line := record(text)
		if !strings.HasPrefix(strings.TrimSpace(text), "Nodes=") {
			continue
		}
		megabytes, err := strconv.ParseInt(line.field("Mem"), 10, 64)
		cores := countIndexes(line.field("CPU_IDs"))
		if err != nil || cores == 0 {
			return nil, fmt.Errorf("cannot read scontrol's line %.200q", strings.TrimSpace(text))
		}
		offers := &model.Resources{Memory: megabytes << 20, Cores: cores, Gpus: countGPUs(line.field("GRES"))}
		shares = append(shares, Node{line.field("Nodes"), offers})
	}
	if len(shares) == 0 {
		return nil, errors.New("scontrol shows no nodes for it")
	}
	return shares, nil
}

// countIndexes counts a list such as "0-3,8". It returns 0 for anything else.
func countIndexes(list string) (count int32) {
	for span := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(span, "-")
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 16)
		if firstErr != nil || lastErr != nil || last < first {
			return 0
		}
		count += int32(last-first) + 1
	}
	return count
}

// countGPUs reads a list such as "gpu:a100:2(IDX:0,3),gpu:t4:1(IDX:4),nic:1". GPUs that Slurm knows no devices for have no
// indexes, and are not counted, since nothing says which of them are this job's.
func countGPUs(gres string) (count int32) {
	for _, match := range regexp.MustCompile(`(?:^|,)gpu(?::[^,(]*)?\(IDX:([^)]*)\)`).FindAllStringSubmatch(gres, -1) {
		count += countIndexes(match[1])
	}
	return count
}
