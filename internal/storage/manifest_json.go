package storage

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"
)

// manifestFormat is the version of _manifest.json, which has a line for each file, in the order of CompareNames:
//
//	{"sheaf_manifest":1,"layout":{"results":[{"name":"","partition_by":["lang"]}]},"files":[
//	{"name":"lang=en/part-00000.csv","size":12,"xxh3":"9f0c53a1d2e47b68"}
//	]}
const manifestFormat = 1

type jsonFile struct {
	Name string `json:"name"`
	// ExactName is set only if the name is not UTF-8, which a JSON string cannot hold.
	ExactName []byte `json:"name_base64,omitempty"`
	Size      int64  `json:"size"`
	Digest    string `json:"xxh3"`
}

// WriteJSON writes the text of _manifest.json. It names no attempt, so it is the same under any fault.
func (m Manifest) WriteJSON(to io.Writer) error {
	out := bufio.NewWriter(to) // It keeps its first error for Flush.
	layout, err := json.Marshal(m.Layout)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, `{"sheaf_manifest":%d,"layout":%s,"files":[`, manifestFormat, layout)
	separator := "\n"
	for file := range m.All() {
		entry := jsonFile{Name: file.Name, Size: file.Size, Digest: fmt.Sprintf("%016x", file.Digest)}
		if !utf8.ValidString(file.Name) {
			entry.ExactName = []byte(file.Name)
		}
		text, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s%s", separator, text)
		separator = ",\n"
	}
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}

// ReadManifestJSON returns the files that a _manifest.json lists. None of their names leads out of the output. path is
// only for messages. An error of the reader is returned as it is, and any other is permanent.
func ReadManifestJSON(path string, from io.Reader) (FileList, error) {
	list, _, err := ReadManifestAndLayout(path, from)
	return list, err
}

// ReadManifestAndLayout is ReadManifestJSON for a reader of the results.
func ReadManifestAndLayout(path string, from io.Reader) (FileList, Layout, error) {
	var layout Layout
	source := &errorKeeper{Reader: from}
	list, err := decodeManifest(json.NewDecoder(source), &layout)
	switch {
	case source.err != nil:
		return FileList{}, layout, source.err
	case errors.Is(err, errNewerManifest):
		return FileList{}, layout, Permanent("%s was written by a newer Sheaf: upgrade sheaf", path)
	case err != nil:
		return FileList{}, layout, Permanent("%s is not as Sheaf wrote it (%v), so Sheaf cannot tell which files there are its own: "+
			"remove the output, or choose another", path, err)
	}
	return list, layout, nil
}

var errNewerManifest = errors.New("newer format")

// decodeManifest holds one file's text at a time. It takes the keys in any order, as a tool may have rewritten them.
func decodeManifest(d *json.Decoder, layout *Layout) (list FileList, err error) {
	if err := expect(d, '{'); err != nil {
		return list, err
	}
	format := 0
	for d.More() {
		key, err := d.Token()
		switch {
		case err != nil:
		case key == "sheaf_manifest":
			err = d.Decode(&format)
		case key == "layout":
			err = d.Decode(layout)
		case key == "files":
			err = decodeFiles(d, &list)
		default:
			err = d.Decode(new(json.RawMessage))
		}
		if err != nil {
			return list, err
		}
		if format > manifestFormat {
			return list, errNewerManifest
		}
	}
	if format != manifestFormat {
		return list, errors.New("it has no version")
	}
	return list, expect(d, '}')
}

func decodeFiles(d *json.Decoder, list *FileList) error {
	if err := expect(d, '['); err != nil {
		return err
	}
	for d.More() {
		var entry jsonFile
		if err := d.Decode(&entry); err != nil {
			return err
		}
		if entry.ExactName != nil {
			entry.Name = string(entry.ExactName)
		}
		digest, err := strconv.ParseUint(entry.Digest, 16, 64)
		if err != nil || entry.Size < 0 {
			return fmt.Errorf("%q has no size or no digest", entry.Name)
		}
		if err := list.Add(ListedFile{entry.Name, entry.Size, digest}); err != nil {
			return err
		}
	}
	return expect(d, ']')
}

func expect(d *json.Decoder, want json.Delim) error {
	token, err := d.Token()
	if err == nil && token != want {
		return fmt.Errorf("a %v is missing at byte %d", want, d.InputOffset())
	}
	return err
}

// An errorKeeper lets its user tell a failure to read from a fault in what was read.
type errorKeeper struct {
	io.Reader
	err error
}

func (r *errorKeeper) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if Ignore(err, io.EOF) != nil {
		r.err = err
	}
	return n, err
}
