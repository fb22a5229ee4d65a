package storage

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func siteLike(t *testing.T, dialect s3test.Dialect) site {
	t.Parallel()
	server := reach(t, dialect.Serve(t))
	return site{t, "s3://" + server.Bucket, server}
}

func TestOtherServersHoldAnOutput(t *testing.T) {
	for name, dialect := range map[string]s3test.Dialect{"Ceph": s3test.LikeCeph, "R2": s3test.LikeR2} {
		t.Run(name, func(t *testing.T) {
			s := siteLike(t, dialect)
			b := s.start("first", "", nil)
			s.finish(b, s.stageParts(b, "a\n", "b\n"))
			s.stageParts(s.start("second", "", nil), "c\n")
			b = s.start("third", "second", nil)
			s.finish(b, s.stageParts(b, "d\n"))
			s.holds(map[string]string{successName: "", "part-00000": "d\n"})
		})
	}
}

func TestABucketThatForbidsPresignedRequestsHoldsAnOutput(t *testing.T) {
	s := siteLike(t, s3test.Dialect{MatchesOnDelete: true})
	s.server.Inject(s3test.Refuse(http.StatusForbidden, "AccessDenied"), func(r *http.Request) bool {
		return r.URL.Query().Has("X-Amz-Expires")
	})
	b := s.start("first", "", nil)
	s.finish(b, s.stageParts(b, "a\n", "b\n"))
	b = s.start("second", "", nil)
	s.finish(b, s.stageParts(b, "c\n"))
	s.holds(map[string]string{successName: "", "part-00000": "c\n"})
}

func TestAWorkerFindsTheFenceItself(t *testing.T) {
	onEveryBucket(t, func(s site) {
		s.write("out/"+successName, "")
		s.write("out/part-00001", "old\n")
		worker := s.start("job", "", nil).(prefixJob)
		worker.client = clientOf(s.T, s.server, s.server)
		s.finish(worker, s.stageParts(worker, "a\n"))
		s.holds(map[string]string{successName: "", "part-00000": "a\n"})
	})
}

func TestALateTombstoneDoesNotJoinTheResult(t *testing.T) {
	s := siteLike(t, s3test.LikeOpenSeaweedFS)
	s.write("out/"+successName, "")
	s.write("out/part-00001", "old\n")
	b := s.start("job", "", nil)
	winners := s.stageParts(b, "a\n")
	frozen := b.(prefixJob)
	frozen.client = frozen.client.Stepped(func(op, url string) {
		if op == "complete" && url == s.at("out/part-00001") {
			testkit.Check(s, b.Publish(s.Context(), "2-2", winners))
			// Were it completed, a process that died next would leave it in the result.
			testkit.Equal(s.T, s.server.Uploads("out/part-00001"), nil)
		}
	})
	wantClass(s.T, frozen.Publish(s.Context(), "2-1", winners), model.Problem_CLASS_ABANDONED)
	testkit.Equal(s.T, s.server.List("out/part-"), []string{"00000"})
}

func throttleOnce() s3test.Fault {
	var throttled atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, storage http.Handler) {
		if throttled.Swap(true) {
			storage.ServeHTTP(w, r)
		} else {
			s3test.Throttle(w, r, storage)
		}
	}
}

func TestAServerThatLacksAFenceIsRefused(t *testing.T) {
	answer := func(status int, body string) s3test.Fault {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(status)
			_, _ = w.Write([]byte(body))
		}
	}
	for name, c := range map[string]struct {
		dialect s3test.Dialect
		// fault answers the requests that have this method and parameter.
		fault   s3test.Fault
		request string
		lacks   string
	}{
		"B2":               {dialect: s3test.LikeB2, lacks: "conditional writes"},
		"Garage":           {dialect: s3test.LikeGarage, lacks: "conditional writes"},
		"no If-Match":      {dialect: s3test.Dialect{Ignores: []string{"If-Match"}}, lacks: "conditional writes"},
		"no If-None-Match": {dialect: s3test.Dialect{Ignores: []string{"If-None-Match"}}, lacks: "conditional writes"},
		"no fence":         {dialect: s3test.Dialect{IgnoresExpiry: true}, lacks: "a way to refuse a late deletion"},

		"no fence, and busy": {
			dialect: s3test.Dialect{IgnoresExpiry: true}, fault: throttleOnce(), request: "DELETE X-Amz-Expires", lacks: "a way to",
		},

		"no abort":      {fault: answer(204, ""), request: "DELETE uploadId", lacks: "an abort"},
		"no uploads":    {fault: answer(200, "<ListMultipartUploadsResult/>"), request: "GET uploads", lacks: "a listing of a key's"},
		"late listings": {fault: answer(200, "<ListBucketResult/>"), request: "GET list-type", lacks: "listings that show"},
	} {
		t.Run(name, func(t *testing.T) {
			s := siteLike(t, c.dialect)
			s.write("out/"+successName, "")
			method, parameter, _ := strings.Cut(c.request, " ")
			s.server.Inject(c.fault, func(r *http.Request) bool { return r.Method == method && r.URL.Query().Has(parameter) })
			err := s.output().Take(s.Context(), &model.Owner{Job: "job"}, "", nil)
			wantError(t, err, "cannot hold a job's output safely: the server lacks "+c.lacks)
			s.holds(map[string]string{successName: ""})
		})
	}
}

// With no parts, no missing note tells the commit that its job has ended.
func TestALateCommitDoesNotBringItsJobBack(t *testing.T) {
	onEveryBucket(t, func(s site) {
		frozen, woken := s.start("first", "", nil).(prefixJob), false
		frozen.client = frozen.client.Stepped(func(op, _ string) {
			if op == "write" && !woken {
				woken = true
				b := s.start("second", "first", nil)
				s.finish(b, s.stageParts(b, "a\n"))
			}
		})
		wantError(s.T, frozen.Publish(s.Context(), "2-1", nil), "no longer owns")
		s.holds(map[string]string{successName: "", "part-00000": "a\n"})
	})
}

func TestALateCommitDoesNotVouchForTheNextJob(t *testing.T) {
	onEveryBucket(t, func(s site) {
		frozen := s.start("first", "", nil).(prefixJob)
		winners := s.stageParts(frozen, "a\n")
		frozen.client = frozen.client.Stepped(func(op, _ string) {
			if op == "begin to write" {
				s.start("second", "first", nil)
			}
		})
		wantError(s.T, frozen.Publish(s.Context(), "2-1", winners), "no longer owns")
		testkit.Equal(s.T, append(s.server.List("out/"+successName), s.server.Uploads("out/")...), nil)
	})
}

func TestALateDeletionSparesTheNextOwnersRecord(t *testing.T) {
	for name, rival := range map[string]func(site, oldBackend) oldBackend{
		"take-over": func(s site, _ oldBackend) oldBackend { return s.start("second", "first", nil) },
		"second clean-up": func(s site, first oldBackend) oldBackend {
			testkit.Check(s, first.CleanUp(s.Context()))
			return s.start("second", "", nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryBucket(t, func(s site) {
				first := s.start("first", "", nil)
				frozen := first.(prefixJob)
				var next oldBackend
				frozen.client = frozen.client.Stepped(func(op, url string) {
					if op == "delete" && strings.HasSuffix(url, ownerName) {
						next = rival(s, first)
					}
				})
				testkit.Check(s, frozen.CleanUp(s.Context()))
				s.finish(next, s.stageParts(next, "a\n"))
				s.holds(map[string]string{successName: "", "part-00000": "a\n"})
			})
		})
	}
}

func TestATakeOverOutlivesTheDeletionOfItsRecord(t *testing.T) {
	onEveryBucket(t, func(s site) {
		s.start("first", "", nil)
		p := s.output().(prefix)
		r, err := p.record(s.Context())
		testkit.Check(s, err)
		_, err = p.swap(s.Context(), r, r.Owner, model.Owner_PHASE_RELEASING)
		testkit.Check(s, err)
		waits := 0
		p.client = p.client.Stepped(func(op, _ string) {
			if op == "wait for deletions in" {
				waits++
				s.remove("out/_sheaf/" + ownerName)
			}
		})
		testkit.Check(s, p.Take(s.Context(), &model.Owner{Job: "second"}, "first", nil))
		testkit.Check(s, p.Owned(s.Context(), "second"))
		testkit.Equal(s.T, waits, 1)
	})
}

func TestTwoCleanUpsDoNotKeepStoppingEachOther(t *testing.T) {
	t.Parallel()
	for lead := 0; lead < 24; lead += 2 {
		m, remove := media["like-minio"].open(t)
		w := &world{t: t, medium: m, jobs: map[string]*trialJob{}}
		job := firstJob(w, false)
		w.prepare(job, inTurn(takeOutput, stageParts, commitAs("2-1")))
		first, second := w.start(job, cleanUp), w.start(job, cleanUp)
		first.step(lead)
		// They take turns, and a wait for deletions lasts as long as twenty requests.
		waited := map[*process]int{}
		for turn := 0; first.going || second.going; turn++ {
			if turn > 300 {
				w.failf("neither ends")
			}
			for _, p := range []*process{first, second} {
				if strings.HasPrefix(p.op, "wait") && waited[p] < 20 {
					waited[p]++
					continue
				}
				waited[p] = 0
				p.step(1)
			}
		}
		testkit.Check(t, errors.Join(first.err, second.err))
		w.wantOnly(job)
		remove()
	}
}

func TestUploadsUnderDeeperPrefixesAreAborted(t *testing.T) {
	onEveryBucket(t, func(s site) {
		j := s.start("job", "", nil).(prefixJob)
		_, err := j.begin(s.Context(), s.at("out/day=1/a b.csv"))
		testkit.Check(s, err)
		testkit.Check(s, j.CleanUp(s.Context()))
		s.holds(map[string]string{})
	})
}

// stageAsBefore leaves a part as release 0.1 did: with no intent, and a note that has no format.
func (s site) stageAsBefore(job, text string) []*model.Outcome {
	j := s.start(job, "", nil).(prefixJob)
	claim := &model.Claim{Attempt: "1-1"}
	upload, err := j.client.Begin(s.Context(), s.at("out/part-00000"), "")
	testkit.Check(s, err)
	testkit.Check(s, j.send(s.Context(), upload, strings.NewReader(text)))
	note, err := json.Marshal(map[string]any{"id": upload.ID, "tag": upload.Tag, "etags": upload.ETags, "size": len(text)})
	testkit.Check(s, err)
	s.write("out/_sheaf/"+job+"/parts/"+attemptFile(claim), string(note))
	return []*model.Outcome{{Claim: claim, Result: &model.Result{Size: int64(len(text))}}}
}

func TestACommitOfTheLastReleaseIsFinished(t *testing.T) {
	onEveryBucket(t, func(s site) {
		winners := s.stageAsBefore("job", "a\n")
		// It had begun to remove an earlier result.
		s.write("out/_sheaf/"+ownerName, `{"format": 1, "job": "job", "phase": "PHASE_RETIRING", "commit": "1-9"}`)
		s.write("out/part-00001", "Sheaf is deleting this object.\n")
		s.finish(prefixJob{prefix: s.output().(prefix), id: "job"}, winners)
		s.holds(map[string]string{successName: "", "part-00000": "a\n"})
	})
}

func TestAPartOfTheLastReleaseIsFencedToo(t *testing.T) {
	onEveryBucket(t, func(s site) {
		winners := s.stageAsBefore("first", "a\n")
		frozen := prefixJob{prefix: s.output().(prefix), id: "first"}
		frozen.client = frozen.client.Stepped(func(op, _ string) {
			if op == "complete" {
				b := s.start("second", "first", nil)
				s.finish(b, s.stageParts(b, "b\n"))
			}
		})
		wantError(s.T, frozen.Publish(s.Context(), "2-1", winners), "no longer owns")
		s.holds(map[string]string{successName: "", "part-00000": "b\n"})
	})
}
