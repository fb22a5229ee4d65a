//go:build linux

package chaos

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// oneOf leaves the blow's own numbers alone, since how often it is aimed depends on timing.
func oneOf[T any](b *blow, all []T) []T {
	if len(all) == 0 {
		return nil
	}
	return all[b.choice%len(all):][:1]
}

func anyWork(b *blow) { b.tasks = b.r.inFlight(func(task) bool { return true }) }

func everyone(b *blow) {
	anyWork(b)
	b.victims = b.r.nodes()
}

func allWorkers(b *blow) {
	anyWork(b)
	b.victims = b.r.workers
}

// aShuffle waits for a job whose reducers are about to fetch from workers.
func aShuffle(b *blow) {
	b.tasks = b.r.inFlight(func(t task) bool { return t.job.shuffle == "workers" && t.name == fmt.Sprint("map/", mapTasks-1) })
}

func aTask(b *blow)       { oneTask(b, func(task) bool { return true }) }
func aPythonTask(b *blow) { oneTask(b, task.isPython) }

func oneTask(b *blow, match func(task) bool) {
	b.tasks = oneOf(b, b.r.inFlight(match))
	for _, t := range b.tasks {
		b.victims = []*node{t.worker}
	}
}

func aWorker(b *blow) {
	aTask(b)
	b.tasks = b.r.inFlight(func(t task) bool { return slices.Contains(b.victims, t.worker) })
}

// aJob is one that has a client.
func aJob(b *blow) {
	for _, chosen := range oneOf(b, b.r.inFlight(func(t task) bool { return t.job.client != nil })) {
		b.tasks = b.r.inFlight(func(t task) bool { return t.job == chosen.job })
	}
}

func theLeader(b *blow)    { coordinator(b, func(leads bool) bool { return leads }) }
func aFollower(b *blow)    { coordinator(b, func(leads bool) bool { return !leads }) }
func aCoordinator(b *blow) { coordinator(b, func(bool) bool { return true }) }

func coordinator(b *blow, match func(leads bool) bool) {
	anyWork(b)
	if len(b.tasks) == 0 {
		return
	}
	leader := b.r.leader()
	fit := slices.DeleteFunc(slices.Clone(b.r.coordinators), func(n *node) bool { return !n.well() || !match(n == leader) })
	b.victims, b.fence = oneOf(b, fit), b.r.fence
	if len(fit) == 0 {
		b.tasks = nil
	}
}

// mapOutput picks a file that reducers have yet to read, since other map tasks of its job are running.
func mapOutput(kinds ...string) func(*blow) {
	return func(b *blow) {
		for _, t := range b.r.inFlight(func(t task) bool { return strings.HasPrefix(t.name, "map/") && slices.Contains(kinds, t.job.name) }) {
			files := slices.DeleteFunc(b.r.shuffleFiles(t.job), func(file string) bool {
				return fileSize(file) == 0 || slices.ContainsFunc(b.r.blows, func(other *blow) bool { return other.file == file })
			})
			for _, b.file = range oneOf(b, files) {
				b.tasks = []task{t}
				return
			}
		}
	}
}

// shuffleFiles lists a job's files in its own directory, and on the workers.
func (r *run) shuffleFiles(j *expectedJob) (files []string) {
	dirs, _ := filepath.Glob(r.s.Path(j.output + "/_sheaf/*"))
	for _, dir := range dirs {
		shared, _ := filepath.Glob(dir + "/shuffle/*")
		held, _ := filepath.Glob(r.s.Path("scratch/*/*/shuffle1-*/" + filepath.Base(dir) + "/*"))
		files = slices.Concat(files, shared, held)
	}
	return files
}
