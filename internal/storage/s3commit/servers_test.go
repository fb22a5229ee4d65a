package s3commit_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/s3"
	"github.com/sheaf-mr/sheaf/internal/storage/s3commit"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func siteLike(t *testing.T, dialect s3test.Dialect) Site {
	t.Parallel()
	return storagetest.Bucket(t, dialect.Serve(t))
}

func TestOtherServersHoldAnOutput(t *testing.T) {
	for name, dialect := range map[string]s3test.Dialect{"Ceph": s3test.LikeCeph, "R2": s3test.LikeR2} {
		t.Run(name, func(t *testing.T) {
			s := siteLike(t, dialect)
			b := s.Start("first", "")
			s.Finish(b, s.StageParts(b, "a\n", "b\n"))
			s.StageParts(s.Start("second", ""), "c\n")
			b = s.Start("third", "second")
			s.Finish(b, s.StageParts(b, "d\n"))
			s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "d\n"})
		})
	}
}

func TestABucketThatForbidsPresignedRequestsHoldsAnOutput(t *testing.T) {
	s := siteLike(t, s3test.Dialect{MatchesOnDelete: true})
	s.Server.Inject(s3test.Refuse(http.StatusForbidden, "AccessDenied"), func(r *http.Request) bool {
		return r.URL.Query().Has("X-Amz-Expires")
	})
	b := s.Start("first", "")
	s.Finish(b, s.StageParts(b, "a\n", "b\n"))
	b = s.Start("second", "")
	s.Finish(b, s.StageParts(b, "c\n"))
	s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "c\n"})
}

func TestAWorkerFindsTheFenceItself(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		s.Write("out/"+storage.SuccessName, "")
		s.Write("out/part-00001", "old\n")
		s.Start("job", "")
		// This client has not probed the bucket.
		worker := s.Attach(s3commit.New(testkit.Must(s3.New(storagetest.Settings(s.Server))), s.At("out")), "job")
		s.Finish(worker, s.StageParts(worker, "a\n"))
		s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "a\n"})
	})
}

func TestALateTombstoneDoesNotJoinTheResult(t *testing.T) {
	s := siteLike(t, s3test.LikeOpenSeaweedFS)
	s.Write("out/"+storage.SuccessName, "")
	s.Write("out/part-00001", "old\n")
	b := s.Start("job", "")
	manifest := s.StageParts(b, "a\n")
	frozen := s.Attach(stepped(s, func(op, key string) {
		if op == "complete" && key == "out/part-00001" {
			testkit.Check(s, b.Publish(s.Context(), "2-2", manifest))
			// Were it completed, a process that died next would leave it in the result.
			testkit.Equal(s.T, s.Server.Uploads("out/part-00001"), nil)
		}
	}), "job")
	storagetest.WantClass(s.T, frozen.Publish(s.Context(), "2-1", manifest), model.Problem_CLASS_ABANDONED)
	testkit.Equal(s.T, s.Server.List("out/part-"), []string{"00000"})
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
			s.Write("out/"+storage.SuccessName, "")
			method, parameter, _ := strings.Cut(c.request, " ")
			s.Server.Inject(c.fault, func(r *http.Request) bool { return r.Method == method && r.URL.Query().Has(parameter) })
			err := s.Out().Take(s.Context(), &model.Owner{Job: "job"}, "", nil)
			storagetest.WantError(t, err, "cannot hold a job's output safely: the server lacks "+c.lacks)
			s.WantOutput(map[string]string{storage.SuccessName: ""})
		})
	}
}

// With no parts, no missing pending upload tells the commit that its job has ended.
func TestALateCommitDoesNotBringItsJobBack(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		s.Start("first", "")
		woken := false
		frozen := s.Attach(stepped(s, func(op, _ string) {
			if op == "write" && !woken {
				woken = true
				b := s.Start("second", "first")
				s.Finish(b, s.StageParts(b, "a\n"))
			}
		}), "first")
		storagetest.WantError(s.T, frozen.Publish(s.Context(), "2-1", storage.Manifest{}), "no longer owns")
		s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "a\n"})
	})
}

func TestALateCommitDoesNotVouchForTheNextJob(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		manifest := s.StageParts(s.Start("first", ""), "a\n")
		frozen := s.Attach(stepped(s, func(op, _ string) {
			if op == "begin" {
				s.Start("second", "first")
			}
		}), "first")
		storagetest.WantError(s.T, frozen.Publish(s.Context(), "2-1", manifest), "no longer owns")
		testkit.Equal(s.T, append(s.Server.List("out/"+storage.SuccessName), s.Server.Uploads("out/")...), nil)
	})
}

func TestALateDeletionSparesTheNextOwnersRecord(t *testing.T) {
	for name, rival := range map[string]func(Site, storage.JobOutput) storage.JobOutput{
		"take-over": func(s Site, _ storage.JobOutput) storage.JobOutput { return s.Start("second", "first") },
		"second clean-up": func(s Site, first storage.JobOutput) storage.JobOutput {
			testkit.Check(s, first.CleanUp(s.Context()))
			return s.Start("second", "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			storagetest.OnEveryBucket(t, func(s Site) {
				first := s.Start("first", "")
				var next storage.JobOutput
				frozen := s.Attach(stepped(s, func(op, key string) {
					if op == "delete" && strings.HasSuffix(key, storage.OwnerName) {
						next = rival(s, first)
					}
				}), "first")
				testkit.Check(s, frozen.CleanUp(s.Context()))
				s.Finish(next, s.StageParts(next, "a\n"))
				s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "a\n"})
			})
		})
	}
}

func TestATakeOverOutlivesTheDeletionOfItsRecord(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		s.Start("first", "")
		s.Write("out/"+recordName, `{"format": 1, "job": "first", "phase": "PHASE_RELEASING"}`)
		waits := 0
		p := stepped(s, func(op, _ string) {
			if op == "wait" {
				waits++
				s.Remove("out/" + recordName)
			}
		})
		testkit.Check(s, p.Take(s.Context(), &model.Owner{Job: "second"}, "first", nil))
		testkit.Check(s, p.Owned(s.Context(), "second"))
		testkit.Equal(s.T, waits, 1)
	})
}

func TestUploadsUnderDeeperPrefixesAreAborted(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		j := s.Start("job", "")
		_, err := j.Stage(s.Context(), storage.StagedFile{Claim: &model.Claim{Attempt: "1-1"}, Name: "day=1/a b.csv"})
		testkit.Check(s, err)
		testkit.Check(s, j.CleanUp(s.Context()))
		s.WantOutput(map[string]string{})
	})
}

// stageAsBefore leaves a part as release 0.1 did: with no intent, and no format in what it stores of the upload.
func stageAsBefore(s Site, job, text string) storage.Manifest {
	s.Start(job, "")
	claim := &model.Claim{Attempt: "1-1"}
	upload, err := s.Client.Begin(s.Context(), s.At("out/part-00000"), "")
	testkit.Check(s, err)
	w := s.Client.Write(s.Context(), upload)
	defer w.Close()
	_, err = w.Write([]byte(text))
	testkit.Check(s, errors.Join(err, w.Finish()))
	pending, err := json.Marshal(map[string]any{"id": upload.ID, "tag": upload.Tag, "etags": upload.ETags, "size": len(text)})
	testkit.Check(s, err)
	s.Write("out/_sheaf/"+job+"/parts/"+storage.AttemptFileName(claim), string(pending))
	return storage.ManifestOf([]*model.Outcome{{Claim: claim, Result: &model.Result{Size: int64(len(text))}}}, nil)
}

func TestACommitOfTheLastReleaseIsFinished(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		manifest := stageAsBefore(s, "job", "a\n")
		// It had begun to remove an earlier result.
		s.Write("out/_sheaf/"+storage.OwnerName, `{"format": 1, "job": "job", "phase": "PHASE_RETIRING", "commit": "1-9"}`)
		s.Write("out/part-00001", "Sheaf is deleting this object.\n")
		s.Finish(s.Attach(s.Out(), "job"), manifest)
		s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "a\n"})
	})
}

func TestAPartOfTheLastReleaseIsFencedToo(t *testing.T) {
	storagetest.OnEveryBucket(t, func(s Site) {
		manifest := stageAsBefore(s, "first", "a\n")
		frozen := s.Attach(stepped(s, func(op, _ string) {
			if op == "complete" {
				b := s.Start("second", "first")
				s.Finish(b, s.StageParts(b, "b\n"))
			}
		}), "first")
		storagetest.WantError(s.T, frozen.Publish(s.Context(), "2-1", manifest), "no longer owns")
		s.WantOutput(map[string]string{storage.SuccessName: "", "part-00000": "b\n"})
	})
}
