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

// Full says that the store refuses writes, and what to do, if that is so.
func (s *Store) Full() error {
	var names []string
	for _, alarm := range s.etcd.Server.Alarms() {
		if m := s.etcd.Server.Cluster().Member(types.ID(alarm.MemberID)); m != nil && alarm.Alarm == etcdserverpb.AlarmType_NOSPACE {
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

// explainFull puts a write's error in Sheaf's words.
func (s *Store) explainFull(err error) error {
	if !errors.Is(err, rpctypes.ErrNoSpace) {
		return err
	}
	if full := s.Full(); full != nil {
		return full
	}
	return fullOn(s.Name())
}

// disarmRemoved ends the alarms of members that are gone, which would stop all writes for ever.
func (s *Store) disarmRemoved(ctx context.Context) (err error) {
	for _, alarm := range s.etcd.Server.Alarms() {
		if s.leadsRaft() && s.etcd.Server.IsIDRemoved(alarm.MemberID) {
			_, failure := s.client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm))
			err = errors.Join(err, failure)
		}
	}
	return err
}
