package model

import "math/big"

// CheckResults refuses what only all the winners of a stage can show: that no record had a field or a column which the job
// names. One split may lack what others have. reader is a stage that reads this one, and makes the check before it runs.
// What only the commit reads is left to CheckWinners.
func (s *Spec) CheckResults(reader, stage *Stage, winners []*Outcome) error {
	problem := AsProblem(s.checkResults(reader, stage, winners), Problem_CLASS_PERMANENT)
	if problem == nil {
		return nil
	}
	problem.OfEarlierStage = true
	return problem
}

func (s *Spec) checkResults(reader, stage *Stage, winners []*Outcome) error {
	if !stage.Kind.MapsOrReduces() || reader.Kind == Stage_KIND_COMMIT {
		return nil
	}
	if s.seeksColumns(stage) {
		if err := checkColumns(s.Steps[stage.Step].RequiredColumns, winners); err != nil {
			return err
		}
	}
	if reader.Kind == Stage_KIND_REDUCE {
		return checkFields(winners)
	}
	return nil
}

// seeksColumns reports whether a stage's tasks look for columns that some row must have.
func (s *Spec) seeksColumns(stage *Stage) bool {
	if int(stage.Step) >= len(s.Steps) || len(s.Steps[stage.Step].RequiredColumns) == 0 {
		return false
	}
	return stage.Kind == Stage_KIND_MAP || stage.Kind == Stage_KIND_REDUCE && s.Steps[stage.Step].ReduceOutput != nil
}

// checkColumns passes over a column that no map has sought: its source had no rows.
func checkColumns(required []string, maps []*Outcome) error {
	var found, bits big.Int
	allFound := new(big.Int).Lsh(big.NewInt(1), uint(len(required)))
	allFound.Sub(allFound, big.NewInt(1))
	for _, winner := range maps {
		found.Or(&found, bits.SetBytes(winner.GetResult().GetColumnCheck().GetFound()))
		if found.Cmp(allFound) == 0 {
			return nil
		}
	}
	for _, winner := range maps {
		check := winner.GetResult().GetColumnCheck()
		missing := bits.AndNot(bits.SetBytes(check.GetSought()), &found)
		if first := int(missing.TrailingZeroBits()); missing.Sign() != 0 && first < len(required) {
			// A reader that parses only the wanted columns knows of no others.
			hint := "--dry-run lists the columns of the input's first row"
			if check.Example != "" {
				hint = "one row has " + check.Example + ", and " + hint
			}
			return Problemf(Problem_CLASS_PERMANENT, "no row has the column %s: %s", required[first], hint)
		}
	}
	return nil
}

// checkFields fails if a step's maps emitted lines, and none of them had a field that --key or --then-by names.
func checkFields(maps []*Outcome) error {
	var widest *FieldCheck
	for _, winner := range maps {
		switch check := winner.GetResult().GetFieldCheck(); {
		case check == nil:
		case check.Missing == 0:
			return nil
		case check.Missing > widest.GetMissing():
			widest = check
		}
	}
	if widest == nil {
		return nil
	}
	return Problemf(Problem_CLASS_PERMANENT, "no line has field %d, which %s names: fields are separated by tabs, and one line is %s",
		widest.Missing, widest.Flag, widest.Line)
}
