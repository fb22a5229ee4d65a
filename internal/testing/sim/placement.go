package sim

import (
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const gib = 1 << 30

var (
	// fleetOffers are the kinds of machine in a mixed fleet. The first is a worker from before there were offers.
	fleetOffers = []*model.Resources{
		nil,
		{Memory: 4 * gib, Cores: 2},
		{Memory: 4 * gib, Cores: 4, Gpus: 1},
		{Memory: 6 * gib, Cores: 4, Labels: []string{"ssd"}},
		largestOffers,
	}
	// largestOffers meets each of taskNeeds.
	largestOffers = &model.Resources{Memory: 6 * gib, Cores: 4, Gpus: 2, Labels: []string{"ssd"}}
	smallNeeds    = &model.Resources{Memory: 2 * gib}
	taskNeeds     = []*model.Resources{
		nil, nil, smallNeeds,
		{Memory: 4 * gib}, {Memory: 4 * gib}, {Memory: gib, Cores: 2}, {Gpus: 1}, {Memory: 6 * gib, Gpus: 2}, {Labels: []string{"ssd"}},
	}
)

// mixFleet gives the machines offers, and the jobs needs, priorities and limits.
func (w *world) mixFleet(s *scenario) {
	s.mixed = true
	for i := range s.machines {
		s.machines[i].offers = oneOf(w, fleetOffers...)
		s.machines[i].slots += oneOf[int32](w, 0, 1)
	}
	for _, j := range s.jobs {
		j.spec.Policy = w.somePlacement(j.spec)
	}
	if w.chance(0.6) {
		s.jobs = append(s.jobs, w.crowd())
	}
}

// crowd returns a job of so many small tasks that it would keep the others waiting, if the scheduler let it.
func (w *world) crowd() *jobScenario {
	j := &jobScenario{id: "crowd", spec: specOf(false, 30), taskTime: oneOf(w, 20*time.Millisecond, 200*time.Millisecond), spread: 0.8}
	j.spec.Policy = &model.Policy{
		MaxAttempts: 4, Backups: w.chance(0.5), Priority: oneOf[int32](w, model.PriorityLow, model.PriorityNormal, model.PriorityNormal),
		StageNeeds: map[int32]*model.Resources{0: oneOf(w, nil, smallNeeds, smallNeeds)},
	}
	return j
}

// somePlacement returns the spec's policy with new needs, a new priority and a new limit.
func (w *world) somePlacement(spec *model.Spec) *model.Policy {
	policy := proto.CloneOf(spec.Policy)
	policy.Priority = oneOf[int32](w, model.PriorityLow, model.PriorityNormal, model.PriorityNormal, model.PriorityHigh)
	policy.MaxRunning = oneOf[int32](w, 0, 0, 0, 1, 2)
	policy.StageNeeds = map[int32]*model.Resources{}
	for i, st := range spec.Stages {
		if needs := oneOf(w, taskNeeds...); needs != nil && st.Kind.RunsCode() {
			policy.StageNeeds[int32(i)] = needs
		}
	}
	return policy
}

func (w *world) bootSomeMachine() {
	m := w.someMachine()
	if w.mixed {
		m.offers = oneOf(w, fleetOffers...)
	}
	w.boot(m)
}

// servesAll reports whether the machine meets whatever a job of this scenario may need.
func (w *world) servesAll(m machine) bool { return !w.mixed || largestOffers.Fits(m.offers) }
