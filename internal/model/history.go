package model

import "time"

// Took is how long the job has run, without its pauses. It is 0 for an interrupted job if nobody knows when that stopped.
func (s *Status) Took(now time.Time) time.Duration {
	end := now.UnixNano()
	switch {
	case s.Interrupted && s.InterruptedAt == 0:
		return 0
	case s.InterruptedAt != 0:
		end = max(s.InterruptedAt, s.History.ResumedAt())
	case s.State != State_STATE_RUNNING:
		end = s.EndedAt
	}
	return time.Duration(max(end-s.SubmittedAt-s.History.GetPaused(), 0))
}

// TimeAt is how long the job had run at a moment, without the pauses that are listed.
func (s *Status) TimeAt(moment int64) time.Duration {
	elapsed := moment - s.SubmittedAt
	for _, pause := range s.History.GetPauses() {
		elapsed -= max(min(moment, pause.EndedAt)-pause.StartedAt, 0)
	}
	return time.Duration(elapsed)
}

// LastPause is nil if the job has never stopped and gone on.
func (h *History) LastPause() *Pause {
	if len(h.GetPauses()) == 0 {
		return nil
	}
	return h.Pauses[len(h.Pauses)-1]
}

// ResumedAt is when the job last went on, or 0.
func (h *History) ResumedAt() int64 { return h.LastPause().GetEndedAt() }

// Stage is nil if the job has never stopped and gone on.
func (h *History) Stage(index int) *StageHistory {
	if index >= len(h.GetStages()) {
		return nil
	}
	return h.Stages[index]
}

// Length is how long the job stood still.
func (p *Pause) Length() time.Duration { return time.Duration(p.EndedAt - p.StartedAt) }

// Label says why the job stood still: it was "failed", "cancelled" or "interrupted".
func (p *Pause) Label() string {
	if p.State == State_STATE_RUNNING {
		return "interrupted"
	}
	return p.State.Label()
}
