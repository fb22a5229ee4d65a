// Buildwheel packs a sheaf binary and the Python package as a wheel, which installs both. scripts/release runs it:
//
//	buildwheel BINARY OS/ARCH VERSION DIR
//
// The format is that of Python's "Binary distribution format" specification. The same arguments give the same bytes.
package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/python"
)

// platforms has each target's tags. The binary is static, so on Linux any C library will do.
var platforms = map[string][]string{
	"linux/amd64":  {"manylinux_2_17_x86_64", "musllinux_1_1_x86_64"},
	"linux/arm64":  {"manylinux_2_17_aarch64", "musllinux_1_1_aarch64"},
	"darwin/amd64": {"macosx_12_0_x86_64"},
	"darwin/arm64": {"macosx_12_0_arm64"},
}

const metadata = `Metadata-Version: 2.1
Name: sheaf
Version: %s
Summary: MapReduce in one binary that does not lose your job
Requires-Python: >=3.10
Classifier: Typing :: Typed
`

type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

func main() {
	if len(os.Args) != 5 {
		fmt.Fprintln(os.Stderr, "usage: buildwheel BINARY OS/ARCH VERSION DIR")
		os.Exit(2)
	}
	if err := build(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		fmt.Fprintln(os.Stderr, "buildwheel:", err)
		os.Exit(1)
	}
}

func build(binaryPath, target, goVersion, dir string) error {
	tags := platforms[target]
	if tags == nil {
		return fmt.Errorf("no tag of a wheel is known for %s", target)
	}
	version, err := pythonVersion(goVersion)
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(binaryPath)
	if err != nil {
		return err
	}
	archive, err := pack(contents(binary, version, tags))
	if err != nil {
		return err
	}
	name := fmt.Sprintf("sheaf-%s-py3-none-%s.whl", version, strings.Join(tags, "."))
	return os.WriteFile(filepath.Join(dir, name), archive, 0o644)
}

// moduleVersion matches a release, with any pre-release, the time and hash of an untagged commit, and the mark of edits.
var moduleVersion = regexp.MustCompile(`^(\d+\.\d+\.\d+)(?:-(a|b|rc)(?:lpha|eta)?\.?(\d+))?(?:[-.](?:0\.)?(\d{14})-([0-9a-f]+))?(\+dirty)?$`)

// pythonVersion spells a Go module's version as PEP 440 requires, and so that versions keep their order.
func pythonVersion(goVersion string) (string, error) {
	match := moduleVersion.FindStringSubmatch(goVersion)
	if match == nil {
		return "", fmt.Errorf("the version %s has no spelling in Python: tag a release as v1.2.0 or v1.2.0-rc.1", goVersion)
	}
	release, pre, when, commit, dirty := match[1], match[2]+match[3], match[4], match[5], match[6]
	switch {
	case when == "":
		return release + pre + dirty, nil
	case pre != "":
		pre += ".post0"
	}
	return release + pre + ".dev" + when + "+" + commit + strings.ReplaceAll(dirty, "+", "."), nil
}

func contents(binary []byte, version string, tags []string) []file {
	var files []file
	modules, _ := fs.Glob(python.Source, "sheaf/*") // The pattern is well formed, and what is embedded can be read.
	for _, name := range modules {
		source, _ := python.Source.ReadFile(name)
		files = append(files, file{name, 0o644, source})
	}
	wheel := []byte("Wheel-Version: 1.0\nGenerator: sheaf\nRoot-Is-Purelib: false\n")
	for _, tag := range tags {
		wheel = fmt.Appendf(wheel, "Tag: py3-none-%s\n", tag)
	}
	stem := "sheaf-" + version
	files = append(files,
		file{"sheaf/py.typed", 0o644, nil},
		// Installers put these on the PATH as they are, so the command does not start Python first.
		file{stem + ".data/scripts/sheaf", 0o755, binary},
		file{stem + ".dist-info/METADATA", 0o644, fmt.Appendf(nil, metadata, version)},
		file{stem + ".dist-info/WHEEL", 0o644, wheel})

	var record []byte
	for _, f := range files {
		sum := sha256.Sum256(f.content)
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", f.name, base64.RawURLEncoding.EncodeToString(sum[:]), len(f.content))
	}
	recordName := stem + ".dist-info/RECORD"
	return append(files, file{recordName, 0o644, fmt.Appendf(record, "%s,,\n", recordName)})
}

func pack(files []file) ([]byte, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(f.mode)
		w, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
