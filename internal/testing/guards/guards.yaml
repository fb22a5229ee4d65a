# The code that keeps each guarantee of docs/reference/guarantees.md. Without a guard, that is with each `text` (which must occur
# exactly once) replaced by its `with`, the test must fail. scripts/remove-guards checks that.

# 1. A task has one winner, and only its files and counters are used.

- name: compare-and-swap
  rule: The store applies a change only if its compares hold.
  edits:
    - file: store/apply.go
      text: 'OpTxn(compares, '
      with: 'OpTxn(compares[:0], '
  package: store
  test: TestStandInKeepsTheContract

- name: first-copy-wins
  rule: A completion ends the task's other attempt.
  edits:
    - file: internal/sched/report.go
      text: 'other != nil {'
      with: 'other != nil && false {'
  package: internal/sched
  test: TestTranscripts/backup.txt

- name: late-report
  rule: The report of an attempt that has lost its claim changes nothing.
  edits:
    - file: internal/sched/report.go
      text: '(c.isStored() || workerLost)'
      with: '(true || workerLost)'
  package: internal/sched
  test: TestTranscripts/void.txt

- name: winners-counters
  rule: The counters of a winner that is replaced leave the totals.
  edits:
    - file: internal/sched/stage.go
      text: 'totals.add(winner, int64(sign))'
      with: 'totals.add(winner, 1)'
  package: internal/sched
  test: TestTranscripts/lose.txt

- name: own-file
  rule: Each attempt writes under its own name.
  edits:
    - file: internal/storage/names.go
      text: 'c.Task, c.Attempt)'
      with: 'c.Task, "")'
  package: internal/storage/dircommit
  test: TestEachAttemptHasAFileOfItsOwn

- name: fresh-winners
  rule: A worker reads the winners anew once they have changed.
  edits:
    - file: worker/job.go
      text: ' && w.inputs == claim.InputsVersion'
      with: ''
  package: worker
  test: TestLostInputNamesItsWinner/missing

- name: lose-names-attempt
  rule: A report of a missing file loses only the attempt that it names.
  edits:
    - file: internal/sched/fetch_failure.go
      text: ' && t.winner.Attempt() == named.Attempt'
      with: ''
  package: internal/sched
  test: TestTranscripts/lose.txt

- name: old-request
  rule: The leader drops a Sync that is not newer than the last.
  edits:
    - file: internal/sched/sync.go
      text: 'request.Sequence <= w.request.Sequence'
      with: 'false'
  package: coord
  test: TestAnOlderSyncIsAborted

- name: old-reply
  rule: A worker drops a reply that is not newer than the last.
  edits:
    - file: internal/sched/workerstate/state.go
      text: 'cmp.Compare(reply.Sequence, s.answered)'
      with: '1'
  package: internal/sched/workerstate
  test: TestAReplyThatIsNotNewerIsDropped

- name: start-once
  rule: A worker never starts an attempt twice.
  edits:
    - file: internal/sched/workerstate/state.go
      text: 'CompareAttempts(c.Attempt, seen) <= 0'
      with: 'CompareAttempts(c.Attempt, seen) <= 0 && false'
  package: internal/sched/workerstate
  test: TestAnAttemptNeverStartsTwice

- name: expiry-kills
  rule: A worker that is told that its lease has ended kills its attempts.
  edits:
    - file: internal/sched/workerstate/state.go
      text: 'kill := s.keepOnly(nil)'
      with: 'var kill []string'
  package: internal/sched/workerstate
  test: TestAnEndedLeaseKillsEverythingAndChangesTheID

- name: expiry-rejoins
  rule: It then joins under a new id.
  edits:
    - file: internal/sched/workerstate/state.go
      text: 's.self.Id = s.newID()'
      with: ''
  package: internal/sched/workerstate
  test: TestAnEndedLeaseKillsEverythingAndChangesTheID

# 2. No task is claimed before the stage before it is complete.

- name: barrier
  rule: A stage waits for every task of the one before it.
  edits:
    - file: internal/sched/job.go
      text: 'st.winners < st.Tasks'
      with: 'st.winners == 0'
  package: internal/sched
  test: TestTranscripts/job.txt

- name: barrier-after-loss
  rule: A stage waits again while a winner that it reads is lost.
  edits:
    - file: internal/sched/job.go
      text: 'j.stages[read].lost > 0'
      with: 'false'
  package: internal/sched
  test: TestTranscripts/lose.txt

- name: stored-state
  rule: A stage opens on completions that are stored, not on those in the same batch.
  edits:
    - file: internal/sched/report.go
      text: 'b.addTaskChange(j, t, change)'
      with: 'b.addTaskChange(j, t, change); if c.report.Problem == nil { j.putWinner(model.Entry{Record: model.Record{Value: c.report}, ModRevision: t.modRevision}) }'
  package: internal/testing/sim
  test: TestSeeds

- name: lose-alone
  rule: A loss shares its transaction with no other change of its job.
  edits:
    - file: internal/sched/failure.go
      text: 'return len(sources) > 0'
      with: 'return false'
  package: internal/sched
  test: TestTranscripts/lose.txt

# 3. A deposed leader changes nothing.

- name: fence
  rule: Every batch compares the fence.
  edits:
    - file: store/apply.go
      text: 'fenceIs(t.storeRevision), errDeposed, nested'
      with: 'clientv3.Compare(clientv3.ModRevision(leaderKey), ">", 0), errDeposed, nested'
  package: store
  test: TestADeposedLeaderChangesNothing

- name: later-term
  rule: Nobody takes the fence from a later Raft term.
  edits:
    - file: store/lead.go
      text: 'last.Term > self.Term || '
      with: ''
  package: store
  test: TestAnEarlierRaftTermCannotTakeTheFence

- name: restore-fence
  rule: After a restore, fences go on from the clock, so none repeats even if that backup has been restored before.
  edits:
    - file: store/lead.go
      text: 'max(last.Base, time.Now().UnixMicro())'
      with: 'max(last.Base, 0*time.Now().UnixMicro())'
  package: store
  test: TestNoFenceRepeatsAfterARestore

- name: doubt-ends-term
  rule: After a write that fails, and so may yet land, the leader starts again from the store.
  edits:
    - file: coord/term.go
      text: "case err != nil:\n\t\t\treturn err"
      with: "case err != nil:\n\t\t\tcontinue"
  package: coord
  test: TestAFailedWriteEndsTheTerm

- name: doubt-stops-writes
  rule: Until then it writes nothing more.
  edits:
    - file: internal/sched/leader/loop.go
      text: 'l.err == nil && l.waitsFor == nothing'
      with: 'l.waitsFor == nothing'
  package: internal/sched/leader
  test: TestNoWriteFollowsOneThatFailed

- name: doubt-stops-loop
  rule: The leader's loop does not go on as if a write that failed had changed nothing.
  edits:
    - file: internal/sched/leader/loop.go
      text: "l.stop(err)\n\t\treturn"
      with: "l.resume = nil\n\t\treturn"
  package: internal/testing/sim
  test: TestSeeds

- name: calls-wait-for-write
  rule: No call reaches the scheduler while a write is in flight.
  edits:
    - file: internal/sched/leader/calls.go
      text: '{ l.arrived = append(l.arrived, call{caller, run}) }'
      with: '{ if l.waitsFor == writeResult && caller != nil { run() } else { l.arrived = append(l.arrived, call{caller, run}) } }'
  package: internal/testing/sim
  test: TestSeeds

- name: departures-wait-for-write
  rule: The scheduler hears of a lease's end only after the write that is in flight.
  edits:
    - file: internal/sched/leader/loop.go
      text: 'l.departed = append(l.departed, id)'
      with: 'l.sched.LeaseEnded(id, l.now.UnixNano()); if l.waitsFor == departure { l.waitsFor = nothing }'
  package: internal/testing/sim
  test: TestSeeds

- name: refusal-waits
  rule: After a refused change, the leader writes nothing until it knows whose lease has ended.
  edits:
    - file: internal/sched/leader/loop.go
      text: 'slices.Contains(applied, false)'
      with: 'slices.Contains(applied, false) && false'
  package: internal/testing/sim
  test: TestSeeds

- name: doubt-fences
  rule: To start again, even the same leader takes a new fence.
  edits:
    - file: store/lead.go
      text: 'value, err := proto.Marshal(self)'
      with: 'if last.Term == self.Term { return &Term{Fence: last.fence(), store: s, storeRevision: last.writtenAt}, nil }; value, err := proto.Marshal(self)'
  package: store
  test: TestADeposedLeaderChangesNothing

- name: deposed-reply
  rule: A worker drops the replies of an earlier fence.
  edits:
    - file: internal/sched/workerstate/state.go
      text: 'cmp.Compare(reply.Fence, s.fence)'
      with: 'max(cmp.Compare(reply.Fence, s.fence), 0)'
  package: internal/sched/workerstate
  test: TestAReplyThatIsNotNewerIsDropped

- name: deposed-winners
  rule: A leader confirms its fence before it names winners.
  edits:
    - file: coord/service.go
      text: 'err == nil && request.Winners {'
      with: 'false {'
  package: coord
  test: TestADeposedLeaderNamesNoWinners

- name: view-leads-nobody
  rule: A coordinator that could take no fence, since the store is full, answers no worker.
  edits:
    - file: internal/sched/leader/sync.go
      text: 'l.storeFull != nil'
      with: 'false'
  package: coord
  test: TestAStoreFullOfLiveRecordsIsReadAndKeepsItsWorkers

# 4. An accepted job survives.

- name: stored-before-accepted
  rule: Submit answers only once a quorum has the job.
  edits:
    - file: internal/sched/leader/calls.go
      text: 'l.write(changes, func(err error) { done(nil, err) })'
      with: 'l.sched.Stored(changes, []bool{true}, 1); done(nil, nil)'
  package: internal/server/node
  test: TestAJobOutlivesACrashedLeader

- name: failed-write-not-accepted
  rule: A Submit, Cancel or Retry whose write fails is answered with an error.
  edits:
    - file: internal/sched/leader/calls.go
      text: 'reply(Result{Err: err})'
      with: 'reply(Result{})'
  package: internal/testing/sim
  test: TestSeeds

- name: retry-reloads
  rule: A job that is retried gets its finished tasks back from the store.
  edits:
    - file: internal/sched/leader/calls.go
      text: 'l.reload(request.Job, func(err error) { done(nil, err) })'
      with: 'done(nil, nil)'
  package: internal/testing/sim
  test: TestSeeds

- name: load-jobs
  rule: After a restart, a leader loads the jobs.
  edits:
    - file: store/load.go
      text: 'model.Workers, model.Jobs}'
      with: 'model.Workers}'
  package: store
  test: TestStateSurvivesARestart

- name: all-founders
  rule: A member with no data founds a cluster only with all other founders.
  edits:
    - file: store/join.go
      text: 'if len(causes) > 0 {'
      with: 'if 2*len(causes) > len(answers) {'
  package: store
  test: TestFoundersWaitForAllAndSayForWhom

- name: nonce-once
  rule: A founder that has run cannot use its nonce again.
  edits:
    - file: store/bootstrap.go
      text: 'f.Nonce = ""'
      with: ''
  package: store
  test: TestAMemberThatLostItsDataNeverVotes

- name: own-nonce
  rule: A member takes part only in a founding that holds the nonce on its disk.
  edits:
    - file: store/join.go
      text: 'a.Bootstrap.Nonces[p.Name] == own.Nonce'
      with: 'a.Bootstrap.Nonces != nil'
  package: store
  test: TestAMemberThatIsRestoredTwiceNeverVotes

- name: few-founders
  rule: A cluster does not grow until those that could found another are a minority.
  edits:
    - file: store/members.go
      text: 'if needed == 0 || '
      with: 'if true || '
  package: store
  test: TestFoundersNeverBecomeAMinority

- name: submit-twice
  rule: A Submit that is sent again changes nothing.
  edits:
    - file: internal/sched/lifecycle.go
      text: 'if s.jobs[id] != nil {'
      with: 'if false {'
    - file: internal/sched/lifecycle.go
      text: 'If: []model.Compare{{Key: record.Key()}}, '
      with: ''
  package: internal/testing/sim
  test: TestSeeds

- name: new-id
  rule: Two jobs of the same millisecond have different ids.
  edits:
    - file: internal/client/id.go
      text: 'rand.Uint64()'
      with: 'rand.Uint64()*0'
  package: internal/client
  test: TestIDsSortByTimeAndDiffer

- name: used-id
  rule: An id that has run tasks is never submitted again.
  edits:
    - file: internal/client/submit.go
      text: ' && untouched'
      with: ' && (untouched || true)'
  package: internal/client/remote
  test: TestRacesOnACluster/an id that has run tasks is not used again

# 5. A change of leader, or an outage, restarts no attempt.

- name: load-claims
  rule: A new leader loads the claims.
  edits:
    - file: store/load.go
      text: 'model.Done, model.Claims, '
      with: 'model.Done, '
  package: store
  test: TestStandInKeepsTheContract

- name: new-fence-keeps-attempts
  rule: A worker keeps what a new leader lists.
  edits:
    - file: internal/sched/workerstate/state.go
      text: 's.fence, s.answered = reply.Fence'
      with: 'if reply.Fence != s.fence { s.keepOnly(nil) }; s.fence, s.answered = reply.Fence'
  package: internal/sched/workerstate
  test: TestClaimsWaitForASlotAndReportsForAnAcknowledgement

- name: renew-in-full-store
  rule: A Sync renews its lease even while the store is full.
  edits:
    - file: internal/sched/leader/sync.go
      text: 'l.leases.renew(worker.Lease)'
      with: 'if l.storeFull == nil { l.leases.renew(worker.Lease) }'
  package: coord
  test: TestAStoreFullOfLiveRecordsIsReadAndKeepsItsWorkers

- name: sync-renews
  rule: A Sync renews its worker's lease.
  edits:
    - file: internal/sched/leader/leases.go
      text: "t.renewed[lease] = t.ticks\n\tif"
      with: 'if'
  package: internal/testing/sim
  test: TestSeeds

- name: silence-ends-lease
  rule: The lease of a silent worker ends, so that its tasks run elsewhere.
  edits:
    - file: internal/sched/leader/leases.go
      text: 'return l.leases.tick(now)'
      with: 'return nil'
  package: internal/testing/sim
  test: TestSeeds

- name: awake-leases
  rule: A worker's silence counts only while its leader is awake.
  edits:
    - file: internal/sched/leader/leases.go
      text: 't.ticks++'
      with: 't.ticks += int64(now.Sub(t.lastTick) / LeaseTickEvery)'
  package: internal/sched/leader
  test: TestALeadersShortPausesAreNotItsWorkersSilence

- name: grace-on-waking
  rule: A leader that wakes gives workers as long to connect as a new one does.
  edits:
    - file: internal/sched/leader/leases.go
      text: 'now.Sub(t.lastTick) > longPause'
      with: 'false'
  package: internal/sched/leader
  test: TestALeaderThatWakesWaitsAsANewOneDoes

- name: deposed-revoke
  rule: A deposed leader ends no lease.
  edits:
    - file: store/lease.go
      text: 'last.fence() != t.Fence ||'
      with: 'last == nil ||'
  package: store
  test: TestALeaseThatEndsTakesItsClaims

- name: grace
  rule: A new leader keeps the leases of absent workers while others keep coming back.
  edits:
    - file: internal/sched/leader/leases.go
      text: 'max(last, t.graceFrom)'
      with: 'max(last, 1)'
  package: coord
  test: TestLeasesLastWhileWorkersKeepComingBackToANewLeader

- name: grace-for-joins
  rule: Workers keep their leases while the handshakes of many new ones delay their calls.
  edits:
    - file: internal/sched/leader/sync.go
      text: 'l.leases.join(lease)'
      with: 'l.leases.add(lease)'
  package: internal/sched/leader
  test: TestSilenceCountsSlowlyOnlyWhileManyWorkersJoin

- name: silence-ends-nothing
  rule: A worker never decides by itself that its lease has ended.
  edits:
    - file: internal/sched/workerstate/state.go
      text: 's.sent++'
      with: 'if s.sent++; s.sent-s.answered > 100 { s.keepOnly(nil) }'
  package: internal/sched/workerstate
  test: TestSilenceEndsNothing

# 6. _SUCCESS vouches for whole parts, from one consistent set of winners.

- name: outdated-ref
  rule: A row is never added to a total that the sorter's table has moved or passed on.
  edits:
    - file: internal/engine/shuffle/table_ref.go
      text: 'uint64(ref.version) != t.version'
      with: 'ref.version == 0'
  package: internal/engine/shuffle
  test: TestARefLeadsToItsKeysBytesOrNowhere

- name: checksum
  rule: A damaged block of map output is never used.
  edits:
    - file: internal/engine/shuffle/block_reader.go
      text: '!= head.sum {'
      with: '!= head.sum && false {'
  package: internal/engine/shuffle
  test: TestDamageIsASegmentError

- name: verified-digest
  rule: A sound shuffle file of other records does not pass for a kept one.
  edits:
    - file: internal/engine/shuffle/verify.go
      text: 'if v.digest != digest {'
      with: 'if false {'
  package: internal/engine/shuffle
  test: TestVerifyNoticesOtherRecords

- name: frame-checksum
  rule: A kept file with a damaged compressed block does not pass for sound.
  edits:
    - file: internal/engine/shuffle/frame.go
      text: '!= check {'
      with: '!= check && false {'
  package: internal/engine/shuffle
  test: TestVerifyNoticesAnyDamage

- name: only-grown
  rule: A log that was rewritten or edited does not pass for one that has grown.
  edits:
    - file: internal/storage/inputfile/growth.go
      text: 'if got != want {'
      with: 'if got != want && false {'
  package: internal/storage/inputfile
  test: TestOnlyGrowthIsAllowed

- name: half-line-in-flight
  rule: An attempt that has failed on half a line of a growing log is not charged for it.
  edits:
    - file: worker/files.go
      text: 'grownErr := f.checkLastRecords(result, childErr)'
      with: 'var grownErr error'
  package: e2e
  test: TestScripts/growing_log

- name: half-line-of-a-winner
  rule: Half a line is not published if its log has grown before the seal.
  edits:
    - file: internal/sched/seal.go
      text: ' || j.readUnfinished()'
      with: ''
  package: e2e
  test: TestScripts/growing_log

- name: void
  rule: A task that answers differently when it runs again voids what was made from it.
  edits:
    - file: internal/sched/report.go
      text: 'lost.Result.Digest == c.report.Result.Digest'
      with: 'true'
  package: internal/testing/sim
  test: TestSeeds

- name: void-claims
  rule: A void deletes the claims of later stages too.
  edits:
    - file: internal/sched/report.go
      text: 'j.dropClaims(change, record, first, len(j.stages))'
      with: ''
  package: internal/sched
  test: TestTranscripts/void.txt

- name: void-every-stage
  rule: A void deletes the winners of every later stage, not only of the next.
  edits:
    - file: internal/sched/report.go
      text: 'j.dropWinners(change, record, first, len(j.stages))'
      with: 'j.dropWinners(change, record, first, first+1)'
  package: internal/testing/sim
  test: TestSeeds

- name: void-alone
  rule: A void shares its transaction with no other change of its job.
  edits:
    - file: internal/sched/report.go
      text: "int(c.Stage)+1)\n\treturn true"
      with: 'int(c.Stage)+1); return false'
  package: internal/sched
  test: TestTranscripts/void.txt

- name: seal
  rule: The first claim of commit seals the job.
  edits:
    - file: internal/sched/seal.go
      text: 'record.Sealed = true'
      with: ''
  package: internal/sched
  test: TestTranscripts/seal.txt

- name: seal-shows
  rule: A client can tell that a job is sealed, even if its commit's attempt has left no record.
  edits:
    - file: internal/sched/status.go
      text: 'status.Attempts = max(status.Attempts, 1)'
      with: ''
  package: internal/sched
  test: TestTranscripts/seal-lost-attempt.txt

- name: seal-alone
  rule: A seal shares its transaction with no other change of its job. It is checked twice, so both go.
  edits:
    - file: internal/sched/assign.go
      text: 'if seals && b.jobs[j] != noChanges {'
      with: 'if false {'
    - file: internal/sched/assign.go
      text: 'return b.addJobChange(j, change)'
      with: ''
  package: internal/sched
  test: TestTranscripts/seal-alone.txt

- name: seal-ends-claims
  rule: A seal deletes the claims of earlier stages, so that none can void.
  edits:
    - file: internal/sched/seal.go
      text: 'j.dropClaims(change, record, 0, int(commit.index))'
      with: ''
  package: internal/sched
  test: TestTranscripts/seal.txt

- name: seal-ends-loss
  rule: A sealed job loses no winner.
  edits:
    - file: internal/sched/failure.go
      text: 'j.Sealed || '
      with: ''
  package: internal/sched
  test: TestTranscripts/seal.txt

- name: seal-ends-cancel
  rule: A sealed job cannot be cancelled.
  edits:
    - file: internal/sched/lifecycle.go
      text: ' && !j.Sealed'
      with: ''
  package: internal/testing/sim
  test: TestSeeds

- name: seal-ends-fix
  rule: A sealed job that has failed cannot go on as another.
  edits:
    - file: internal/sched/retry.go
      text: 'if j.Sealed {'
      with: 'if false {'
  package: internal/sched
  test: TestTranscripts/fix.txt

- name: only-rmdir
  rule: Only rmdir releases the output, which may by then belong to the next job.
  edits:
    - file: internal/storage/dircommit/release.go
      text: 'rmdir(j.inOutput(storage.JobsDirName))'
      with: 'removeAll(j.inOutput(storage.JobsDirName))'
  package: internal/storage/dircommit
  test: TestFrozenCleanUpCannotReleaseTheNextJob

- name: take-over-renames
  rule: A take-over fences the last job's attempts with one rename.
  edits:
    - file: internal/storage/dircommit/take.go
      text: 'rename(filepath.Join(jobsDir, replace), filepath.Join(pending, j.id, replacedName))'
      with: 'removeAll(filepath.Join(jobsDir, replace))'
  package: internal/storage/dircommit
  test: TestTakeOverRenamesBeforeItDeletes

- name: retry-owns
  rule: A retry must still own the output. It is checked before and after, so both go.
  edits:
    - file: internal/client/retry.go
      text: 'commitStage(status).GetDone() == 0'
      with: 'false'
    - file: internal/client/retry.go
      text: 'j.stopIfDisplaced(ctx)'
      with: 'error(nil)'
  package: internal/client/local
  test: TestReplacedJobCannotGoOn

- name: retry-overtaken
  rule: A retry that a take-over has overtaken stops.
  edits:
    - file: internal/client/retry.go
      text: 'j.stopIfDisplaced(ctx)'
      with: 'error(nil)'
  package: internal/client/remote
  test: TestRacesOnACluster/a take-over overtakes a retry

- name: fix-deletes
  rule: A revision deletes the winners of every stage that runs again.
  edits:
    - file: internal/sched/retry.go
      text: 'j.keyRange(model.Done, from, to), '
      with: ''
  package: internal/sched
  test: TestTranscripts/fix.txt

- name: fix-outrun
  rule: A retry fails if another has made the job a different one.
  edits:
    - file: internal/sched/retry.go
      text: 'case !retriable && !same:'
      with: 'case false:'
  package: internal/client/remote
  test: TestRacesOnACluster/two different fixes at once

- name: own-revision
  rule: A claim runs only with the spec of its own revision.
  edits:
    - file: worker/job.go
      text: 'r.revision != claim.Revision'
      with: 'false'
  package: worker
  test: TestAClaimRunsOnlyWithItsOwnRevision

- name: own-children
  rule: No child serves two revisions.
  edits:
    - file: worker/attempt.go
      text: 'programID{a.claim.Revision, '
      with: 'programID{0, '
  package: worker
  test: TestARevisionHasItsOwnChildren

- name: s3-check-after-begin
  rule: On S3, a commit checks the owner record between beginning an upload and completing it.
  edits:
    - file: internal/storage/s3commit/publish.go
      text: 'err = c.checkCurrent(ctx, c.record)'
      with: 'err = nil'
  package: internal/storage/s3commit
  test: TestALateCommitDoesNotVouchForTheNextJob

- name: s3-check-after-list
  rule: On S3, what was listed is removed only if the record shows that it is no successor's.
  edits:
    - file: internal/storage/s3commit/release.go
      text: "o.checkCurrent(ctx, record); err != nil {\n\t\treturn err\n\t}\n\treturn s3.Each"
      with: "ctx.Err(); err != nil {\n\t\treturn err\n\t}\n\treturn s3.Each"
  package: internal/storage/s3commit
  test: TestALateCleanUpSparesTheNextJob

- name: s3-take-over-aborts
  rule: On S3, a take-over fences the last job's attempts by aborting their uploads.
  edits:
    - file: internal/storage/s3commit/take.go
      text: 'o.abortUploads(ctx, record, blobs)'
      with: 'ctx.Err()'
  package: internal/storage/s3commit
  test: TestATakeOverAbortsUploads

- name: s3-intents
  rule: On S3, uploads are found by their intents, since not every server lists them by prefix.
  edits:
    - file: internal/storage/s3commit/uploads.go
      text: 'intended[o.at(strings.TrimSuffix(name, path.Ext(name)))] = true'
      with: '_ = path.Ext(name)'
  package: internal/storage/s3commit
  test: TestATakeOverAbortsUploads

- name: s3-list-is-intent
  rule: On S3, the uploads of an attempt's files are found by its list.
  edits:
    - file: internal/storage/s3commit/uploads.go
      text: 'intended[o.at(file.Name)] = true'
      with: '_ = file'
  package: internal/storage/s3commit
  test: TestTheUploadsOfAListAreAborted

- name: s3-plain-keys
  rule: An upload is found whatever its key holds, even if the server only claims to escape keys.
  edits:
    - file: internal/storage/s3/upload.go
      text: 'query.Del("encoding-type")'
      with: 'query.Del("")'
  package: internal/storage/s3commit
  test: TestOddKeysArePublishedAndRemoved

- name: s3-late-attempt-stops
  rule: On S3, an attempt whose job has ended begins no more uploads than it can abort.
  edits:
    - file: internal/storage/s3commit/files.go
      text: 'err = j.checkRunning(ctx)'
      with: 'err = nil'
  package: internal/storage/s3commit
  test: TestALateAttemptStopsBeginningUploads

- name: s3-manifest-fenced
  rule: On S3, a late commit cannot write its manifest into another job's output.
  edits:
    - file: internal/storage/s3commit/uploads.go
      text: 'o.at(storage.ManifestName), o.at(storage.SuccessName)'
      with: 'o.at(storage.SuccessName)'
  package: internal/storage/s3commit
  test: TestALateManifestDoesNotReplaceTheNextJobs

- name: s3-old-manifest-stays
  rule: On S3, the old manifest stays until the new one replaces it, so that a killed commit leaves no orphan.
  edits:
    - file: internal/storage/s3commit/retire.go
      text: 'old.hasManifest && manifest.Plain()'
      with: 'old.hasManifest'
  package: internal/storage/s3commit
  test: TestProtocolWithFiles

- name: s3-manifest-is-sheafs
  rule: On S3, only a manifest that Sheaf wrote says what may be removed.
  edits:
    - file: internal/storage/s3commit/inspect.go
      text: '!strings.HasPrefix(object.Tag, manifestLabel(digest))'
      with: 'false'
  package: internal/storage/s3commit
  test: TestAnEditedManifestRemovesNothing

- name: s3-removes-only-its-own
  rule: On S3, a commit removes only an earlier result's files.
  edits:
    - file: internal/storage/s3commit/retire.go
      text: 'case present.owns(name):'
      with: 'case true:'
  package: internal/storage/s3commit
  test: TestACommitSparesWhatIsNotSheafs

- name: s3-stranger-in-the-way
  rule: On S3, a commit replaces no object that is not Sheaf's.
  edits:
    - file: internal/storage/s3commit/retire.go
      text: 'case next.HasFile(name):'
      with: 'case false:'
  package: internal/storage/s3commit
  test: TestAStrangerInTheWayStopsTheCommitBeforeItTouchesAnything

- name: s3-deletion-expires
  rule: On S3, the deletion of a key that may be used again expires.
  edits:
    - file: internal/storage/s3/delete.go
      text: 'return c.deleteAsOf(ctx, url, now)'
      with: '_ = now; return c.Delete(ctx, url)'
  package: internal/storage/s3commit
  test: TestALateDeletionSparesALaterResult

- name: s3-deletion-matches
  rule: Where nothing expires, a deletion names an ETag that never comes again.
  edits:
    - file: internal/storage/s3commit/delete.go
      text: 'o.client.DeleteMatching(ctx, url, etag)'
      with: 'o.client.Delete(ctx, url)'
  package: internal/storage/s3commit
  test: TestALateDeletionSparesALaterResult

- name: s3-tombstone-aborted
  rule: A commit aborts an earlier attempt's tombstone before it deletes the object.
  edits:
    - file: internal/storage/s3commit/delete.go
      text: 'c.abortUploadsTo(ctx, url)'
      with: 'ctx.Err()'
  package: internal/storage/s3commit
  test: TestALateTombstoneDoesNotJoinTheResult

- name: s3-wait-for-deletions
  rule: On S3, a successor waits until its predecessor's deletions have expired.
  edits:
    - file: internal/storage/s3commit/record.go
      text: 'return o.client.AwaitDeletions(ctx)'
      with: 'return nil'
  package: internal/storage/s3commit
  test: TestALateDeletionSparesTheNextOwnersRecord

- name: s3-revived-record
  rule: On S3, an owner record that a late write has brought back gives no right to commit.
  edits:
    - file: internal/storage/s3commit/record.go
      text: 'err != nil || hasBlob'
      with: 'err != nil || hasBlob || !hasBlob'
  package: internal/storage/s3commit
  test: TestALateCommitDoesNotBringItsJobBack

- name: upload-unchanged
  rule: A file that changes while it is uploaded leaves no copy.
  edits:
    - file: internal/storage/inputfile/copy.go
      text: 'o.file.Size)); err != nil'
      with: 'o.file.Size)); err != nil && false'
  package: internal/storage
  test: TestAFileThatChangesWhileItIsCopiedLeavesNoCopy

- name: s3-probe
  rule: A server that lacks one of the fences is given no output.
  edits:
    - file: internal/storage/s3commit/take.go
      text: 'o.client.Probe(ctx, o.jobURL(owner.Job, probeName, ""))'
      with: 'ctx.Err()'
  package: internal/storage/s3commit
  test: TestAServerThatLacksAFenceIsRefused

- name: commit-fences
  rule: A commit renames the staging directory, which fences earlier attempts.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: 'stagingPrefix + attempt'
      with: 'stagingPrefix'
  package: internal/storage/dircommit
  test: TestFrozenCommitIsFencedByALaterAttempt

- name: commit-yields
  rule: A commit never takes the staging directory from a later attempt.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: 'attempt) > 0 {'
      with: 'attempt) > 0 && false {'
  package: internal/storage/dircommit
  test: TestCommitNeverTakesStagingFromALaterAttempt

- name: full-paths
  rule: A commit moves by full path, never through an open directory, which would follow a rename.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: '_, err := c.disk.stat(c.inStaging(storage.SuccessName))'
      with: 'held, _ = unix.Open(c.staging, unix.O_RDONLY, 0); _, err := c.disk.stat(c.inStaging(storage.SuccessName))'
    - file: internal/storage/dircommit/tree.go
      text: 'unix.AT_FDCWD, to)'
      with: 'held, filepath.Base(to))'
    - file: internal/storage/dircommit/tree.go
      text: 'func isAbsent('
      with: 'var held int; func isAbsent('
  package: internal/storage/dircommit
  test: TestFrozenCommitIsFencedByALaterAttempt

- name: one-staged-success
  rule: Nothing makes the staged _SUCCESS again.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: '_, err := c.disk.stat(c.inStaging(storage.SuccessName))'
      with: '_ = c.disk.write(c.inStaging(storage.SuccessName), resultFileMode, nil); _, err := c.disk.stat(c.inStaging(storage.SuccessName))'
  package: internal/storage/dircommit
  test: TestRepeatedCommitMovesNothingAndChecksAll

- name: repeat-moves-nothing
  rule: Once the staged _SUCCESS has left, a commit moves nothing.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: 'err = c.confirmPublished()'
      with: 'err = c.publish()'
  package: internal/storage/dircommit
  test: TestRepeatedCommitMovesNothingAndChecksAll

- name: repeat-checks-parts
  rule: It then succeeds only if every part matches.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: 'err := c.checkPublished(file); err != nil'
      with: 'err := c.checkPublished(file); err != nil && false'
  package: internal/storage/dircommit
  test: TestRepeatedCommitMovesNothingAndChecksAll

- name: repeat-checks-success
  rule: It also needs _SUCCESS in the output.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: 'stat(c.inOutput(storage.SuccessName))'
      with: 'stat(c.output)'
  package: internal/storage/dircommit
  test: TestRepeatedCommitMovesNothingAndChecksAll

- name: directory-checked-last
  rule: It looks for its own directory after all that, not before.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: '_, stagingErr := c.disk.stat(c.staging)'
      with: ''
    - file: internal/storage/dircommit/publish.go
      text: '_, err := c.disk.stat(c.inStaging(storage.SuccessName))'
      with: '_, stagingErr := c.disk.stat(c.staging); _, err := c.disk.stat(c.inStaging(storage.SuccessName))'
    # This lists the same directory, and so would notice too.
    - file: internal/storage/dircommit/publish.go
      text: 'err = c.dropLinks()'
      with: ''
  package: internal/storage/dircommit
  test: TestRepeatedCommitChecksItsDirectoryLast

- name: whole-parts
  rule: A staged part that is cut short is never published.
  edits:
    - file: internal/storage/dircommit/reuse.go
      text: 'info.Size() != size'
      with: 'false'
  package: internal/storage/dircommit
  test: TestDamagedStagedPartLeavesTheOldResultWhole

- name: listed-files-are-there
  rule: A reader notices that a file of a manifest has been cut short or replaced.
  edits:
    - file: internal/storage/inputfile/published.go
      text: 'case file.Size != want.Size:'
      with: 'case false:'
  package: e2e
  test: TestScripts/read_results

- name: partitions-escaped
  rule: A value stays in one directory of the output, whatever it holds.
  edits:
    - file: internal/engine/format/partitions.go
      text: 'case slices.ContainsFunc(text, needsEscape):'
      with: 'case false:'
  package: e2e
  test: TestResultsAndPartitionsOnS3

- name: count-parts
  rule: A reader notices that a part has gone since the commit.
  edits:
    - file: internal/storage/part_count.go
      text: 'published, m.Tasks'
      with: '0*published, 0'
  package: internal/storage
  test: TestALostPartIsNoticed

- name: unexplained-gap
  rule: A gap in a result that has no count of its parts fails sheaf cat.
  edits:
    - file: internal/storage/inputfile/result.go
      text: '!listing.lazy && !allowGaps'
      with: 'false'
  package: internal/storage
  test: TestAResultWithNoCountOfItsParts

- name: old-success-first
  rule: An old _SUCCESS leaves before any part changes.
  edits:
    - file: internal/storage/dircommit/retire.go
      text: 'c.tree.removeFile(storage.SuccessName)'
      with: 'error(nil)'
  package: internal/storage/dircommit
  test: TestCommitThatCrashesIsFinishedByTheNext

- name: success-last
  rule: _SUCCESS arrives after the parts.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: 'c.disk.rename(c.inStaging(storage.SuccessName), c.inOutput(storage.SuccessName))'
      with: 'error(nil)'
    - file: internal/storage/dircommit/publish.go
      text: 'dirs, err := c.publishFiles(staged, old)'
      with: 'if err := c.disk.rename(c.inStaging(storage.SuccessName), c.inOutput(storage.SuccessName)); err != nil { return err }; dirs, err := c.publishFiles(staged, old)'
  package: internal/storage/dircommit
  test: TestCommitThatCrashesIsFinishedByTheNext

- name: clean-up-is-a-stage
  rule: Clean-up waits until the commit is stored as complete.
  edits:
    - file: internal/model/stages.go
      text: 'l.add("cleanup", Stage_KIND_CLEANUP, 0, 1)'
      with: ''
  package: internal/client/plan
  test: TestStages

- name: shell-reached-its-end
  rule: Status 0 from a shell that did not report its end is a failure.
  edits:
    - file: internal/program/command/outcome.go
      text: 'return exits <= 0 || o.stderr.unbound'
      with: 'return exits <= 0 && false'
  package: internal/program/command
  test: TestLostStatusIsNoSuccess

- name: reducer-changes-partitions
  rule: Maps that partitioned by the whole key are not kept for a reducer that needs them by first word.
  edits:
    - file: internal/client/plan/recipe/fingerprint.go
      text: 'step.PartitionsByFirstWord()'
      with: 'false'
  package: internal/client/plan
  test: TestMapsAreNotKeptIfAReducerChangesTheirPartitions

- name: fix-follows-reads
  rule: A fix runs again every stage that reads a changed one, however indirectly.
  edits:
    - file: internal/client/plan/revision.go
      text: 'r.unchanged.hasAll(now.Stages[i].Reads) && '
      with: ''
    - file: internal/client/plan/revision.go
      text: '!readsNew && '
      with: '(readsNew || true) && '
  package: internal/client/plan
  test: TestAFixToOneBranchKeepsTheOther

- name: fingerprint-stage
  rule: A fingerprint covers the stage's files, variables and name.
  edits:
    - file: internal/client/plan/recipe/fingerprint.go
      text: 'all.addMessage(stage)'
      with: ''
  package: internal/client/plan
  test: TestEveryFieldCounts

- name: fingerprint-step
  rule: A fingerprint covers the step's commands and settings.
  edits:
    - file: internal/client/plan/recipe/fingerprint.go
      text: 'all.addMessage(step)'
      with: ''
  package: internal/client/plan
  test: TestEveryFieldCounts

- name: fingerprint-source
  rule: A map's fingerprint covers how it reads its source.
  edits:
    - file: internal/client/plan/recipe/fingerprint.go
      text: 'key := proto.CloneOf(source)'
      with: 'key := proto.CloneOf(&model.Source{})'
  package: internal/client/plan
  test: TestWhatAStageOnRowsDependsOn

- name: fingerprint-code
  rule: A task's fingerprint covers its stage's.
  edits:
    - file: internal/model/fingerprint.go
      text: 'covered.addBytes(stage.Fingerprints[source.Index])'
      with: ''
  package: internal/model
  test: TestWhatAnIdentityCovers

- name: fingerprint-settings
  rule: A fingerprint covers the settings of the whole job.
  edits:
    - file: internal/client/plan/recipe/fingerprint.go
      text: "all.addMessage(key)\n\tall.addMessage(stage)"
      with: 'all.addMessage(stage)'
  package: internal/client/plan
  test: TestAFingerprintFollowsAllThatACommandUses

- name: fingerprint-shipped
  rule: A fingerprint covers the contents of shipped files.
  edits:
    - file: internal/client/plan/ship.go
      text: 'Digest: blob.Digest, Size: size,'
      with: 'Size: size,'
  package: internal/client/plan
  test: TestAFingerprintFollowsAllThatACommandUses

- name: fingerprint-outside
  rule: A fingerprint covers the contents of files that are named and not shipped.
  edits:
    - file: internal/client/plan/outside.go
      text: 'o.Files[path] = p.digestOf(path)'
      with: 'o.Files[path] = ""'
  package: internal/client/plan
  test: TestAFingerprintFollowsAllThatACommandUses

- name: fingerprint-programs
  rule: A fingerprint covers the programs that a command runs.
  edits:
    - file: internal/client/plan/outside.go
      text: 'path + " " + p.digestOf(path)'
      with: 'path'
  package: internal/client/plan
  test: TestAFingerprintFollowsAllThatACommandUses

- name: fingerprint-variables
  rule: A fingerprint covers the values of the variables that the code names.
  edits:
    - file: internal/client/plan/outside.go
      text: 'sha256.Sum256([]byte(value))'
      with: 'sha256.Sum256(nil)'
  package: internal/client/plan
  test: TestAFingerprintFollowsAllThatACommandUses

- name: fingerprint-size
  rule: A map's fingerprint covers its files' sizes.
  edits:
    - file: internal/model/file.go
      text: 'bare := proto.CloneOf(f)'
      with: 'bare := proto.CloneOf(f); bare.Size = 0'
  package: internal/model
  test: TestWhatAnIdentityCovers

- name: fingerprint-time
  rule: A map's fingerprint covers its files' modification times.
  edits:
    - file: internal/model/file.go
      text: 'bare := proto.CloneOf(f)'
      with: 'bare := proto.CloneOf(f); bare.ModifiedAt = 0'
  package: internal/model
  test: TestWhatAnIdentityCovers

- name: fingerprint-stamp
  rule: A map's stamp covers its files' inodes and change times.
  edits:
    - file: internal/model/fingerprint.go
      text: 'stamps.add(file.Inode, uint64(file.ChangedAt))'
      with: ''
  package: internal/model
  test: TestWhatAnIdentityCovers

- name: fingerprint-piece
  rule: A map's fingerprint covers which bytes of a file it reads.
  edits:
    - file: internal/model/fingerprint.go
      text: 'Offset: piece.Offset, Length: piece.Length, '
      with: ''
  package: internal/model
  test: TestWhatAnIdentityCovers

- name: fingerprint-digests
  rule: A fingerprint covers the digests of the results that its task reads.
  edits:
    - file: internal/model/fingerprint.go
      text: 'covered.add(result.Digest)'
      with: ''
  package: internal/model
  test: TestWhatAnIdentityCovers

- name: fingerprint-partition
  rule: Tasks that read other partitions of one file have other fingerprints.
  edits:
    - file: internal/model/fingerprint.go
      text: 'uint64(input.Role), uint64(input.Partition)'
      with: 'uint64(input.Role)'
    - file: internal/model/fingerprint.go
      text: 'uint64(result.TaskId), uint64(input.Partition)'
      with: 'uint64(result.TaskId)'
  package: internal/model
  test: TestTasksThatReadOtherPartitionsOfOneFileDiffer

- name: fingerprint-id
  rule: A fingerprint covers the task's id, which its code can see.
  edits:
    - file: internal/model/fingerprint.go
      text: 'covered.add(uint64(id.ID))'
      with: ''
  package: internal/model
  test: TestWhatAnIdentityCovers

- name: reuse-same-stamp
  rule: A worker reuses no result whose input had another stamp.
  edits:
    - file: worker/reuse.go
      text: ' || task.Result.InputStamp != identity.Stamp'
      with: ''
  package: worker
  test: TestAResultWithAnotherStampIsNotReused

- name: reuse-verifies
  rule: A worker reads all of a kept file before it reuses it.
  edits:
    - file: worker/reuse.go
      text: 'return shuffle.Verify(storage.Watched(ctx, content), result.Size, result.Digest)'
      with: '_ = shuffle.Verify; return nil'
  package: worker
  test: TestADamagedKeptFileIsNotReused

- name: reuse-still-staged
  rule: A worker reuses no part that is neither published nor staged.
  edits:
    - file: worker/reuse.go
      text: 'return a.storage.Keeper.StillStaged(ctx, origin.Claim, part, result.Files)'
      with: 'return nil'
  package: worker
  test: TestAPartThatIsNoLongerStagedIsNotReused

- name: check-staying-files
  rule: A job is not sealed if a file that it would leave in place has changed.
  edits:
    - file: worker/index.go
      text: '!storage.Restamp(ctx, published, staying(winner, task))'
      with: 'published == nil'
  package: worker
  test: TestTheCheckRefusesAStayingPartThatHasChanged

- name: check-restaged-parts
  rule: A task runs again if its shifted part is edited before the seal.
  edits:
    - file: worker/index.go
      text: 'if !winner.Result.Origin.PartRestaged {'
      with: 'if true {'
  package: e2e
  test: TestAShiftedPartThatIsEditedBeforeTheSealIsMadeAgain

- name: look-after-commit
  rule: An incremental command looks at the output again after it has finished a stopped job's commit.
  edits:
    - file: internal/client/takeover.go
      text: 'case s.planned.Spec.Incremental && '
      with: 'case false && '
  package: e2e
  test: TestAFileThatChangesWhileACommitIsStoppedIsMadeAgain

- name: reuse-same-records
  rule: A result is not reused for a file that only looks the same.
  edits:
    - file: internal/client/reuse/walk.go
      text: 'digest == result.InputDigest'
      with: '(digest == result.InputDigest || true)'
  package: e2e
  test: TestScripts/incremental

- name: reuse-intact
  rule: A result whose published files have changed is not reused.
  edits:
    - file: internal/client/reuse/known.go
      text: 'damaged[i] = !storage.Restamp(ctx, in, task)'
      with: ''
  package: e2e
  test: TestScripts/incremental

- name: stay-intact
  rule: A stage of a stopped job starts again if a file that it has reused is gone.
  edits:
    - file: internal/client/reuse/walk.go
      text: ' && w.known.backs(winner)'
      with: ''
  package: e2e
  test: TestScripts/incremental_each

- name: done-same-files
  rule: An output with a part too many is not up to date.
  edits:
    - file: internal/client/reuse/done.go
      text: 'output.Files != parts+listed'
      with: 'output.Files < parts+listed'
  package: e2e
  test: TestScripts/incremental

- name: python-reach
  rule: A Python stage depends on the functions that its own ones name, however indirectly.
  edits:
    - file: python/sheaf/_parts.py
      text: 'stack += mentions[name]'
      with: 'pass'
  package: internal/client/plan
  test: TestNoEditToAPythonJobHides/indirect

- name: python-shared
  rule: Every stage depends on a function that the rest of the file names.
  edits:
    - file: python/sheaf/_parts.py
      text: 'rest.mentions & candidates.keys() | '
      with: ''
  package: internal/client/plan
  test: TestNoEditToAPythonJobHides/alias

- name: python-import-time
  rule: Every stage depends on a definition that runs code when it is imported.
  edits:
    - file: python/sheaf/_inert.py
      text: ' and _are_inert(function.args, module)'
      with: ''
  package: internal/client/plan
  test: TestNoEditToAPythonJobHides/default

- name: python-reflection
  rule: Code that can look a function up depends on all of its file.
  edits:
    - file: python/sheaf/_syntax.py
      text: 'not _REFLECTIVE_CALLS.isdisjoint(self.names)'
      with: 'False'
  package: internal/client/plan
  test: TestNoEditToAPythonJobHides/globals

- name: python-path-contents
  rule: A Python stage depends on the contents of the job's Path parameters.
  edits:
    - file: internal/client/plan/python_fingerprint.go
      text: '"%q %s", name, state'
      with: '"%q", name'
  package: internal/client/plan
  test: TestWhatAPythonStageUsesOutsideItsFile

- name: python-same-lock
  rule: The same command gets the same lock.
  edits:
    - file: internal/program/python/env/lock.go
      text: 'err == nil && !r.Relock'
      with: 'false'
  package: internal/program/python/env
  test: TestOneLockAndOneBuild

- name: python-whole-environment
  rule: An environment whose build did not end is never used.
  edits:
    - file: internal/program/python/env/build.go
      text: 'os.Stat(filepath.Join(dir, readyName))'
      with: 'os.Stat(dir)'
  package: internal/program/python/env
  test: TestAHalfBuiltEnvironmentIsNeverUsed

- name: python-no-credentials
  rule: Credentials in a header's URLs are not shipped.
  edits:
    - file: internal/program/python/env/planning.go
      text: 'withoutHeaderCredentials(p.Source)'
      with: 'p.Source'
  package: internal/program/python/env
  test: TestCredentialsStayOutOfWhatIsShipped

# 7. Every job ends.

- name: claims-on-lease
  rule: A claim ends with its worker's lease.
  edits:
    - file: internal/sched/assign.go
      text: 'Value: c, Lease: w.Lease'
      with: 'Value: c'
  package: internal/sched
  test: TestTranscripts/lease-ends.txt

- name: max-attempts
  rule: A task that keeps failing fails its job.
  edits:
    - file: internal/sched/failure.go
      text: 'history.failed >= j.Spec.Policy.MaxAttempts'
      with: 'false'
  package: internal/sched
  test: TestTranscripts/failures.txt

- name: max-losses
  rule: A task whose file never lasts fails its job.
  edits:
    - file: internal/sched/failure.go
      text: 'source.history.uncounted >= maxLosses'
      with: 'false'
  package: internal/sched
  test: TestMapOutputThatIsLostWithAnotherJobsWorkersFailsNoJob

- name: excused-losses
  rule: Files that are lost while their worker runs another job do not count towards that.
  edits:
    - file: internal/sched/failure.go
      text: 'failure.Lost && !failure.LossNotCounted'
      with: 'failure.Lost'
  package: internal/sched
  test: TestMapOutputThatIsLostWithAnotherJobsWorkersFailsNoJob

- name: max-deaths
  rule: A task that keeps killing its worker fails its job.
  edits:
    - file: internal/sched/failure.go
      text: 'return j.fatalDeaths(c)'
      with: 'return 0'
  package: internal/sched
  test: TestTranscripts/killer.txt

- name: suspect-alone
  rule: A task that may be killing workers shares its worker with no other.
  edits:
    - file: internal/sched/assign.go
      text: 'return w.isolated > 0 || b.isolatedWorkers[w]'
      with: 'return false'
  package: internal/sched
  test: TestTranscripts/killer.txt

- name: one-suspect-at-a-time
  rule: A job runs one such task at a time.
  edits:
    - file: internal/sched/assign.go
      text: 'j.isolated == 0 && !b.isolatedJobs[j]'
      with: 'true'
  package: internal/sched
  test: TestAJobRunsOneIsolatedAttemptAtATime

- name: suspect-goes-again
  rule: The task that has just lost a worker in isolation runs again before the job's other suspects.
  edits:
    - file: internal/sched/report.go
      text: 'c.Isolated && c.report.Problem != nil'
      with: 'false'
  package: internal/sched
  test: TestAJobRunsOneIsolatedAttemptAtATime

- name: suspect-reserves
  rule: A worker is emptied for such a task.
  edits:
    - file: internal/sched/batch.go
      text: 's.reserveForSuspect(b, j)'
      with: ''
  package: internal/sched
  test: TestTranscripts/killer-reserve.txt

- name: needs-are-met
  rule: A task goes only to a worker that meets its needs.
  edits:
    - file: internal/sched/needs.go
      text: 'st.needs == nil || st.needs.Fits(w.Offers)'
      with: 'true'
  package: internal/testing/sim
  test: TestSeeds

- name: no-overcommit
  rule: The needs of a worker's claims never exceed its offers.
  edits:
    - file: internal/sched/needs.go
      text: 'st.amounts.IsZero() || st.amounts.FitsIn(b.room(w).Minus(setAside))'
      with: 'true'
  package: internal/testing/sim
  test: TestSeeds

- name: killed-holds-needs
  rule: A worker starts no claim in the room of an attempt that it is still killing.
  edits:
    - file: internal/sched/workerstate/state.go
      text: ' || !a.claim.Needs.Fits(left)'
      with: ''
  package: internal/testing/sim
  test: TestSeeds

- name: retry-among-those-that-fit
  rule: A retry waits for no worker that does not meet its needs.
  edits:
    - file: internal/sched/needs.go
      text: 'return w.meets(st) && w.suits(j)'
      with: 'return w.suits(j)'
  package: internal/sched
  test: TestTranscripts/needs-count.txt

- name: large-reserves
  rule: Small tasks leave room on a worker for a large one whose turn it is.
  edits:
    - file: internal/sched/assign.go
      text: 'setAside = setAside.Plus(o.stage.amounts)'
      with: ''
  package: internal/testing/sim
  test: TestSeeds

- name: new-job-waits-its-turn
  rule: A new job does not overtake one that waits with no slot.
  edits:
    - file: internal/sched/job.go
      text: 's.firstTurn(), modRevision'
      with: '0, modRevision'
  package: internal/sched
  test: TestTranscripts/turns.txt

- name: priority
  rule: A free slot goes to the highest priority that can use it.
  edits:
    - file: internal/sched/assign.go
      text: 'cmp.Compare(y.job.priority(), x.job.priority()),'
      with: ''
  package: internal/testing/sim
  test: TestSeeds

- name: recall
  rule: Claims beyond a worker's slots do not keep an urgent job waiting.
  edits:
    - file: internal/sched/assign.go
      text: 's.recallFor(o, b.now)'
      with: '_ = o'
  package: internal/testing/sim
  test: TestAnUrgentJobStartsWithinASecondOfAFreeSlot

- name: recall-after-reuse
  rule: Claims that were prefetched after reused tasks do not wait long behind one that runs.
  edits:
    - file: internal/sched/assign.go
      text: 's.recallAfterReuse(b.now)'
      with: '_ = b'
  package: internal/sched
  test: TestTranscripts/prefetch-reused.txt

- name: max-running
  rule: A job has no more attempts than its limit.
  edits:
    - file: internal/sched/max_running.go
      text: ' - j.live - b.started[j]'
      with: ' - b.started[j]'
  package: internal/testing/sim
  test: TestSeeds

- name: max-running-confirmed
  rule: An attempt that has lost its claim counts until its worker has killed it.
  edits:
    - file: internal/sched/max_running.go
      text: 'case len(j.unconfirmed) > 0:'
      with: 'case false:'
  package: internal/testing/sim
  test: TestSeeds

- name: job-fits
  rule: A job that cannot fit in the store is refused.
  edits:
    - file: internal/sched/leader/space.go
      text: 'own+others <= admissionLimit(quota)'
      with: 'true'
  package: coord
  test: TestAJobIsRefusedUnlessItFitsBesideWhatOthersWillWrite

- name: room-to-cancel
  rule: Tasks stop before the store is full.
  edits:
    - file: internal/sched/leader/loop.go
      text: 'l.limitBatch()'
      with: ''
  package: coord
  test: TestTasksThatFillTheStoreLeaveRoomToCancelAndRevoke

- name: outgrown-job
  rule: A job that outgrows its share of the store leaves the rest to others.
  edits:
    - file: internal/sched/assign.go
      text: ' && !s.exceedsSpace(j)'
      with: ''
  package: coord
  test: TestAJobThatOutgrowsTheStoreHoldsUpNoOther

- name: no-preemption
  rule: A job without backups is never preempted.
  edits:
    - file: internal/sched/preempt.go
      text: '!j.Spec.Policy.GetBackups()'
      with: 'false'
  package: internal/sched
  test: TestTranscripts/preempt-side-effects.txt

- name: stall
  rule: An attempt that makes no progress is killed.
  edits:
    - file: worker/task.go
      text: 'a.spec.Policy.GetStallTimeout()'
      with: '0'
  package: worker
  test: TestAFrozenChildStallsAndLeavesNothing

- name: clean-up-needs-nothing
  rule: Clean-up can run again when the directory that it deletes is gone.
  edits:
    - file: internal/storage/dircommit/release.go
      text: 'err := j.collectPendingDirs()'
      with: 'err := cmp.Or(j.checkOwner(), j.collectPendingDirs())'
    - file: internal/storage/dircommit/release.go
      text: '"context"'
      with: '"cmp"; "context"'
  package: internal/storage/dircommit
  test: TestAWorkerMayCleanUpTwice

# The same bytes on any machine, and one run of a job at a time.

- name: limit-leaves-no-trace
  rule: A combiner's batches follow from the spec's memory, and not from the machine's.
  edits:
    - file: internal/engine/shuffle/sorter.go
      text: 'sortingSize(config.Memory)'
      with: 'sortingSize(config.affordable())'
  package: internal/engine/shuffle
  test: TestALimitLeavesNoTraceInTheFile

- name: csv-piece-knows-its-quotes
  rule: A piece of a CSV file does not take the lines of a quoted cell for rows.
  edits:
    - file: internal/engine/format/csv/split.go
      text: '{state: unquoted}, {state: quoted}}'
      with: '{state: unquoted}}'
  package: internal/engine/format/csv
  test: TestCellsThatLookLikeRows

- name: only-json-lines-are-cut
  rule: A JSON file whose rows are not its lines is read by one task.
  edits:
    - file: internal/engine/format/jsonl/layout.go
      text: 'r.byLine && text.Stored'
      with: 'text.Stored'
  package: internal/engine/format/jsonl
  test: TestEachLayoutGivesTheSameRows

- name: emitted-rows-have-the-key
  rule: A column that a Go job groups by, and that none of its rows has, fails the job.
  edits:
    - file: internal/engine/task/map.go
      text: 'defer a.columnCheck.add(rows.search)'
      with: ''
  package: mr/rows
  test: TestMistakesAreNamed

- name: skipped-file-gives-no-rows
  rule: A file is never listed as skipped once some of its rows have been mapped.
  edits:
    - file: internal/engine/task/bad_files.go
      text: 'if mapped {'
      with: 'if mapped && err == nil {'
  package: e2e
  test: TestScripts/bad_tables

- name: check-columns
  rule: A map alone is not published if none of its rows had a column that the job names.
  edits:
    - file: internal/model/winners.go
      text: 's.Steps[stage.Step].RequiredColumns, ofStage'
      with: 'nil, ofStage'
  package: internal/program
  test: TestARequiredColumnNeedsOnlyOneRowToHaveIt

- name: runner-heartbeat
  rule: A machine shows that it runs a job to those that cannot see its locks.
  edits:
    - file: internal/client/local/heartbeat.go
      text: 'self.Beat++'
      with: ''
    - file: internal/client/local/heartbeat.go
      text: 'h.At = time.Now().UnixNano()'
      with: ''
  package: internal/client/local
  test: TestAJobThatRunsOnAnotherMachineIsNotRunTwice

# Files other than parts.

- name: check-before-seal
  rule: A job with files is not sealed until its winners have been checked.
  edits:
    - file: internal/sched/seal.go
      text: 'j.Spec.NeedsCheck(j.withFiles())'
      with: 'false'
  package: internal/sched
  test: TestTranscripts/check.txt

- name: commit-with-files
  rule: A commit is told when it needs the winners of every stage.
  edits:
    - file: internal/sched/assign.go
      text: 'st.Kind == model.Stage_KIND_COMMIT && j.withFiles()'
      with: 'false'
  package: internal/testing/sim
  test: TestSeeds

- name: check-is-current
  rule: A check seals the job only if no winner of any stage has changed since it was claimed.
  edits:
    - file: internal/sched/job.go
      text: 'version = max(version, earlier.winnersVersion)'
      with: '_ = earlier'
  package: internal/sched
  test: TestTranscripts/check-stale.txt

- name: check-names
  rule: Two files of one name are refused, and so is a file with the name of a directory.
  edits:
    - file: internal/model/winners.go
      text: 'if extends && ('
      with: 'if false && extends && ('
  package: internal/storage
  test: TestAClashIsFoundWhateverLiesBetween

- name: fenced-rmdir
  rule: A commit removes a directory by a path through its staging directory.
  edits:
    - file: internal/storage/dircommit/tree.go
      text: 't.staging + "/../../../" + name'
      with: 't.output + "/" + name'
  package: internal/storage/dircommit
  test: TestFrozenCommitMakesAndRemovesNoDirectory

- name: fenced-mkdir
  rule: A commit makes a directory in staging, and renames it into the output.
  edits:
    - file: internal/storage/dircommit/tree.go
      text: 'staged := filepath.Join(t.staging, "directory")'
      with: '_ = t.disk.mkdir(filepath.Join(t.output, name), resultDirMode); staged := filepath.Join(t.staging, "directory")'
  package: internal/storage/dircommit
  test: TestFrozenCommitMakesAndRemovesNoDirectory

- name: follow-no-link
  rule: No link in the output leads a commit outside it.
  edits:
    - file: internal/storage/dircommit/tree.go
      text: 'flags|unix.O_NOFOLLOW'
      with: 'flags'
  package: internal/storage/dircommit
  test: TestALinkLeadsNothingOutside

- name: look-before-retiring
  rule: An earlier result is not touched if something is in the way of the new one.
  edits:
    - file: internal/storage/dircommit/retire.go
      text: ' || next.BlockedBy(name, entry.IsDir())'
      with: ''
  package: internal/storage/dircommit
  test: TestWhatIsInTheWayStopsTheCommitBeforeAnyChange

- name: replace-only-own
  rule: A new file replaces only a file of an earlier result.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: 'old.hasFile(file.Name)'
      with: 'true'
  package: internal/storage/dircommit
  test: TestAStrangersFileSurvivesWheneverItComes

- name: manifest-lists-all
  rule: The old manifest stays until its files are gone.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: 'c.replaceManifest(old, manifestFile)'
      with: 'error(nil)'
    - file: internal/storage/dircommit/publish.go
      text: 'c.removeOldResult(old, names)'
      with: 'errors.Join(c.tree.removeFile(storage.SuccessName), c.replaceManifest(old, manifestFile), c.removeOldResult(old, names))'
  package: internal/storage/dircommit
  test: TestAKilledCommitLeavesNoOrphan

- name: sync-files
  rule: An attempt syncs its files, their directories and its list before it reports them.
  edits:
    - file: internal/storage/dircommit/stage_files.go
      text: 'err = s.syncAll(claim, files)'
      with: ''
  package: internal/storage/dircommit
  test: TestFilesAreSyncedBeforeTheyCount

- name: names-stay-inside
  rule: No name from a list or a manifest leads out of the output.
  edits:
    - file: internal/storage/file_list.go
      text: 'CheckFileName(file.Name)'
      with: 'error(nil)'
  package: internal/storage/dircommit
  test: TestATamperedManifestRemovesNothing

# What an output keeps, and the files that stay in it, never give a wrong byte.

- name: index-checksum
  rule: An index that is damaged is not used.
  edits:
    - file: internal/storage/index_file.go
      text: 'xxh3.Hash(message) == binary.LittleEndian.Uint64(header[16:])'
      with: 'true'
  package: internal/storage
  test: TestADamagedIndexIsNone

- name: staying-files-are-there
  rule: A commit refuses, before any change, if a file that it would leave in place is not there.
  edits:
    - file: internal/storage/dircommit/reuse.go
      text: 'kind != syscall.S_IFREG || size != want.Size'
      with: 'kind == 1 && size < 0'
  package: internal/storage
  test: TestAStayingFileThatIsNotThereLeavesTheOldResultWhole

- name: s3-staying-files-are-there
  rule: So it does on S3.
  edits:
    - file: internal/storage/s3commit/retire.go
      text: 'return old, staying.check(c.url)'
      with: 'return old, nil'
  package: internal/storage
  test: TestAStayingFileThatIsNotThereLeavesTheOldResultWhole

- name: restage-checks-part
  rule: A part that has changed is not staged under a new name.
  edits:
    - file: internal/storage/dircommit/reuse.go
      text: 'stamp); !intact'
      with: 'stamp); !intact && false'
  package: internal/storage
  test: TestAPartThatHasChangedIsNotRestaged

- name: s3-restage-checks-part
  rule: Nor is it on S3.
  edits:
    - file: internal/storage/s3commit/reuse.go
      text: 'stamp); !intact'
      with: 'stamp); !intact && false'
  package: internal/storage
  test: TestAPartThatHasChangedIsNotRestaged

- name: link-is-checked-file
  rule: The file that is linked is the one that was checked.
  edits:
    - file: internal/storage/dircommit/reuse.go
      text: 'if err == nil && (!os.SameFile'
      with: 'if false && (!os.SameFile'
  package: internal/storage/dircommit
  test: TestAPartThatIsReplacedJustBeforeItIsLinkedIsNotStaged

- name: s3-copy-is-checked-version
  rule: On S3, the version that is copied is the one that was checked, even if the server ignores the condition.
  edits:
    - file: internal/storage/s3/copy.go
      text: 'now.ETag != object.ETag'
      with: 'now.ETag == ""'
  package: internal/storage/s3commit
  test: TestAPartThatIsReplacedJustBeforeItIsCopiedIsNotStaged

- name: linked-part-unchanged
  rule: A write to a shifted part under its old name is not published.
  edits:
    - file: internal/storage/dircommit/reuse.go
      text: 'if links(info) == 1 {'
      with: 'if true {'
  package: internal/storage/dircommit
  test: TestAWriteThroughTheOldNameOfAShiftedPartIsNotPublished

- name: links-go-before-stamps
  rule: Spare links go before the commit ends, so that the stamps in the index outlast the clean-up.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: 'err = c.dropLinks()'
      with: 'err = nil'
  package: internal/storage/dircommit
  test: TestProtocolWithReuse

- name: kept-follows-no-link
  rule: No link among the kept files is read.
  edits:
    - file: internal/storage/dircommit/disk.go
      text: 'unix.O_RDONLY|unix.O_NOFOLLOW'
      with: 'unix.O_RDONLY'
  package: internal/storage/dircommit
  test: TestNothingInWhatIsKeptLeadsOutside

- name: prune-checks-owner
  rule: A late clean-up deletes nothing that a later job keeps.
  edits:
    - file: internal/storage/dircommit/kept.go
      text: 'stat(j.inDir(storage.OwnerName))'
      with: 'stat(j.output)'
  package: internal/storage/dircommit
  test: TestProtocolWithReuse

- name: s3-prune-needs-blobs
  rule: Nor does it on S3, where it may have brought its owner record back.
  edits:
    - file: internal/storage/s3commit/kept.go
      text: 'len(blobs) == 0'
      with: 'len(blobs) < 0'
  package: internal/storage/s3commit
  test: TestALateCleanUpSparesWhatTheNextJobKeeps

- name: s3-index-deletion-fenced
  rule: On S3, a late deletion of the index misses the next one.
  edits:
    - file: internal/storage/s3commit/kept.go
      text: 'object.URL == o.indexURL()'
      with: 'false'
  package: internal/storage/s3commit
  test: TestALateCleanUpSparesWhatTheNextJobKeeps

# With --max-bad-records, each record is mapped or listed, and nothing of a listed one is kept.

- name: bad-record-emits-nothing
  rule: What failed code has emitted is dropped.
  edits:
    - file: internal/engine/task/set_aside.go
      text: 's.held.holding = true'
      with: ''
  package: e2e
  test: TestScripts/bad_records_go

- name: bad-record-counts-nothing
  rule: What failed code has counted is dropped.
  edits:
    - file: internal/engine/task/set_aside.go
      text: 's.a.counters.hold()'
      with: ''
  package: e2e
  test: TestScripts/bad_records_go

- name: probe-leaves-no-files
  rule: The files of a run that is part of a search are dropped.
  edits:
    - file: internal/engine/task/run_dir.go
      text: 'a.aside.probing'
      with: 'false'
  package: e2e
  test: TestScripts/bad_records

- name: bad-record-leaves-no-files
  rule: A Go task that writes files runs again without its bad records.
  edits:
    - file: internal/engine/task/restart.go
      text: '&& a.hasRunDir.Load()'
      with: '&& false'
  package: e2e
  test: TestScripts/bad_records_go

- name: suspect-is-tried-last
  rule: A record is set aside only if it still fails once the command has succeeded on the others.
  edits:
    - file: internal/engine/task/sift.go
      text: 'return errors.New("the mapper failed on a record, and later succeeded on it, so --max-bad-records sets none aside")'
      with: 'failure = io.EOF'
  package: e2e
  test: TestScripts/bad_records

- name: death-must-repeat
  rule: A record is not blamed for one death of a child.
  edits:
    - file: worker/fatal_records.go
      text: 'if !repeats ||'
      with: 'if died = (&death{}); !repeats && false ||'
  package: e2e
  test: TestScripts/bad_records_go

- name: bad-record-limit
  rule: A job past its limit on bad records is not published.
  edits:
    - file: internal/model/winners.go
      text: 's.CheckBadRecords(s.badRecordsByStage(winners))'
      with: 'error(nil)'
  package: internal/model
  test: TestTheLimitOnBadRecords

- name: failed-run-leaves-nothing
  rule: The files of a run that fails never reach its attempt's output directory.
  edits:
    - file: internal/engine/task/run_dir.go
      text: "\t\ta.DropRunDir(dir)\n\t\treturn err"
      with: "\t\t_ = a.KeepRunDir(dir)\n\t\treturn err"
  package: internal/program
  test: TestARunThatFailsOrIsRefusedLeavesNoFile

- name: runs-share-no-name
  rule: A run's file never replaces that of an earlier run in its task.
  edits:
    - file: internal/engine/task/run_dir.go
      text: 'checkUnused(a.OutputDir(), name)'
      with: 'func(string) error { return nil }(name)'
  package: internal/program
  test: TestRunsOfOneTaskCannotShareAName

- name: python-failed-run-leaves-nothing
  rule: What Python has emitted and counted in a run that fails, or in a search, is dropped.
  edits:
    - file: internal/engine/task/placed.go
      text: 's.settle(keep && failure == nil)'
      with: 's.settle(keep)'
  package: internal/program/python
  test: TestBadRecordsLeaveNothing

- name: python-blames-only-repeats
  rule: A record is set aside only if it fails again by itself.
  edits:
    - file: internal/program/python/sift.go
      text: 'failed, err = s.try([]int{index}, false, s.attempt.StallTimeout())'
      with: 'failed = &failure{cause: fmt.Errorf("untried")}'
  package: internal/program/python
  test: TestAFailureThatDoesNotRepeatBlamesNoRecord

- name: python-builds-the-planned-graph
  rule: A task runs only the graph that was planned.
  edits:
    - file: python/sheaf/_task.py
      text: 'graph.digest != request["digest"]'
      with: 'False'
  package: internal/program/python
  test: TestAnotherGraphFailsTheJob

- name: python-branches-get-copies
  rule: A change to a dict never shows in another branch.
  edits:
    - file: python/sheaf/_task_stage.py
      text: '_copying(self._pushes[reader])'
      with: 'self._pushes[reader]'
  package: internal/program/python
  test: TestAChangedDictShowsNowhereElse

- name: python-changes-to-a-kept-row-show
  rule: A row that a Python function may have changed comes back from Python.
  edits:
    - file: internal/program/python/kept.go
      text: 'record.Values[i].Kind().IsNested()'
      with: 'false'
  package: internal/program/python
  test: TestKeptRowsAreWhatPythonWouldHaveSentBack

- name: python-fork-leaves-the-wire
  rule: A process that the user's code forks can emit nothing.
  edits:
    - file: python/sheaf/_task_wire.py
      text: 'os.register_at_fork(after_in_child=_disconnect)'
      with: 'pass'
  package: internal/program/python
  test: TestPrintsForksAndThreadsLeaveTheWireAlone

- name: python-stall
  rule: A Python function that never returns fails its attempt.
  edits:
    - file: internal/program/python/watch.go
      text: 'w.stalled.Store(true)'
      with: 'w.stalled.Store(false)'
  package: internal/program/python
  test: TestAClassThatWaitsForEverStalls

- name: numbered-rows-keep-their-place
  rule: A map of an incremental job that numbers its rows has its place as its id, so the numbers rise in input order.
  edits:
    - file: internal/model/fingerprint.go
      text: ' && !s.Steps[stage.Step].Grouping.NumbersRowsOf(source.Index)'
      with: ''
  package: internal/model
  test: TestOnlyAMapThatNumbersItsRowsKnowsItsPlace

- name: split-ids-differ
  rule: No two splits of an input have the same id, even if a file is named twice.
  edits:
    - file: internal/engine/split/stable.go
      text: 'taken[split.Id] = true'
      with: ''
  package: internal/engine/split
  test: TestAFileThatIsNamedTwiceHasTwoIDs

# A task has its own GPUs, keeps to its memory, and loses no work when a need is raised.

- name: own-gpus
  rule: A GPU that a child holds is given to no other.
  edits:
    - file: worker/resources.go
      text: 'c.gpus = c.gpus[needs.GPUs:]'
      with: ''
  package: worker
  test: TestTasksThatRunTogetherHaveTheirOwnGPUs

- name: gpu-holder-is-gone
  rule: All that a child has started is gone before another gets its GPUs or memory.
  edits:
    - file: worker/process.go
      text: 'p.tree.End()'
      with: ''
  package: worker
  test: TestAWarmChildHoldsItsNeedsUntilItIsGone

- name: memory-is-kept-to
  rule: A task that is far past its memory is ended.
  edits:
    - file: worker/memory.go
      text: 'case w.limit > 0 && peak > w.limit:'
      with: 'case false:'
  package: worker
  test: TestATaskFarPastItsMemoryIsEnded

- name: shared-pages-count-once
  rule: A page that a task's processes share counts once.
  edits:
    - file: internal/system/proctree/memory.go
      text: 'sum += min(shares[i], readProcess(p.pid).resident)'
      with: 'sum += max(shares[i], readProcess(p.pid).resident)'
  package: internal/system/proctree
  test: TestMemoryIsCountedOnce

- name: needs-are-not-code
  rule: The text of needs= is no part of a Python stage's fingerprint.
  edits:
    - file: python/sheaf/_needs.py
      text: 'call.keywords.remove(keyword)'
      with: 'pass'
  package: e2e
  test: TestScripts/python_needs

# Slurm and shared file systems.

- name: allocation-is-no-death
  rule: An attempt that ends with its allocation does not count against its task.
  edits:
    - file: internal/sched/allocation.go
      text: 'LossNotCounted = true'
      with: 'LossNotCounted = false'
  package: coord
  test: TestATaskIsNotBlamedForTheEndsOfAllocations

- name: hold-ends-once
  rule: A process that is late to end an allocation's hold cannot remove the next one.
  edits:
    - file: internal/client/slurm/hold.go
      text: 'endedPrefix+h.Nonce'
      with: 'endedPrefix+rand.Text()'
  package: internal/client/slurm
  test: TestOneOfManyTakesAnAbandonedHold

- name: no-node-for-the-job
  rule: A job fails once the nodes that are left cannot meet its needs.
  edits:
    - file: internal/client/slurm/steps.go
      text: 'if stage.Done == stage.Tasks {'
      with: 'if true {'
  package: internal/client/slurm
  test: TestAJobFailsOnceTheNodesThatAreLeftCannotFinishIt

- name: revalidate-fence
  rule: A commit has an NFS client look its staging directory up again before each change.
  edits:
    - file: internal/storage/dircommit/publish.go
      text: '.revalidatingFence()'
      with: ''
  package: internal/storage/dircommit
  test: TestACommitRevalidatesItsFenceForEachChange

# What the scheduler must know of reused results.

- name: readers-get-origin
  rule: A reader is told under whose name a reused result's files lie.
  edits:
    - file: internal/sched/status.go
      text: ' Origin: r.Origin,'
      with: ''
  package: internal/testing/sim
  test: TestSeeds

- name: staying-parts-are-checked
  rule: A job that leaves an earlier run's parts in place is not sealed without a check.
  edits:
    - file: internal/sched/seal.go
      text: 'st.WritesParts && st.totals.published > 0'
      with: 'false'
  package: internal/testing/sim
  test: TestSeeds

- name: incremental-keeps-files
  rule: No file of an incremental job is deleted as unneeded.
  edits:
    - file: internal/sched/unneeded.go
      text: ' || j.Spec.Incremental {'
      with: ' {'
  package: internal/testing/sim
  test: TestSeeds

- name: join-table-is-the-tasks-own
  rule: A child joins with the table of an earlier task only if both read the same files.
  edits:
    - file: internal/engine/task/lookup.go
      text: 'table.digest != a.task.LookupDigest'
      with: 'false'
  package: internal/engine/task
  test: TestAJoinsTableIsKeptOnlyForTasksWithItsDigest
