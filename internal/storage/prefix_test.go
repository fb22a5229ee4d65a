package storage

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func (s site) client() *s3.Client { return s.output().(prefix).client }

func TestAnOutputLeavesItsNeighboursAlone(t *testing.T) {
	onEveryBucket(t, func(s site) {
		others := []string{"out.bak", "out/deeper/part-00000", "out/video", "out2/_SUCCESS", "out2/_sheaf/job/blobs/a", "out2/part-00000"}
		for _, key := range others {
			_, err := s.client().Begin(s.Context(), s.at(key), "")
			testkit.Check(s, err)
		}
		s.write("out2/part-00007", "theirs")
		s.stageParts(s.start("first", "", nil), "a\n", "b\n")
		b := s.start("second", "first", nil)
		s.finish(b, s.stageParts(b, "c\n"))
		testkit.Equal(s.T, slices.Sorted(slices.Values(s.server.Uploads("out"))), others)
		testkit.Equal(s.T, s.server.Contents("out"), map[string]string{"/_SUCCESS": "", "/part-00000": "c\n", "2/part-00007": "theirs"})
	})
}

// The parts of all three jobs have the same bytes, and so the same ETag, as has every _SUCCESS.
func TestALateDeletionSparesALaterResult(t *testing.T) {
	for _, name := range []string{successName, "part-00001"} {
		t.Run(name, func(t *testing.T) {
			onEveryBucket(t, func(s site) {
				b := s.start("first", "", nil)
				s.finish(b, s.stageParts(b, "a\n", "a\n"))
				frozen := s.start("second", "", nil).(prefixJob)
				winners := s.stageParts(frozen, "a\n")
				frozen.client = frozen.client.Stepped(func(op, url string) {
					if op == "delete" && url == s.at("out/"+name) {
						b := s.start("third", "second", nil)
						s.finish(b, s.stageParts(b, "a\n", "a\n"))
					}
				})
				wantError(s.T, frozen.Publish(s.Context(), "2-1", winners), "no longer owns")
				s.holds(map[string]string{successName: "", "part-00000": "a\n", "part-00001": "a\n"})
			})
		})
	}
}

func TestALateCleanUpSparesTheNextJob(t *testing.T) {
	onEveryBucket(t, func(s site) {
		frozen := s.start("first", "", nil).(prefixJob)
		var next oldBackend
		var winners []*model.Outcome
		frozen.client = frozen.client.Stepped(func(op, _ string) {
			if op == "list the uploads under" && next == nil {
				next = s.start("second", "first", nil)
				winners = s.stageParts(next, "a\n")
			}
		})
		testkit.Check(s, frozen.CleanUp(s.Context()))
		s.finish(next, winners)
		s.holds(map[string]string{successName: "", "part-00000": "a\n"})
	})
}

func TestATakeOverAbortsUploads(t *testing.T) {
	onEveryBucket(t, func(s site) {
		s.stageParts(s.start("first", "", nil), "a\n")
		s.start("second", "first", nil)
		testkit.Equal(s.T, append(s.server.Uploads("out/"), s.server.List("out/_sheaf/first")...), nil)
	})
}

func TestAnUploadThatIsGoneLeavesTheOldResultWhole(t *testing.T) {
	onEveryBucket(t, func(s site) {
		b := s.start("first", "", nil)
		s.finish(b, s.stageParts(b, "old\n"))
		b = s.start("second", "", nil)
		winners := s.stageParts(b, "new\n")
		b.Discard(winners[0].Claim, true)
		err := b.Publish(s.Context(), "2-1", winners)
		wantClass(s.T, err, model.Problem_CLASS_PERMANENT)
		wantError(s.T, err, s.at("out/part-00000"))
		testkit.Check(s, b.CleanUp(s.Context()))
		s.holds(map[string]string{successName: "", "part-00000": "old\n"})
	})
}

func TestAnAttemptThatFailsAbortsItsUploads(t *testing.T) {
	onEveryBucket(t, func(s site) {
		sink, err := s.start("job", "", nil).Stage(s.Context(), &model.Claim{Attempt: "1-1"}, true)
		testkit.Check(s, err)
		testkit.Equal(s.T, len(s.server.Uploads("out/")), 1)
		testkit.Check(s, sink.Close())
		testkit.Equal(s.T, s.server.Uploads("out/"), nil)
	})
}

func TestMarkersOfDirectoriesAreNotFiles(t *testing.T) {
	t.Parallel()
	server := serve(t, "gofakes3") // SeaweedFS has real directories, and cleans its keys.
	s := site{t, "s3://" + server.Bucket, server}
	for _, key := range []string{"in", "in/", "in/a/", "in/a_$folder$", "out/"} {
		s.write(key, "")
	}
	s.write("in/a//b", "x")
	files, err := List(t.Context(), []string{s.at("in"), s.root}, "")
	testkit.Check(t, err)
	testkit.Equal(t, []string{files[0].Path, files[len(files)-1].Path}, []string{s.at("in/a//b"), s.at("in")})
	testkit.Equal(t, len(files), 2)
	holding, err := s.output().Inspect(t.Context())
	testkit.Check(t, err)
	testkit.Equal(t, holding, OutputState{})
}

func TestNamedObjectsAreLookedUpSideBySide(t *testing.T) {
	t.Parallel()
	server := serve(t, "gofakes3")
	server.Write("a", "a")
	server.Write("b", "b")
	meet := make(chan bool)
	server.Inject(func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		select {
		case meet <- true:
		case <-meet:
		case <-r.Context().Done():
		}
		storage.ServeHTTP(w, r)
	}, func(*http.Request) bool { return true })
	files, err := List(t.Context(), []string{server.URL("b"), server.URL("a")}, "")
	testkit.Check(t, err)
	testkit.Equal(t, []string{files[0].Path, files[1].Path}, []string{server.URL("b"), server.URL("a")})
}

func TestAJobGetsThroughEveryPassingFault(t *testing.T) {
	for name, fault := range map[string]s3test.Fault{
		"throttled": s3test.Throttle, "failed": s3test.Fail, "request cut": s3test.CutRequest, "reply cut": s3test.CutReply,
	} {
		t.Run(name, func(t *testing.T) {
			onEveryBucket(t, func(s site) {
				s.write("out/"+successName, "")
				s.write("out/part-00001", "old\n")
				text := noise(100_000)
				s.write("in/a", text)
				// Each kind of request on each key fails the first time, and after that now and then.
				seen, rng := map[string]bool{}, rand.New(rand.NewPCG(1, 1))
				heal := s.server.Inject(fault, func(r *http.Request) bool {
					op, _, _ := strings.Cut(r.URL.RawQuery, "=")
					op += r.Method + r.URL.Path
					defer func() { seen[op] = true }()
					return !seen[op] || rng.IntN(8) == 0
				})
				b := s.start("job", "", nil, BlobOf([]byte("plan")))
				source, err := b.Open(s.Context(), s.list("in"))
				got, err := readRange(source, err, 1, 99_999)
				testkit.Check(s, err)
				s.finish(b, s.stageParts(b, got))
				if struck := heal(); struck < 20 {
					s.Errorf("only %d requests failed", struck)
				}
				s.holds(map[string]string{successName: "", "part-00000": text[1:]})
			})
		})
	}
}
