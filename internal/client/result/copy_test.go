package result

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func printCSV(t *testing.T, parts ...string) (string, error) {
	dir := t.TempDir()
	testkit.Check(t, os.WriteFile(filepath.Join(dir, storage.SuccessName), nil, 0o600))
	for i, text := range parts {
		testkit.Check(t, os.WriteFile(filepath.Join(dir, storage.PartName(int32(i))+".csv"), []byte(text), 0o600))
	}
	var printed strings.Builder
	err := Print(t.Context(), &printed, dir, Options{})
	return printed.String(), err
}

func TestAHeaderOfManyBlocksIsPrintedOnce(t *testing.T) {
	header := `id,"` + strings.Repeat("a \"\"long\"\"\nname", 200_000) + "\"\n"
	got, err := printCSV(t, "", header, header+"1,x\n", "", header+"2,y\n")
	if err != nil || got != header+"1,x\n2,y\n" {
		t.Errorf("got %d bytes that end in %q, and %v", len(got), got[max(len(got)-30, 0):], err)
	}
}

func TestAHeaderThatNeverEndsHidesNoRows(t *testing.T) {
	_, err := printCSV(t, "a,b\n1,2\n", "a,\"b\n3,4\n")
	if err == nil || !strings.Contains(err.Error(), "part-00001.csv ends within its header") {
		t.Errorf("got %v", err)
	}
}
