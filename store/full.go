package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/pkg/v3/types"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// ErrFull wraps the error of a write while some member is at its quota.
var ErrFull = errors.New("the coordinators' store is full")

// Full returns an error, with advice, if the store refuses writes because a member is at its quota.
func (s *Store) Full() error {
	var names []string
	for _, id := range s.alarmed(etcdserverpb.AlarmType_NOSPACE) {
		if m := s.etcd.Server.Cluster().Member(id); m != nil {
			names = append(names, m.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return fullOn(strings.Join(names, ", "))
}

func fullOn(names string) error {
	return fmt.Errorf("%w on %s. Nothing is lost; if that lasts a minute, restart each coordinator with a higher --store-quota", ErrFull, names)
}

// explainFull replaces etcd's error for a full store with one that gives advice, and returns any other as it is.
func (s *Store) explainFull(err error) error {
	if !errors.Is(err, rpctypes.ErrNoSpace) {
		return err
	}
	if full := s.Full(); full != nil {
		return full
	}
	return fullOn(s.Name())
}

// alarmed returns the members for which etcd has raised an alarm of this type.
func (s *Store) alarmed(kind etcdserverpb.AlarmType) (ids []types.ID) {
	for _, alarm := range s.etcd.Server.Alarms() {
		if alarm.Alarm == kind {
			ids = append(ids, types.ID(alarm.MemberID))
		}
	}
	return ids
}

// disarm ends the alarms that match.
func (s *Store) disarm(ctx context.Context, matches func(*etcdserverpb.AlarmMember) bool) (err error) {
	for _, alarm := range s.etcd.Server.Alarms() {
		if matches(alarm) {
			_, failure := s.client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
			err = errors.Join(err, failure)
		}
	}
	return err
}
