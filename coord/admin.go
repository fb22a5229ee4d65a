package coord

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/cluster/clusterfile"
	"github.com/sheaf-mr/sheaf/internal/cluster/rpc"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/model/modelconnect"
	"github.com/sheaf-mr/sheaf/store"
)

// maxMembers lets a cluster of five add one before it removes one, and keeps a write's quorum small.
const maxMembers = 7

type admin struct{ service }

// Admin answers the calls that change a cluster, or copy it. Membership and backups need no term, so they work with a full store.
func (c *Coordinator) Admin() modelconnect.AdminServiceHandler { return admin{service{c}} }

func refusef(format string, args ...any) error {
	return connect.NewError(connect.CodeFailedPrecondition, fmt.Errorf(format, args...))
}

func named(name string) func(*model.Member) bool {
	return func(m *model.Member) bool { return m.Name == name }
}

func (a admin) AddMember(ctx context.Context, request *model.AddMemberRequest) (*model.AddMemberResponse, error) {
	a.membership.Lock()
	defer a.membership.Unlock()
	member := request.GetMember()
	members := a.store.Members()
	if i := slices.IndexFunc(members, named(member.GetName())); i >= 0 {
		if members[i].Address != member.Address {
			return nil, refusef("%s is a member already, at %s; remove it first", member.Name, members[i].Address)
		}
		return &model.AddMemberResponse{Members: members}, nil
	}
	if err := clusterfile.CheckMember(member, members); err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	if i := slices.IndexFunc(members, (*model.Member).GetJoining); i >= 0 {
		return nil, refusef("%s has yet to join, and coordinators join one at a time; start it, or remove it", members[i].Name)
	}
	if len(members) >= maxMembers {
		return nil, refusef("the cluster has %d coordinators, which is the limit", len(members))
	}
	// If the new member fails, those that are up now must still be a quorum. A cluster of one has no choice.
	down, err := a.unreachable(ctx, members)
	if err != nil {
		return nil, err
	}
	if len(members) > 1 && len(members)-len(down) < rpc.Quorum(len(members)+1) {
		return nil, refusef("adding %s would put the quorum at risk while %s cannot be reached; start or remove what is down first",
			member.Name, strings.Join(down, ", "))
	}
	if err := a.store.AddMember(ctx, member); err != nil {
		return nil, refusedIf(err, store.ErrFewFounders)
	}
	a.log.Info("coordinator added", "name", member.Name, "address", member.Address)
	return &model.AddMemberResponse{Members: a.store.Members()}, nil
}

func (a admin) RemoveMember(ctx context.Context, request *model.RemoveMemberRequest) (*model.RemoveMemberResponse, error) {
	a.membership.Lock()
	defer a.membership.Unlock()
	members := a.store.Members()
	if !slices.ContainsFunc(members, named(request.Name)) {
		return &model.RemoveMemberResponse{Members: members}, nil
	}
	voters := slices.DeleteFunc(members, func(m *model.Member) bool { return m.Joining || m.Name == request.Name })
	if len(voters) == 0 {
		return nil, refusef("%s is the only coordinator; add another first", request.Name)
	}
	down, err := a.unreachable(ctx, voters)
	if err != nil {
		return nil, err
	}
	if len(voters)-len(down) < rpc.Quorum(len(voters)) {
		return nil, refusef("removing %s would lose the quorum: %d of the %d that are left would be needed, and %s cannot be reached; "+
			"start or remove what is down first", request.Name, rpc.Quorum(len(voters)), len(voters), strings.Join(down, ", "))
	}
	if err := a.store.RemoveMember(ctx, request.Name); err != nil {
		return nil, unavailable(err)
	}
	a.log.Info("coordinator removed", "name", request.Name)
	return &model.RemoveMemberResponse{Members: a.store.Members()}, nil
}

// unreachable names the members that do not answer, or that follow no leader.
func (a admin) unreachable(ctx context.Context, members []*model.Member) (names []string, err error) {
	for _, c := range a.pingAll(ctx, members) {
		if c.Ping.GetLeader() == "" {
			names = append(names, c.Member.Name)
		}
	}
	if ctx.Err() != nil { // This happens when the leader changes. A ping that was cancelled says nothing about its member.
		return nil, unavailable(ctx.Err())
	}
	return names, nil
}

func (a admin) Revoke(ctx context.Context, request *model.RevokeRequest) (*model.RevokeResponse, error) {
	if err := clusterfile.CheckName(request.Name); err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	if slices.ContainsFunc(a.store.Members(), named(request.Name)) {
		return nil, refusef("%[1]s is a coordinator; run `sheaf cluster remove %[1]s` first", request.Name)
	}
	if err := a.store.RevokeCertificates(ctx, request.Name, request.Before); err != nil {
		return nil, refusedIf(err, store.ErrTooManyRevoked)
	}
	a.log.Info("certificates revoked", "name", request.Name)
	return &model.RevokeResponse{}, nil
}

func (a admin) Backup(ctx context.Context, request *model.BackupRequest) (*model.BackupResponse, error) {
	page, err := a.store.Backup(ctx, request)
	if err != nil {
		return nil, refusedIf(err, store.ErrBackupTooSlow)
	}
	return page, nil
}

// refusedIf returns an error that makes the client retry, unless err is final.
func refusedIf(err, final error) error {
	if errors.Is(err, final) {
		return connect.NewError(connect.CodeFailedPrecondition, err)
	}
	return unavailable(err)
}
