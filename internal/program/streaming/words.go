package streaming

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Words cuts a command as Hadoop does: at spaces outside quotes, and at every quote that opens or closes.
func Words(text string) (words []string) {
	for end := " '\""; text != ""; {
		length := strings.IndexAny(text, end)
		if length < 0 {
			return append(words, text)
		}
		if length > 0 {
			words = append(words, text[:length])
		}
		if len(end) > 1 && text[length] != ' ' {
			end = text[length : length+1]
		} else {
			end = " '\""
		}
		text = text[length+1:]
	}
	return words
}

// argv finds a command's program, first in the task's directory and then on the PATH.
func argv(text, dir string) ([]string, error) {
	words := Words(text)
	if len(words) == 0 {
		return nil, fmt.Errorf("the command %q has no words", text)
	}
	program := words[0]
	if !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	}
	if info, err := os.Stat(program); err != nil || info.IsDir() {
		if program, err = exec.LookPath(words[0]); err != nil {
			return nil, fmt.Errorf("%q is neither in the task's directory nor on the PATH; check its name, or ship it with -files", words[0])
		}
	}
	words[0] = program
	if isBareScript(program) {
		words = append([]string{"/bin/sh"}, words...)
	}
	return words, nil
}

// isBareScript reports whether a file is text with no #! line.
func isBareScript(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head := make([]byte, 64)
	n, _ := f.Read(head) // What cannot be read fails when it is run.
	return !bytes.HasPrefix(head, []byte("#!")) && bytes.IndexByte(head[:n], 0) < 0
}
