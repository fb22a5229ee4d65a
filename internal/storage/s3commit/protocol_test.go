package s3commit_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3commit"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestProtocolAgainstASuccessor(t *testing.T) { storagetest.AgainstASuccessor(t, kinds()) }

func TestProtocolAgainstASecondJob(t *testing.T) { storagetest.AgainstASecondJob(t, kinds()) }

func TestProtocolAgainstASecondJobThatFreezesToo(t *testing.T) {
	storagetest.AgainstASecondJobThatFreezesToo(t, kinds())
}

// SeaweedFS takes no file where a directory has just been until it has removed that, which no count of requests can bound.
func TestProtocolWithFiles(t *testing.T) {
	kinds := kinds()
	for i, kind := range kinds {
		if kind.Real.Name != "minio" {
			kinds[i].Real = nil
		}
	}
	storagetest.WithFiles(t, kinds)
}

func TestProtocolWithReuse(t *testing.T) { storagetest.WithReuse(t, kinds()) }

func TestTwoCleanUpsDoNotKeepFencingEachOther(t *testing.T) {
	storagetest.TwoCleanUps(t, storagetest.Kind{SetUp: setUp("like-minio")})
}

var every = flag.Bool("every", false, "stop at every request, which takes minutes")

func kinds() []storagetest.Kind {
	return []storagetest.Kind{
		kind("like-minio", "minio", 5, 19), kind("gofakes3", "seaweedfs", 11, 29), kind("like-open-seaweedfs", "open-seaweedfs", 7, 29),
	}
}

func kind(fake, imitated string, firstStride, secondStride int) storagetest.Kind {
	k := storagetest.Kind{
		Name: fake, SetUp: setUp(fake), Real: &storagetest.Kind{Name: imitated, SetUp: setUp(imitated)}, Replays: 2,
		Strides:          storagetest.Strides{First: firstStride, Second: secondStride},
		StridesWithFiles: storagetest.Strides{First: firstStride + 4, Second: 211},
	}
	if *every {
		k.Strides = storagetest.Strides{First: 1, Second: 1}
		k.StridesWithFiles = storagetest.Strides{First: 1, Second: 11}
		k.Replays = math.MaxInt
	}
	return k
}

// setUp makes all the outputs of one test in one bucket.
func setUp(name string) func(*testing.T) func() storagetest.Medium {
	return func(t *testing.T) func() storagetest.Medium {
		server := s3test.Kinds[name](t)
		steps := &stepper{server: server, transport: server, before: func(string, string) {}}
		client := steps.client()
		testkit.Check(t, client.Probe(t.Context(), server.URL("probe"))) // So that no process is stopped in that.
		outputs := 0
		return func() storagetest.Medium {
			server.ResetClock()
			outputs++
			key := fmt.Sprint("out", outputs)
			return &onS3{t: t, server: server, steps: steps, output: s3commit.New(client, server.URL(key)), key: key + "/", texts: map[string]string{}}
		}
	}
}

type onS3 struct {
	t      *testing.T
	server *s3test.Server
	steps  *stepper
	output storage.Output
	key    string
	// texts and owners are as of the last request that may have changed them, and touched names the objects since.
	texts   map[string]string
	owners  []string
	touched []string
}

// Connect relies on only one process running at a time: they share a client, whose stepper belongs to the one that runs.
func (m *onS3) Connect(pause func(string)) storage.Output {
	var before func(op, key string)
	before = func(op, key string) {
		if op == "send a part" { // No other process can tell that this has happened.
			return
		}
		name := strings.TrimPrefix(key, m.key)
		pause(op + " " + name)
		m.steps.before = before
		if op == "write" || op == "complete" || op == "delete" {
			m.touched = append(m.touched, name)
		}
	}
	m.steps.before = before
	return m.output
}

func (m *onS3) FencesParts() bool { return false }

func (m *onS3) Write(name, text string) {
	m.server.Write(m.key+name, text)
	m.touched = append(m.touched, name)
}

func (m *onS3) Remove() {
	for _, name := range m.server.List(m.key) {
		m.server.Remove(m.key + name)
	}
}

// lookAtOwner counts a job as the owner only once it has fenced the one before, and so is running. A record that MinIO
// has let a late write bring back has no blobs, and gives nobody the output.
func (m *onS3) lookAtOwner() {
	text, exists := m.server.Read(m.key + recordName)
	if !exists {
		m.owners = nil
		return
	}
	owner, err := storage.DecodeOwner(recordName, "", []byte(text))
	testkit.Check(m.t, err)
	if owner.Phase == model.Owner_PHASE_RUNNING && len(m.server.List(m.key+"_sheaf/"+owner.Job+"/blobs/")) > 0 {
		m.owners = []string{owner.Job}
	}
}

func (m *onS3) look() {
	for _, name := range m.touched {
		if name == recordName {
			m.lookAtOwner()
		}
		if strings.HasPrefix(name, "_sheaf/") || strings.HasPrefix(name, storage.KeptDirName) {
			continue
		}
		text, exists := m.server.Read(m.key + name)
		// A tombstone counts as deleted. One that stays is litter.
		m.texts[name] = text
		if !exists || strings.HasPrefix(text, "Sheaf is deleting") {
			delete(m.texts, name)
		}
	}
	m.touched = nil
}

func (m *onS3) Result() map[string]string {
	m.look()
	return maps.Clone(m.texts)
}

func (m *onS3) Owners() []string {
	m.look()
	return m.owners
}

func (m *onS3) Litter() []string {
	result := m.Result()
	return append(m.server.Uploads(m.key), slices.DeleteFunc(m.server.List(m.key), func(name string) bool {
		_, ok := result[name]
		return ok
	})...)
}
