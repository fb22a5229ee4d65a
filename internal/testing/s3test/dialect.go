package s3test

import (
	"encoding/xml"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
)

// A Dialect is how a server differs from Amazon's S3.
type Dialect struct {
	// ListsUploadsByKey takes the prefix of a listing of uploads for a whole key.
	ListsUploadsByKey bool
	// IfMatchCreates lets a PUT with If-Match succeed if there is no such object.
	IfMatchCreates bool
	// RejectsQuotedETag fails a PUT whose If-Match has the quotes that HTTP asks for.
	RejectsQuotedETag bool
	// RefusesConditions answers a conditional PUT with 501.
	RefusesConditions bool
	// Ignores names the conditions of a PUT that have no effect.
	Ignores []string
	// NeedsEqualParts completes an upload only if all its parts but the last have one size.
	NeedsEqualParts bool
	// IgnoresExpiry accepts a presigned request however late, as a server without authentication does.
	IgnoresExpiry bool
	// MatchesOnDelete honours If-Match on DELETE.
	MatchesOnDelete bool
	// FeignsEscaping says that it has escaped the keys in a listing of uploads, if it is asked to, and has not.
	FeignsEscaping bool
	// CopiesNoParts takes UploadPartCopy for the upload of an empty part, as gofakes3 by itself does.
	CopiesNoParts bool
	// IgnoresCopyCondition copies a part from whatever version of the source is there.
	IgnoresCopyCondition bool
	// Public answers a GET or HEAD that is not signed.
	Public bool
}

// What other servers are known or reported to do.
var (
	LikeMinIO = Dialect{ListsUploadsByKey: true, IfMatchCreates: true}
	// LikeCeph is DigitalOcean's Spaces too.
	LikeCeph = Dialect{RejectsQuotedETag: true}
	LikeB2   = Dialect{RefusesConditions: true}
	// LikeGarage is Google's Cloud Storage too.
	LikeGarage = Dialect{Ignores: []string{"If-Match", "If-None-Match"}}
	LikeR2     = Dialect{NeedsEqualParts: true}
	// LikeOpenSeaweedFS has its authentication off.
	LikeOpenSeaweedFS = Dialect{IgnoresExpiry: true, MatchesOnDelete: true, FeignsEscaping: true}
)

// Serve serves gofakes3 in this dialect on loopback until the test ends.
func (d Dialect) Serve(t testing.TB) *Server { return serveFake(t, loopback(t), d) }

// adaptPut changes a PUT's conditions, or else refuses it and returns false.
func (f *fake) adaptPut(w http.ResponseWriter, r *http.Request) bool {
	for _, name := range f.Ignores {
		r.Header.Del(name)
	}
	match := r.Header.Get("If-Match")
	switch {
	case f.RefusesConditions && match+r.Header.Get("If-None-Match") != "":
		refuse(w, http.StatusNotImplemented, "NotImplemented", "A header asks for what is not implemented.")
		return false
	case f.RejectsQuotedETag && strings.HasPrefix(match, `"`):
		refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "The ETag differs.")
		return false
	case f.IfMatchCreates && match != "" && f.as(http.MethodHead, r.URL.EscapedPath()).Code == http.StatusNotFound:
		r.Header.Del("If-Match")
	}
	return true
}

// listUploadsOfKey answers in one page.
func (f *fake) listUploadsOfKey(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	query.Del("max-uploads")
	var page gofakes3.ListMultipartUploadsResult
	_ = xml.NewDecoder(f.as(http.MethodGet, r.URL.EscapedPath()+"?"+query.Encode()).Body).Decode(&page) // An error lists none.
	page.Uploads = slices.DeleteFunc(page.Uploads, func(upload gofakes3.ListMultipartUploadItem) bool {
		return upload.Key != query.Get("prefix")
	})
	_ = xml.NewEncoder(w).Encode(page)
}

const escapedMark = "<EncodingType>url</EncodingType>"

func (f *fake) listUploadsAsIfEscaped(w http.ResponseWriter, r *http.Request) {
	const end = "</ListMultipartUploadsResult>"
	reply := f.as(http.MethodGet, r.URL.RequestURI())
	w.WriteHeader(reply.Code)
	_, _ = io.WriteString(w, strings.Replace(reply.Body.String(), end, escapedMark+end, 1))
}

// hasEqualParts looks at the sizes of an upload's parts, by their numbers from 1.
func hasEqualParts(sizes map[int]int) bool {
	for number, size := range sizes {
		if size > sizes[1] || size < sizes[1] && number < len(sizes) {
			return false
		}
	}
	return true
}
