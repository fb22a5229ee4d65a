// Package wheels builds Python packages for tests, so that uv needs no network.
package wheels

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// Write puts a wheel in dir, and returns its file's name. Its one module has the package's name, and the constant VERSION.
func Write(t testing.TB, dir, name, version string) string {
	t.Helper()
	info := fmt.Sprintf("%s-%s.dist-info/", name, version)
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, file := range [][2]string{
		{name + ".py", fmt.Sprintf("VERSION = %q\n", version)},
		{info + "METADATA", fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)},
		{info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"},
		{info + "RECORD", name + ".py,,\n"},
	} {
		_, err := testkit.Must(archive.Create(file[0])).Write([]byte(file[1]))
		testkit.Check(t, err)
	}
	testkit.Check(t, archive.Close())
	file := fmt.Sprintf("%s-%s-py3-none-any.whl", name, version)
	testkit.Check(t, os.MkdirAll(dir, 0o777))
	testkit.Check(t, os.WriteFile(filepath.Join(dir, file), content.Bytes(), 0o666))
	return file
}
