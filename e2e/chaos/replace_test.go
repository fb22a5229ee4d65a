//go:build linux

package chaos

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

// hasRunBefore is how a coordinator refuses to go on without its data.
const hasRunBefore = "has run before"

// allCoordinators picks a time when all are well, and puts a follower first. A run wipes only one disk.
func allCoordinators(b *blow) {
	aFollower(b)
	if slices.ContainsFunc(b.r.coordinators, func(n *node) bool { return !n.well() || n.wiped }) {
		b.tasks = nil
	}
	if len(b.tasks) > 0 {
		others := slices.DeleteFunc(slices.Clone(b.r.coordinators), func(n *node) bool { return n == b.victims[0] })
		b.victims = append(b.victims, others...)
	}
}

// wipeCoordinator loses a disk in the worst order. One coordinator falls behind, and then the other two die. One of
// those comes back empty, beside the one that is behind, while the only copy of the latest writes is still down.
func wipeCoordinator(b *blow) {
	const longestWait, withoutTheCopy = 6 * time.Second, 2 * time.Second
	behind, wiped, copyHolder := b.victims[0], b.victims[1], b.victims[2]
	if b.coin() {
		wiped, copyHolder = copyHolder, wiped
	}
	stop := func(n *node) {
		n.killed = true
		n.process.Kill()
		n.process.ExitStatus()
	}
	behind.keptDown++
	stop(behind)
	started := len(b.r.tasks.ran)
	var wipedAt time.Time
	b.enough = func() bool {
		// A task that starts shows that its claim was stored, but the first few may have been claimed before the fault.
		if time.Since(b.began) < time.Second {
			started = len(b.r.tasks.ran)
		}
		if !wiped.wiped && (len(b.r.tasks.ran) > started || time.Since(b.began) > longestWait) {
			b.keepDown(copyHolder)
			stop(copyHolder)
			stop(wiped)
			entries, err := os.ReadDir(wiped.dir)
			b.r.must(err)
			for _, entry := range entries {
				b.r.must(os.RemoveAll(filepath.Join(wiped.dir, entry.Name())))
			}
			b.missed = b.r.tasks.ran[started:]
			b.r.note("wiped %s", wiped.name)
			wiped.wiped, wipedAt = true, time.Now()
			behind.keptDown--
		}
		return wiped.wiped && time.Since(wipedAt) > withoutTheCopy
	}
}

// A replacement is the operator's part for a coordinator that has lost its data: remove it, and add it again.
type replacement struct {
	// commands are those that have yet to succeed. The first may be running.
	commands [][]string
	running  *harness.Process
}

// replace takes a replacement one step further, and reports whether the coordinator may be started again.
func (r *run) replace(n *node) bool {
	if n.replacement == nil {
		n.replacement = &replacement{commands: [][]string{{"remove", n.name}, {"add", n.name + "=" + r.cluster.Address(n.name)}}}
	}
	p := n.replacement
	switch {
	case p.running == nil:
		p.running = r.cluster.StartClient(slices.Concat([]string{"cluster"}, p.commands[0], []string{"--cluster", r.cluster.File("admin")})...)
	case p.running.Ended():
		r.note("cluster %s: %s", p.commands[0], strings.TrimSpace(p.running.Stdout()+p.running.Stderr()))
		// Other faults may have it refused for a while.
		if p.running.ExitStatus() == 0 {
			p.commands = p.commands[1:]
		}
		p.running = nil
	}
	if len(p.commands) > 0 {
		return false
	}
	n.replacement, n.replaced = nil, true
	return true
}

var replaced = proof{"a claim was left on one disk, and the empty one was replaced", func(b *blow, a *audit) bool {
	return slices.ContainsFunc(b.victims, func(n *node) bool { return n.replaced }) && slices.ContainsFunc(b.missed, func(t task) bool {
		return a.attempts[t.attempt] != nil && a.attempts[t.attempt].claimedAt > b.began.UnixNano()
	})
}}
