package display

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// expiresSoon is how long before a certificate expires the cluster's status warns of it.
const expiresSoon = 30 * 24 * time.Hour

// Date is a time as messages about certificates and backups give it.
func Date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// Expiring warns of each certificate that expires soon: the caller's own, and those of coordinators and workers.
func Expiring(status *model.ClusterStatusResponse, file string, own, now time.Time) []string {
	warnings := []string{}
	check := func(whose string, expires int64) {
		if at := time.Unix(expires, 0); expires != 0 && at.Sub(now) < expiresSoon {
			warnings = append(warnings, fmt.Sprintf("the certificate of %s expires at %s; renew it with `sheaf cluster issue`", whose, Date(at)))
		}
	}
	check(file, own.Unix())
	for _, c := range status.Coordinators {
		check("the coordinator "+c.Member.Name, c.Ping.GetCertificateExpires())
	}
	// Workers that share one file have the same expiry time, and get one warning.
	names := map[int64][]string{}
	for _, w := range status.Workers {
		end := w.Worker.CertificateExpires
		names[end] = append(names[end], w.Worker.Name)
	}
	for _, end := range slices.Sorted(maps.Keys(names)) {
		whose := "the worker " + names[end][0]
		if more := len(names[end]) - 1; more > 0 {
			whose += fmt.Sprintf(" and %d more", more)
		}
		check(whose, end)
	}
	return warnings
}
