package exchange

import (
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// served stops the worker.
func (h *worker) served() (requests, bytes int) {
	h.stop()
	found := regexp.MustCompile(`requests=(\d+) bytes=(\d+)`).FindStringSubmatch(h.log.String())
	return testkit.Must(strconv.Atoi(found[1])), testkit.Must(strconv.Atoi(found[2]))
}

func TestCompressionIsAskedForWhileItPays(t *testing.T) {
	var judge compressionJudge
	for _, link := range []struct {
		name              string
		plain, compressed float64
		least, most       int
	}{
		{"a fast link", 900e6, 500e6, 0, 0},
		{"a slow link", 110e6, 250e6, 90, 99},
		{"random bytes", 110e6, 112e6, 1, 10},
		{"text again", 110e6, 250e6, 90, 99},
	} {
		asked := 0
		for i := range 200 {
			speed := link.plain
			compress := judge.choose(requestSize)
			if compress {
				speed = link.compressed
			}
			judge.record(compress, int64(speed), time.Second)
			if compress && i >= 100 {
				asked++
			}
		}
		if asked < link.least || asked > link.most {
			t.Errorf("%s: %d of the last 100 requests were compressed", link.name, asked)
		}
	}
}

func TestACompressedTransferResumes(t *testing.T) {
	w := newTestCluster(t)
	w.fetcher.readTimeout, w.fetcher.unreachableTimeout = time.Hour, time.Hour
	w.fetcher.compression.plain = 1
	h := w.startWorker()
	w.runMaps(300, 10_000, h)
	connections := w.flaky(h, 12_000, false)
	w.succeeds()
	if _, bytes := h.served(); bytes > 1_500_000 || connections.Load() < 2 {
		t.Errorf("3 MB took %d bytes and %d connections", bytes, connections.Load())
	}
}

func TestALargeFetchTakesSeveralRequests(t *testing.T) {
	w := newTestCluster(t)
	w.fetcher.readTimeout = time.Hour
	h := w.startWorker()
	w.runMaps(20, requestSize/16, h)
	w.succeeds()
	if requests, _ := h.served(); requests != 2 {
		t.Errorf("it took %d requests", requests)
	}
}

func TestAnEmptySegmentIsNotSent(t *testing.T) {
	w := newTestCluster(t)
	w.fetcher.readTimeout, w.reducers = time.Hour, 2
	h := w.startWorker()
	w.runMaps(50, 0, h)
	w.runMaps(1, 100, h)
	w.succeeds()
	if _, bytes := h.served(); bytes > 250 {
		t.Errorf("it sent %d bytes", bytes)
	}
}
