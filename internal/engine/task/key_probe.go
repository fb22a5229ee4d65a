package task

import (
	"bytes"
	"sync"
	"sync/atomic"
)

// notesPerReport is how many keys a reduce notes between two reports. A note takes a lock, which is too slow for them all.
const notesPerReport = 1024

// A keyProbe tells an attempt's reports which key its reduce is at. The reports come from another goroutine, and cannot
// ask the reduce, which may be stuck in the user's code. So the reduce notes its keys as they come, up to notesPerReport,
// and past that pays one load for a record. A slow reduce's key is thus exact, and a fast one's is a recent sample.
type keyProbe struct {
	// left is how many more keys to note before the next report. It stays 0 where keys are not reported.
	left atomic.Int32

	mu sync.Mutex
	// text turns a key into what people are shown. It is nil until a reduce starts the probe.
	text func(key []byte) []byte
	key  []byte
	// known says that key may be reported, and expires that it may be only once.
	known, expires bool
	// several says that the notes have had more than one key.
	several bool
	// ask, if set, knows the key better than the notes do.
	ask func() (key []byte, known bool)
}

func (p *keyProbe) start(text func(key []byte) []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text = text
	p.left.Store(notesPerReport)
}

func (p *keyProbe) wanted() bool { return p.left.Load() > 0 }

// overdue reports whether no key has been noted since the last report.
func (p *keyProbe) overdue() bool { return p.left.Load() == notesPerReport }

// noteReducing notes the key that the user's function has. The last note before a report is soon out of date, and if
// the function then gets stuck, no key is better than a wrong one.
func (p *keyProbe) noteReducing(key []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.key = append(p.key[:0], key...)
	p.known = true
	p.expires = p.left.Add(-1) == 0
}

// noteFed notes the key of a record that is given to code which finds the keys itself, such as a command.
func (p *keyProbe) noteFed(key []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.several = p.several || p.known && !bytes.Equal(key, p.key)
	p.key = append(p.key[:0], key...)
	p.known = true
	p.left.Add(-1)
}

// endFeed says that the last record has been given. All of a small input may still be in a command's pipe, so from
// now on the key is known only if there was just one.
func (p *keyProbe) endFeed() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.known = p.known && !p.several
}

// report returns the key in quotes, or "" if it is not known.
func (p *keyProbe) report() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.text == nil {
		return ""
	}
	p.left.Store(notesPerReport)
	key, known := p.key, p.known
	p.known = p.known && !p.expires
	if p.ask != nil {
		key, known = p.ask()
	}
	if !known {
		return ""
	}
	return Quote(p.text(key))
}

// AskForKey has the attempt's reports call ask for the key that the reducer is at, until stop returns. It is for a
// reducer that takes keys ahead of its work.
func (a *Attempt) AskForKey(ask func() (key []byte, known bool)) (stop func()) {
	p := &a.meter.key
	set := func(ask func() ([]byte, bool)) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ask = ask
	}
	set(ask)
	return func() { set(nil) }
}
