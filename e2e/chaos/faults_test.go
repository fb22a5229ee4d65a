//go:build linux

package chaos

import (
	"math/rand/v2"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
)

// A fault is one way to hurt a cluster.
type fault struct {
	name string
	// aim picks the victims and the tasks that are in harm's way. It picks no task if the time is not right.
	aim   func(*blow)
	act   func(*blow)
	lasts span
	proof proof
	// needs, if set, says what privilege is lacking.
	needs func() error
	// failsAttempts says that the victim's attempts may be blamed for it, and count towards --max-attempts.
	failsAttempts bool
	// silences says that it may cost its victims their leases or, if it has no victims, any worker.
	silences bool
}

var (
	instant = span{}
	moment  = span{0.2, 1.5}
	// election is long enough for one.
	election = span{1.2, 2.5}
	// leases is long enough for a lease to end, although each new leader renews it.
	leases = span{12, 12}
	// untilDone is for a fault that ends itself.
	untilDone = span{120, 120}
)

var faults = []*fault{
	{name: "kill the leader", aim: theLeader, act: kill, lasts: moment, proof: handedOn},
	{name: "kill a follower", aim: aFollower, act: kill, lasts: election, proof: wasRunning},
	{name: "kill a worker", aim: aWorker, act: kill, lasts: moment, proof: neverWon, silences: true},
	{name: "kill everything", aim: everyone, act: killAll, lasts: span{0, 0.5}, proof: neverWon, silences: true},
	{name: "kill a client", aim: aJob, act: killClient, lasts: instant, proof: wasRunning},
	{name: "kill a child or a command", aim: aTask, act: killChild, lasts: instant, proof: failed, failsAttempts: true},
	{name: killPython, aim: aPythonTask, act: killChild, lasts: instant, proof: ranAgain, failsAttempts: true},
	{name: "freeze the leader", aim: theLeader, act: freeze, lasts: election, proof: handedOn},
	{name: "freeze a worker", aim: aWorker, act: freeze, lasts: election, proof: wasRunning, silences: true},
	{name: "freeze a worker past its lease", aim: aWorker, act: untilLeaseEnds(freeze), lasts: leases, proof: neverWon, silences: true},
	{name: "wipe a worker's scratch", aim: aWorker, act: wipe, lasts: instant, proof: wasRunning, failsAttempts: true},
	{name: "wipe a coordinator's disk", aim: allCoordinators, act: wipeCoordinator, lasts: untilDone, proof: replaced},
	{name: "flip a bit of map output", aim: mapOutput("sums", "overwrite"), act: flipBit, lasts: instant, proof: reportedLost},
	{name: "flip a bit of unsteady map output", aim: mapOutput("unsteady"), act: flipBit, lasts: instant, proof: voided},
	{name: "flip a bit of kept map output", aim: keptOutput, act: flipBit, lasts: instant, proof: keptLost},
	{name: "delete map output", aim: mapOutput("sums", "overwrite", "unsteady"), act: deleteFile, lasts: instant, proof: reportedLost},

	{name: "throttle and fail requests to S3", aim: workOnS3, act: spoilRequests(s3test.Throttle, s3test.Fail), lasts: election, proof: spoiled},
	{name: "cut connections to S3", aim: workOnS3, act: spoilRequests(s3test.CutRequest, s3test.CutReply), lasts: election, proof: spoiled},
	{name: "delete map output on S3", aim: mapOutputOnS3, act: deleteObject, lasts: instant, proof: reportedLost},

	{name: "fill a worker's scratch", aim: aWorker, act: fillScratch, lasts: span{2, 4}, proof: ranOutOfSpace, needs: harness.CanMount},
	{name: "fill the outputs' disk", aim: anyWork, act: fillOutputs, lasts: moment, proof: ranOutOfSpace, needs: harness.CanMount},
	{name: "fill a coordinator's disk", aim: aCoordinator, act: fillData, lasts: span{3, 5}, proof: gaveUp, needs: harness.CanMount},

	{name: "cut the leader off", aim: theLeader, act: cutFrom(hostNames), lasts: election, proof: handedOn, needs: harness.CanNetwork},
	{name: "cut the leader from its peers", aim: theLeader, act: cutFrom(coordinatorNames), lasts: election, proof: handedOn, needs: harness.CanNetwork},
	{name: "cut the leader off one way", aim: theLeader, act: cutOneWay, lasts: election, proof: handedOn, needs: harness.CanNetwork},
	{name: "cut a worker off past its lease", aim: aWorker, act: untilLeaseEnds(cutFrom(coordinatorNames)), lasts: leases, proof: neverWon, needs: harness.CanNetwork, silences: true},
	{name: "cut all workers off", aim: allWorkers, act: cutFrom(coordinatorNames), lasts: moment, proof: dropped, needs: harness.CanNetwork, silences: true},
	{name: "cut the workers from each other", aim: aShuffle, act: cutWorkersApart, lasts: span{4, 8}, proof: dropped, needs: harness.CanNetwork},
	{name: "lose packets", aim: anyWork, act: losePackets, lasts: election, proof: dropped, needs: harness.CanNetwork, silences: true},
}

// A blow is one use of a fault.
type blow struct {
	*fault
	r   *run
	rng *rand.Rand
	// choice decides among the possible victims.
	choice int

	victims []*node
	tasks   []task
	// file is the map output that it spoils.
	file string
	// fence is the leader's, if a coordinator is the victim.
	fence int64
	// missed are the tasks that started while a coordinator was made to fall behind.
	missed []task

	began, until time.Time
	// enough, if set, may end it earlier.
	enough func() bool
	heals  []func()
	over   bool
	// felt is what the healing has found: that packets were dropped, that requests failed, or that a coordinator gave up.
	felt   bool
	struck bool
}

// deal strikes, if there is work to strike.
func (b *blow) deal() bool {
	b.victims, b.tasks = nil, nil
	b.aim(b)
	if len(b.tasks) == 0 {
		return false
	}
	for _, n := range b.victims {
		n.afflicted++
		b.heal(func() { n.afflicted-- })
	}
	b.began = time.Now()
	b.act(b)
	lasts := b.lasts.pick(b.rng)
	b.until = time.Now().Add(lasts)
	b.r.blows = append(b.r.blows, b)
	b.r.note("FAULT %s %v %s for %.1f s, with %d tasks in its way", b.name, names(b.victims), b.file, lasts.Seconds(), len(b.tasks))
	return true
}

func (b *blow) heal(f func()) { b.heals = append(b.heals, f) }

func (b *blow) end() {
	for _, heal := range b.heals {
		heal()
	}
	b.over, b.until = true, time.Now()
	b.r.note("healed: %s %v", b.name, names(b.victims))
}
