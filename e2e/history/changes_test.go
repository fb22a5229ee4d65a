package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// bad is the number in a record that the mapper fails on.
const bad = "bad"

// A state is all that the user decides: the input, and the job's code and settings.
type state struct {
	files map[string]file
	// turned has 0 or 1 for each knob.
	turned map[string]int
}

func (s state) clone() state { return state{maps.Clone(s.files), maps.Clone(s.turned)} }

// A file has lines of the form TAG,KEY,NUMBER.
type file struct {
	tag, text string
	// modified stands for its modification time, and stamp for its inode and change time.
	modified, stamp int
}

var changes = []func(*history){
	func(h *history) { h.add(h.rng.IntN(8)) },
	func(h *history) { h.add(1 + h.rng.IntN(8)) },
	edit("rewrite", func(h *history, f *file) { f.text, f.modified = h.header+h.records(f.tag, 1+h.rng.IntN(8)), h.next() }),
	edit("grow", func(h *history, f *file) { f.text, f.modified = f.text+h.records(f.tag, 1+h.rng.IntN(3)), h.next() }),
	edit("touch", func(h *history, f *file) { f.modified = h.next() }),
	edit("change, but keep the size and time of", func(h *history, f *file) {
		if at := len(f.text) - 2; at > len(h.header) && !strings.HasSuffix(f.text, bad+"\n") {
			f.text = f.text[:at] + string('1'+(f.text[at]-'0')%9) + "\n"
		}
	}),
	restamp("chmod", `chmod u+x "$f"`),
	restamp("copy in place", `cp -p "$f" copy; mv copy "$f"`),
	(*history).rename,
	(*history).remove,
	(*history).turnKnob,
	(*history).turnKnob,
	(*history).turnKnob,
	(*history).goBack,
	(*history).switchStore,
	(*history).damage,
	(*history).damage,
	(*history).damage,
	(*history).damageIndex,
}

// changeSome makes up to three changes, and seldom none.
func (h *history) changeSome() {
	for range pick(h, []int{0, 1, 1, 1, 2, 2, 3}) {
		pick(h, changes)(h)
	}
}

func (h *history) records(tag string, n int) (text string) {
	for range n {
		number := fmt.Sprint(10 + h.rng.IntN(20))
		if h.hasBadRecords && n > 1 && h.rng.IntN(12) == 0 {
			number = bad
		}
		text += fmt.Sprintf("%s,k%d,%s\n", tag, h.rng.IntN(5), number)
	}
	return text
}

// newName returns one that may fall anywhere in the order.
func (h *history) newName() string {
	return fmt.Sprintf("in/%c%d%s", 'a'+h.rng.IntN(26), h.next(), h.suffix)
}

func (h *history) write(name string, f file) {
	f.stamp = h.next()
	h.place.writeAt(name, f.text, f.modified)
	h.now.files[name] = f
}

func (h *history) add(records int) {
	h.addWith(func(tag string) string { return h.records(tag, records) })
}

// addNovelty adds a file with one record, which every stage must work on since no other is like it.
func (h *history) addNovelty() (tag string) {
	return h.addWith(func(tag string) string { return fmt.Sprintf("%s,k1,%d\n", tag, 100*h.next()) })
}

func (h *history) addWith(records func(tag string) string) (tag string) {
	name, tag := h.newName(), fmt.Sprint("t", h.next())
	h.t.Log("add", name, tag)
	h.write(name, file{tag: tag, text: h.header + records(tag), modified: h.next()})
	return tag
}

func edit(what string, change func(*history, *file)) func(*history) {
	return func(h *history) {
		name := pickKey(h, h.now.files)
		f := h.now.files[name]
		h.t.Log(what, name, f.tag)
		change(h, &f)
		h.write(name, f)
	}
}

// restamp changes only a file's inode or change time. On S3 it uploads the same bytes again.
func restamp(what, script string) func(*history) {
	return func(h *history) {
		name := pickKey(h, h.now.files)
		f := h.now.files[name]
		h.t.Log(what, name, f.tag)
		h.write(name, f)
		if _, isLocal := h.place.(directory); isLocal {
			h.s.Bash("f=" + name + "; " + script)
		}
	}
}

func (h *history) rename() {
	from, to := pickKey(h, h.now.files), h.newName()
	h.t.Log("rename", from, "to", to)
	h.write(to, h.now.files[from])
	h.drop(from)
}

func (h *history) remove() {
	if len(h.now.files) > 1 {
		name := pickKey(h, h.now.files)
		h.t.Log("remove", name)
		h.drop(name)
	}
}

func (h *history) drop(name string) {
	h.place.Remove(name)
	delete(h.now.files, name)
}

func (h *history) turnKnob() {
	name := pick(h, slices.Concat(h.mapKnobs, h.laterKnobs, h.idleKnobs))
	h.t.Log("change the", name)
	h.now.turned[name] ^= 1
}

// goBack restores the state of an earlier run, half the time that of the last success.
func (h *history) goBack() {
	n := pick(h, []int{len(h.earlier) - 1, h.rng.IntN(len(h.earlier))})
	h.t.Log("go back to the state of run", n)
	was := h.earlier[n]
	for _, name := range slices.Sorted(maps.Keys(h.now.files)) {
		if _, had := was.files[name]; !had {
			h.drop(name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(was.files)) {
		if was.files[name] != h.now.files[name] {
			h.write(name, was.files[name])
		}
	}
	h.now.turned = maps.Clone(was.turned)
}

// switchStore stands for another machine, or for a week that has passed. A stopped job keeps its output to its own store.
func (h *history) switchStore() {
	if !h.stopped {
		h.t.Log("switch the state directory")
		h.s.Env = append(h.s.Env, "XDG_STATE_HOME="+h.s.Path(fmt.Sprint("state", h.rng.IntN(2))))
	}
}
