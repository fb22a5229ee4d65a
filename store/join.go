package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"
	"golang.org/x/time/rate"
)

const askEvery = 100 * time.Millisecond

// ErrNotJoined is the error of an Open whose context ends while the member waits for the others.
var ErrNotJoined = errors.New("stopped before it had joined the cluster")

// A waitReason says why a member that has no data cannot start yet.
type waitReason struct{ what, cause string }

func (w *waitReason) Error() string { return w.what + ": " + w.cause }

func waitToJoin(cause string) error { return &waitReason{"waiting to join the cluster", cause} }

func waitToFound(cause string) error {
	return &waitReason{"waiting for all coordinators, since this one has not run with its data directory before", cause}
}

// awaitMembership waits until a member with no data may begin. If it is a founder, all nonces are then on its disk.
// If it is a learner that was added, awaitMembership returns the members that it joins.
func (p *peers) awaitMembership(ctx context.Context, config Config, log hclog.Logger) (joined []*membership.Member, err error) {
	sometimes := rate.Sometimes{Interval: 10 * time.Second}
	for {
		joined, err := p.tryMembership(ctx, config.Dir)
		wait, waits := errors.AsType[*waitReason](err)
		if !waits {
			return joined, err
		}
		if config.Waiting != nil {
			config.Waiting(wait)
		}
		sometimes.Do(func() { log.Warn(wait.what, "cause", wait.cause) })
		select {
		case <-time.After(askEvery):
		case <-ctx.Done():
			return nil, errors.Join(ErrNotJoined, ctx.Err())
		}
	}
}

func (p *peers) tryMembership(ctx context.Context, dir string) (joined []*membership.Member, err error) {
	own := *p.bootstrap.Load()
	if own.Nonces != nil {
		return nil, nil // An earlier start got this far.
	}
	others := p.Members
	if own.Backup != 0 {
		others = own.Members
	}
	answers := p.askOthers(ctx, others)
	if p.refused.Load() {
		return nil, p.revokedError()
	}

	var running *report
	for _, a := range answers {
		if a.err != nil {
			continue
		}
		if own.Nonce != "" && a.Bootstrap.Nonces[p.Name] == own.Nonce {
			// That member has collected all the nonces, and this member's is among them.
			own.Members = a.Bootstrap.Members
			own.Nonces = a.Bootstrap.Nonces
		}
		if len(a.Members) > 0 && (running == nil || a.Current) {
			running = a.report
		}
	}
	switch {
	case own.Nonces != nil:
		return nil, p.saveBootstrap(own, dir)
	case running != nil && own.Backup != 0:
		return nil, fmt.Errorf("%s holds a restored backup, but %s runs a cluster that did not begin with that restore. "+
			"Either stop all coordinators and restore each of them, or empty %[1]s and run `sheaf cluster remove %[3]s` "+
			"and then `sheaf cluster add`", dir, running.Name, p.Name)
	case running != nil:
		return p.joinAsLearner(running, dir)
	case own.Nonce == "":
		return nil, waitToJoin("none of the others in its file is running" + failures(answers))
	}

	nonces, err := p.collectNonces(own, answers)
	if err != nil {
		return nil, err
	}
	// The answers came at different moments. Only a second round shows that all founders were waiting at the same
	// moment.
	again, err := p.collectNonces(own, p.askOthers(ctx, others))
	if err != nil {
		return nil, err
	}
	if !maps.Equal(nonces, again) {
		return nil, waitToFound("one of them has just begun again")
	}
	own.Nonces = nonces
	return nil, p.saveBootstrap(own, dir)
}

// saveBootstrap writes the record to disk before the other members can read it in a report.
func (p *peers) saveBootstrap(f bootstrap, dir string) error {
	if err := f.write(dir); err != nil {
		return err
	}
	p.bootstrap.Store(&f)
	return nil
}

// collectNonces returns the nonces of all founders, or an error that says which are missing. A majority would not be
// enough: one member that has lost its disk and one that has never run could found a second cluster beside the third.
func (p *peers) collectNonces(own bootstrap, answers []*answer) (map[string]string, error) {
	nonces := map[string]string{p.Name: own.Nonce}
	var causes []string
	for _, a := range answers {
		switch {
		case a.err != nil:
			causes = append(causes, a.err.Error())
		case !a.Bootstrap.awaitsNonces():
			causes = append(causes, a.Name+" is starting, or has a file that only joins a running cluster")
		case a.Bootstrap.Backup != own.Backup:
			causes = append(causes, a.Name+" and "+p.Name+" were not restored from the same backup")
		case !slices.Equal(a.Bootstrap.memberList(), own.memberList()):
			causes = append(causes, fmt.Sprintf("%s lists other coordinators (%s)", a.Name, strings.Join(a.Bootstrap.memberList(), " ")))
		default:
			nonces[a.Name] = a.Bootstrap.Nonce
		}
	}
	if len(causes) > 0 {
		return nil, waitToFound(strings.Join(causes, "; "))
	}
	return nonces, nil
}

// joinAsLearner is the only way into a cluster that exists: as a member that was added, and has never run.
func (p *peers) joinAsLearner(running *report, dir string) ([]*membership.Member, error) {
	i := slices.IndexFunc(running.Members, func(m *membership.Member) bool { return m.Name == p.Name })
	switch {
	case i < 0:
		return nil, waitToJoin("it is not a member; run `sheaf cluster add`")
	case !running.Members[i].IsLearner || hasRun(running.Members[i]):
		return nil, fmt.Errorf("%[1]s has run before, but %[2]s holds none of its data; give the --data-dir that it had or, "+
			"if that is lost, run `sheaf cluster remove %[1]s` and then `sheaf cluster add`", p.Name, dir)
	case !running.Current: // A member that lags may not know that the learner has run, and has voted since.
		return nil, waitToJoin("the others have no leader")
	}
	return running.Members, nil
}

func (k *Cluster) revokedError() error {
	return fmt.Errorf("the certificate of %s has been revoked; use the file that `sheaf cluster add` wrote for it since", k.Name)
}

func failures(answers []*answer) (text string) {
	for _, a := range answers {
		if a.err != nil {
			text += "; " + a.err.Error()
		}
	}
	return text
}

func initialCluster(members []*membership.Member) string {
	var entries []string
	for _, m := range members {
		entries = append(entries, m.Name+"="+m.PeerURLs[0])
	}
	return strings.Join(entries, ",")
}
