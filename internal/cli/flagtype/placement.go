package flagtype

import "github.com/sheaf-mr/sheaf/internal/model"

// Resources is a flag such as memory=8GiB,gpu=1,ssd. If it is given again, the lists add up to one.
type Resources struct {
	// Value is nil until it is set.
	Value *model.Resources
	text  string
}

func (r *Resources) Type() string   { return "list" }
func (r *Resources) String() string { return r.text }

func (r *Resources) Set(text string) (err error) {
	if err := new(NonEmpty).Set(text); err != nil {
		return err
	}
	if r.text != "" {
		text = r.text + "," + text
	}
	r.text = text
	r.Value, err = model.ParseResources(text)
	return err
}

// Priority is a flag that is high, normal or low.
type Priority int32

func (p *Priority) Type() string   { return "level" }
func (p *Priority) String() string { return model.PriorityName(int32(*p)) }

func (p *Priority) Set(text string) error {
	priority, err := model.ParsePriority(text)
	*p = Priority(priority)
	return err
}
