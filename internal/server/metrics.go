package server

import (
	"context"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// metrics counts what this server has done since it started.
type metrics struct {
	registry            *prometheus.Registry
	requests, decisions *prometheus.CounterVec
	latency             *prometheus.HistogramVec

	mu sync.Mutex
	// series holds the labels of each decision series so far.
	series map[[2]string]bool
}

func newMetrics() *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), series: map[[2]string]bool{}}
	add := promauto.With(m.registry)
	m.requests = add.NewCounterVec(prometheus.CounterOpts{
		Name: "vaduno_requests_total", Help: "API requests answered.",
	}, []string{"route", "status"})
	m.decisions = add.NewCounterVec(prometheus.CounterOpts{
		Name: "vaduno_decisions_total", Help: "Authorizations decided.",
	}, []string{"decision", "code"})
	m.latency = add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "vaduno_request_seconds", Help: "Time to answer an API request.",
		Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.5, 2.5},
	}, []string{"route"})
	return m
}

func (m *metrics) observe(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.latency.WithLabelValues(route).Observe(took.Seconds())
}

// maxDecisionSeries bounds the number of series, because a member's intent may carry a code of its own.
const maxDecisionSeries = 100

func (m *metrics) decided(d budget.Decision) {
	m.mu.Lock()
	defer m.mu.Unlock()
	series := [2]string{string(d.Verdict), text.Safe(text.Clip(string(d.Code), 64))}
	if len(m.series) >= maxDecisionSeries && !m.series[series] {
		series[1] = "other"
	}
	m.series[series] = true
	m.decisions.WithLabelValues(series[:]...).Inc()
}

// scrape answers /metrics. The gauges are made anew for each request, because they show only what its token may see.
// The counters are reported even while the ledger cannot be read, which is when they matter most.
func (s *Server) scrape(ctx context.Context, token actor.Token) http.Handler {
	status, err := action.Do(ctx, s.env.As(token), action.Status{})
	visible := prometheus.NewRegistry()
	add := promauto.With(visible)
	up := add.NewGauge(prometheus.GaugeOpts{Name: "vaduno_up", Help: "Whether payments can be judged."})
	if err == nil && status.Blocked == "" {
		up.Set(1)
	}
	frozen := add.NewGauge(prometheus.GaugeOpts{Name: "vaduno_frozen", Help: "Whether all spending is frozen."})
	if status.Frozen != "" {
		frozen.Set(1)
	}
	limits := add.NewGaugeVec(prometheus.GaugeOpts{
		Name: "vaduno_limit", Help: "Each limit's max, spent, estimated, held and remaining, in its unit.",
	}, []string{"account", "grant", "limit", "bucket", "unit", "figure"})
	for _, l := range status.Limits {
		figures := map[string]string{
			"max": l.Max, "spent": l.Spent, "estimated": l.Estimated, "held": l.Held, "remaining": l.Remaining,
		}
		for figure, decimal := range figures {
			value, err := strconv.ParseFloat(decimal, 64)
			if err == nil {
				limits.WithLabelValues(labels(l.Account, l.Grant, l.Label, l.Bucket, l.Unit, figure)...).Set(value)
			}
		}
	}
	return promhttp.HandlerFor(prometheus.Gatherers{s.metrics.registry, visible}, promhttp.HandlerOpts{})
}

// labels escapes the control characters in some values. Prometheus's own format escapes only a newline.
func labels(values ...string) []string {
	for i, value := range values {
		values[i] = text.Safe(value)
	}
	return values
}
