//go:build linux

package chaos

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

func (b *blow) coin() bool { return b.rng.IntN(2) == 0 }

func (b *blow) keepDown(n *node) {
	n.keptDown++
	b.heal(func() { n.keptDown-- })
}

func kill(b *blow) {
	for _, n := range b.victims {
		b.keepDown(n)
		n.killed = true
		n.process.Kill()
	}
}

func killAll(b *blow) {
	kill(b)
	for _, j := range b.r.jobs {
		j.killClient()
	}
}

func killClient(b *blow) { b.tasks[0].job.killClient() }

func (j *expectedJob) killClient() {
	if j.client != nil {
		j.killed = true
		j.client.Kill()
	}
}

func killChild(b *blow) {
	pid := b.tasks[0].child
	if b.coin() {
		pid = b.tasks[0].shell
	}
	b.r.signal(syscall.SIGKILL, pid)
}

// freeze stops a process, and half the time a worker's tasks with it.
func freeze(b *blow) {
	victim, withTasks := b.victims[0], b.coin()
	pids := []int{victim.process.Pid()}
	for _, t := range b.tasks {
		if t.worker == victim && withTasks {
			pids = append(pids, t.child, t.shell)
		}
	}
	b.r.signal(syscall.SIGSTOP, pids...)
	b.heal(func() { b.r.signal(syscall.SIGCONT, pids...) })
	b.r.t.Cleanup(func() { b.r.signal(syscall.SIGCONT, pids...) }) // or else they could not notice that their worker is gone
}

var joined = regexp.MustCompile(`(?s).*joined: id=(\w+)`)

// untilLeaseEnds brings a worker back just as its tasks go to others.
func untilLeaseEnds(act func(*blow)) func(*blow) {
	return func(b *blow) {
		act(b)
		b.enough = func() bool {
			id := joined.FindStringSubmatch(b.victims[0].process.Stderr())
			return id != nil && slices.ContainsFunc(b.r.coordinators, func(n *node) bool {
				return strings.Contains(n.process.Stderr(), "worker gone: worker="+id[1])
			})
		}
	}
}

func wipe(b *blow) {
	entries, err := os.ReadDir(b.victims[0].dir)
	b.r.must(err)
	for _, entry := range entries {
		_ = os.RemoveAll(filepath.Join(b.victims[0].dir, entry.Name())) // the worker may be adding to it
	}
}

func fileSize(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// flipBit may come too late, as may deleteFile. The proof then finds nothing.
func flipBit(b *blow) {
	file, err := os.OpenFile(b.file, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer file.Close()
	at, data := b.rng.Int64N(max(fileSize(b.file), 1)), []byte{0}
	if _, err := file.ReadAt(data, at); err == nil {
		data[0] ^= 1 << b.rng.IntN(8)
		_, err = file.WriteAt(data, at)
		b.r.must(err)
	}
}

func deleteFile(b *blow) { _ = os.Remove(b.file) }

// fillScratch takes the inodes too, since tasks as small as these write no bytes there.
func fillScratch(b *blow) {
	b.keepDown(b.victims[0])
	b.heal(b.victims[0].disk.Fill(true))
}

func fillOutputs(b *blow) {
	b.heal(b.r.outputs.Fill(b.coin()))
	b.r.outputsFull++
	b.heal(func() { b.r.outputsFull-- })
}

func fillData(b *blow) {
	victim := b.victims[0]
	b.keepDown(victim)
	b.heal(victim.disk.Fill(false))
	b.heal(func() { b.felt = strings.Contains(victim.process.Stderr(), noSpace) })
}

func (b *blow) drop(percent int, flows ...harness.Flow) {
	heal := b.r.network.Drop(percent, flows...)
	b.heal(func() { b.felt = heal() > 0 })
}

func cutFrom(others []string) func(*blow) {
	return func(b *blow) { b.drop(100, harness.Between(names(b.victims), others)...) }
}

func cutWorkersApart(b *blow) { b.drop(100, harness.Flow{From: workerNames, To: workerNames}) }

func cutOneWay(b *blow) { b.drop(100, harness.Between(names(b.victims), hostNames)[b.rng.IntN(2)]) }

func losePackets(b *blow) { b.drop(5+b.rng.IntN(30), harness.Flow{From: hostNames, To: hostNames}) }
