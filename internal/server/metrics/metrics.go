// Package metrics tells monitoring how a coordinator or a worker is doing: Prometheus metrics, liveness and readiness.
// Its port has no authentication, so nothing here names a job, a path or a user.
package metrics

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sheaf-mr/sheaf/internal/system/version"
)

const (
	// scrapesAtOnce keeps scrapers from crowding out the scheduler's work.
	scrapesAtOnce = 4
	timeout       = 10 * time.Second
)

// A Monitor holds one process's metrics. It is alive from the start, and not ready until it watches something.
type Monitor struct {
	registry *prometheus.Registry
	add      promauto.Factory
	// unready says why the process is not ready, or nil.
	unready atomic.Pointer[func() error]
}

// New returns the monitor of a process. expires is when the process's certificate does.
func New(role string, expires time.Time) *Monitor {
	m := &Monitor{registry: prometheus.NewRegistry()}
	m.add = promauto.With(m.registry)
	m.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "sheaf"}))
	m.add.NewGauge(prometheus.GaugeOpts{
		Name: "sheaf_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"role": role, "version": version.String()},
	}).Set(1)
	m.gauge("sheaf_certificate_expiry_timestamp_seconds", "When this process's certificate expires.",
		func() float64 { return float64(expires.Unix()) })
	m.gauge("sheaf_ready", "1 if /readyz succeeds.", func() float64 { return oneIf(m.ready() == nil) })
	return m
}

func (m *Monitor) gauge(name, help string, read func() float64) {
	m.add.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
}

func (m *Monitor) ready() error {
	if unready := m.unready.Load(); unready != nil {
		return (*unready)()
	}
	return errors.New("starting")
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Serve answers on HOST:PORT until stop is called. Without an address it does nothing.
func (m *Monitor) Serve(address string, log hclog.Logger) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics on %s: %w", address, err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "alive\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := m.ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	})
	server := &http.Server{
		Handler: mux, ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: 16 << 10, ErrorLog: log.StandardLogger(nil),
	}
	go func() {
		err := server.Serve(listener)
		if !errors.Is(err, http.ErrServerClosed) {
			log.Error("stopped serving metrics", "error", err)
		}
	}()
	log.Info("serving metrics", "address", listener.Addr().String())
	return func() { server.Close() }, nil
}
