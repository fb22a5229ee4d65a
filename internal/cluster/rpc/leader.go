package rpc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// leaderHeader, in a reply, is the address of the leader that gave it.
	leaderHeader = "Sheaf-Leader"
	// membersHeader, in a reply, lists the addresses of all coordinators that have a vote.
	membersHeader = "Sheaf-Members"
	// forwardedHeader marks a call that a follower has forwarded. No call is forwarded twice.
	forwardedHeader = "Sheaf-Passed-On-By"

	// leaderWait is longer than an election, and shorter than a worker's time-out for a call.
	leaderWait = 1500 * time.Millisecond
	noLeader   = "there is no leader"
)

var errLeaderChanged = errors.New("the leader has changed")

// Quorum is how many members of a cluster must be up for it to have a leader.
func Quorum(members int) int { return members/2 + 1 }

// Voters returns the members that count towards the quorum.
func Voters(cluster Cluster) []*model.Member {
	return slices.DeleteFunc(slices.Clone(cluster.Members()), (*model.Member).GetJoining)
}

// toLeader serves a call here or forwards it. It waits through an election, so that the call is answered as soon as
// there is a leader again.
func (s *Server) toLeader(w http.ResponseWriter, r *http.Request, forwarded bool) {
	waiting, cancel := context.WithTimeout(r.Context(), leaderWait)
	defer cancel()
	for {
		leader, changed := s.Cluster.Leader()
		if forwarded && leader != nil && leader.Name != s.Cluster.Name() {
			refuse(w, r, connect.NewError(connect.CodeUnavailable, errLeaderChanged))
			return
		}
		err := s.deliver(waiting, w, r, leader, changed)
		if err == nil {
			return
		}
		select {
		case <-changed:
		case <-waiting.Done():
			refuse(w, r, connect.NewError(connect.CodeUnavailable, err))
			return
		}
	}
}

// deliver returns an error only if it has neither read the request nor answered, so that the next leader can be tried.
func (s *Server) deliver(waiting context.Context, w http.ResponseWriter, r *http.Request, leader *model.Member, changed <-chan struct{}) error {
	if leader == nil {
		n := len(Voters(s.Cluster))
		return fmt.Errorf("%s: %d of %d coordinators are needed", noLeader, Quorum(n), n)
	}
	ctx, cancel := untilLeaderChanges(r.Context(), changed)
	defer cancel()
	if leader.Name == s.Cluster.Name() {
		w.Header().Set(leaderHeader, leader.Address)
		for _, m := range Voters(s.Cluster) {
			w.Header().Add(membersHeader, m.Address)
		}
		s.local.ServeHTTP(w, r.WithContext(ctx))
		return nil
	}
	dialing, cancel := untilLeaderChanges(waiting, changed)
	defer cancel()
	conn, err := s.pool.get(dialing, leader.Address)
	if err != nil {
		return leaderFault(dialing, leader, err)
	}
	s.forward(w, r.WithContext(ctx), leader, conn)
	return nil
}

func (s *Server) forward(w http.ResponseWriter, r *http.Request, leader *model.Member, conn *http.ClientConn) {
	proxy := httputil.ReverseProxy{
		Transport: conn, ErrorLog: s.http.ErrorLog,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "https", leader.Address
			p.Out.Header.Set(forwardedHeader, s.Cluster.Name())
			setForwardedCaller(p.In, p.Out)
		},
		ModifyResponse: func(reply *http.Response) error {
			// The caller's certificate is good, and will do at another address.
			if reply.StatusCode == http.StatusUnauthorized {
				return errors.New("it no longer accepts this coordinator's certificate")
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			refuse(w, r, connect.NewError(connect.CodeUnavailable, leaderFault(r.Context(), leader, err)))
		},
	}
	proxy.ServeHTTP(w, r)
}

func leaderFault(ctx context.Context, leader *model.Member, err error) error {
	if errors.Is(context.Cause(ctx), errLeaderChanged) {
		return errLeaderChanged
	}
	return fmt.Errorf("its leader, %s at %s, %s", leader.Name, leader.Address, diagnose(err).description)
}

// untilLeaderChanges returns a context that also ends when the leader changes.
func untilLeaderChanges(ctx context.Context, changed <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-changed:
			cancel(errLeaderChanged)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
