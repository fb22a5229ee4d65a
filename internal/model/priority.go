package model

import "errors"

// The values of Policy.priority.
const (
	PriorityLow    = -1
	PriorityNormal = 0
	PriorityHigh   = 1
)

var priorityNames = map[int32]string{PriorityLow: "low", PriorityNormal: "normal", PriorityHigh: "high"}

// PriorityName returns "high", "normal" or "low", and "" for a number that is no priority.
func PriorityName(priority int32) string { return priorityNames[priority] }

// ParsePriority is the inverse of PriorityName.
func ParsePriority(text string) (int32, error) {
	for priority, name := range priorityNames {
		if name == text {
			return priority, nil
		}
	}
	return 0, errors.New("want high, normal or low")
}
