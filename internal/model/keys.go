package model

// PartitionsByFirstWord reports whether only a key's first word chooses its part. A reducer such as awk takes that word
// for the key of a line that has no tab, so it must get all the lines that start with it. --key says what the key is.
func (s *Step) PartitionsByFirstWord() bool {
	return s.Reducer != "" && s.Key == "" && s.Reducers > 1
}

// CheckFields fails if a step's maps emitted lines, and none of them had a field that --key or --then-by names.
// It needs the winners of all the maps, since the lines of one split may lack a field that others have.
func CheckFields(maps []*Outcome) error {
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
