package storage

import (
	"container/heap"
	"context"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A StagedList is the files that one winner has staged with StageFiles.
type StagedList struct {
	// Claim and Task are as in a ManifestEntry.
	Claim *model.Claim
	Task  model.TaskID
	Files FileList
	// Stays is ManifestEntry.Stays for all of them.
	Stays bool
}

// listsAtOnce is how many lists are read at the same time.
const listsAtOnce = 16

// ReadLists returns the lists of those winners that have files, for Manifest.Lists. known has the lists of published results.
func ReadLists(ctx context.Context, from Committer, winners []*model.Outcome, known model.Known) ([]StagedList, error) {
	winners = slices.DeleteFunc(slices.Clone(winners), func(w *model.Outcome) bool { return w.Result.GetFiles() == nil })
	lists := make([]StagedList, len(winners))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listsAtOnce)
	for i, winner := range winners {
		group.Go(func() (err error) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			defer ReportProgress(ctx)
			lists[i], err = readList(ctx, from, winner, known)
			return err
		})
	}
	return lists, group.Wait()
}

func readList(ctx context.Context, from Committer, winner *model.Outcome, known model.Known) (list StagedList, err error) {
	list = StagedList{Claim: winner.Claim, Task: winner.Claim.TaskID(), Stays: winner.Result.Origin.GetPublished()}
	data := known.Of(winner.Result).GetFiles()
	if !list.Stays {
		list.Claim = winner.Maker()
		if data, err = from.ReadList(ctx, list.Claim); err != nil {
			return list, err
		}
	}
	if list.Files, err = DecodeFileList(data, winner.Result.Files); err != nil {
		return list, Permanent("the list of the files that attempt %s has staged is corrupt: %v; run the job again with --fresh",
			list.Claim.Attempt, err)
	}
	return list, nil
}

// Plain reports whether the result is only parts that lie directly in the output. Any other has a _manifest.json.
func (m Manifest) Plain() bool {
	return len(m.Lists) == 0 && m.Layout.plain() &&
		!slices.ContainsFunc(m.Parts, func(part ManifestEntry) bool { return strings.Contains(part.Name, "/") })
}

// Len counts the files that All yields.
func (m Manifest) Len() int {
	n := len(m.Parts)
	for _, list := range m.Lists {
		n += list.Files.Len()
	}
	return n
}

// All yields the parts and the listed files, in the order of CompareNames. Files of one name come in the order of their tasks.
func (m Manifest) All() iter.Seq[ManifestEntry] {
	return func(yield func(ManifestEntry) bool) {
		heads := make(mergeHeap, 0, len(m.Parts)+len(m.Lists))
		for _, part := range m.Parts {
			heads = append(heads, &mergeHead{entry: part})
		}
		for _, list := range m.Lists {
			entry := ManifestEntry{StagedFile: StagedFile{Claim: list.Claim}, Task: list.Task, Listed: true, Stays: list.Stays}
			head := &mergeHead{entry: entry, rest: list.Files.cursor()}
			if head.advance() {
				heads = append(heads, head)
			}
		}
		heap.Init(&heads)
		for len(heads) > 0 && yield(heads[0].entry) {
			if heads[0].advance() {
				heap.Fix(&heads, 0)
			} else {
				heap.Pop(&heads)
			}
		}
	}
}

// Files is All without the attempts: what _manifest.json lists.
func (m Manifest) Files() iter.Seq[ListedFile] {
	return func(yield func(ListedFile) bool) {
		for file := range m.All() {
			if !yield(ListedFile{file.Name, file.Size, file.Digest}) {
				return
			}
		}
	}
}

// A mergeHead is a part, or the next file of a list.
type mergeHead struct {
	entry ManifestEntry
	rest  listCursor
}

func (h *mergeHead) advance() bool {
	more := h.rest.next()
	h.entry.Name, h.entry.Size, h.entry.Digest = h.rest.file.Name, h.rest.file.Size, h.rest.file.Digest
	return more
}

type mergeHeap []*mergeHead

func (h mergeHeap) Len() int      { return len(h) }
func (h mergeHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *mergeHeap) Push(x any)   { *h = append(*h, x.(*mergeHead)) }

func (h mergeHeap) Less(i, j int) bool {
	a, b := &h[i].entry, &h[j].entry
	if order := CompareNames(a.Name, b.Name); order != 0 {
		return order < 0
	}
	return a.Task.Compare(b.Task) < 0
}

func (h *mergeHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
