package store

import (
	"context"
	"time"
)

const roomPoll = 50 * time.Millisecond

// LeadReadOnly is Lead for a store that is full, in which no fence can be taken. Its term can only read, and ends as
// soon as there is room.
func (s *Store) LeadReadOnly(ctx context.Context, serve func(context.Context, *Term) error) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	full := s.Full()
	if full == nil {
		return nil
	}
	go func() {
		defer end()
		for ctx.Err() == nil && s.Full() != nil {
			time.Sleep(roomPoll)
		}
	}()
	return s.whileLeading(ctx, func(ctx context.Context) (*Term, error) {
		last, err := s.readLeader(ctx)
		if err != nil {
			return nil, err
		}
		return &Term{Fence: last.fence(), Full: full, store: s, storeRevision: last.readAt}, nil
	}, serve)
}
