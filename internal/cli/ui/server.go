// Package ui serves the dashboard: static files, and the JSON that they draw. It never changes a job.
// Only the static files of the same binary read that JSON, so it may change in any release.
// Its times are in milliseconds. Its texts are escaped as for a terminal, so that no control character hides or reorders them.
package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-mr/sheaf/internal/cli/display"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

//go:embed static
var static embed.FS

const (
	securityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
	// answerTimeout is longer than a client waits for a cluster, so that the page gets the client's error and not a time-out.
	answerTimeout = 2 * client.RetryTimeout
)

// Config says what a dashboard shows.
type Config struct {
	Jobs *client.Client
	// Cluster is nil for local jobs. A status that comes with an error is what the coordinators say without a leader.
	Cluster func(context.Context) (*model.ClusterStatusResponse, error)
	// ClusterFile is an absolute path, for the commands that the page suggests.
	ClusterFile string
	// SpoolDir holds the outputs of the local jobs whose results go to stdout.
	SpoolDir string
}

// A Dashboard is a handler for a loopback address.
type Dashboard struct {
	Config
	token     string
	mux       *http.ServeMux
	timelines timelines
}

// New returns a dashboard with a token of its own.
func New(config Config) *Dashboard {
	d := &Dashboard{Config: config, token: rand.Text(), mux: http.NewServeMux()}
	d.mux.HandleFunc("GET /{file...}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, static, path.Join("static", r.PathValue("file")))
	})
	d.handleJSON("/api/jobs", d.jobs)
	d.handleJSON("/api/jobs/{job}", d.job)
	d.handleJSON("/api/jobs/{job}/{stage}/{task}", d.task)
	d.handleJSON("/api/cluster", d.cluster)
	return d
}

// URL opens the dashboard at HOST:PORT. The token is in the fragment, which browsers send to nobody.
func (d *Dashboard) URL(address string) string { return "http://" + address + "/#token=" + d.token }

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", securityPolicy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	// Any other host name may be a DNS rebinding attack. Any port is allowed, so that ssh -L works.
	host := (&url.URL{Host: r.Host}).Hostname()
	if !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, host) {
		http.Error(w, "The dashboard answers only to localhost and 127.0.0.1.", http.StatusMisdirectedRequest)
		return
	}
	d.mux.ServeHTTP(w, r)
}

// handleJSON serves JSON to requests that have the token. It writes only after answer has returned,
// so a slow browser cannot keep a job open.
func (d *Dashboard) handleJSON(pattern string, answer func(context.Context, *http.Request) (any, error)) {
	d.mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+d.token)) != 1 {
			http.Error(w, "This page needs its token. Open the whole address that `sheaf ui` printed.", http.StatusForbidden)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), answerTimeout)
		defer cancel()
		value, err := answer(ctx, r)
		switch {
		case errors.Is(err, client.ErrNoJob), errors.Is(err, errNoTask):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, explain(ctx, err), http.StatusServiceUnavailable)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(value) // An error means that the page has closed.
		}
	})
}

// explain words an answer's error for the page. One that ran out of time says only that, in Go's terms.
func explain(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		return fmt.Sprintf("The job's process or the cluster is not answering, after %v. It may be suspended or overloaded.", answerTimeout)
	}
	return err.Error()
}

func milliseconds(nanoseconds int64) float64 {
	return float64(time.Duration(nanoseconds).Microseconds()) / 1000
}

// render returns what write prints, so that the page has the same text as the commands.
func (d *Dashboard) render(write func(*display.Printer)) string {
	var text strings.Builder
	write(d.printer(&text))
	return text.String()
}

func (d *Dashboard) printer(w io.Writer) *display.Printer {
	p := display.NewAbsolute(w)
	if d.Cluster != nil {
		p.OnCluster(d.ClusterFile)
	}
	return p
}
