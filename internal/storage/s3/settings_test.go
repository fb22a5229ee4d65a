package s3

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/testing/s3test"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// setEnv leaves the process with only these AWS_* variables, and with no way to a metadata service.
func setEnv(t *testing.T, home string, variables ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
			testkit.Check(t, os.Unsetenv(name))
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(home, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(home, "credentials"))
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func homeWith(t *testing.T, files map[string]string) string {
	home := t.TempDir()
	for name, text := range files {
		testkit.Check(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	return home
}

func load(t *testing.T) (*Client, error) {
	settings, err := loadSettings(t.Context())
	if err != nil {
		return nil, err
	}
	return New(settings)
}

func TestChoiceOfSettings(t *testing.T) {
	home := homeWith(t, map[string]string{
		"config": `[profile work]
region = eu-west-1
endpoint_url = http://127.0.0.1:1
s3 =
  region = nested
[profile own]
services = mine
endpoint_url = http://127.0.0.1:1
[services mine]
s3 =
  endpoint_url = http://127.0.0.1:4
[profile process]
credential_process = echo '{"Version": 1, "AccessKeyId": "made", "SecretAccessKey": "s"}'
[profile broken]
credential_process = echo '{"SecretAccessKey": "` + s3test.SecretKey + `"'
`,
		"credentials": "[work]\naws_access_key_id = filed\naws_secret_access_key = secret\n",
	})
	const keys = "AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=secret "
	for variables, want := range map[string]string{
		keys:                            "https://s3.amazonaws.com us-east-1 id",
		keys + "AWS_DEFAULT_REGION=a":   " a id",
		keys + "AWS_PROFILE=work":       "http://127.0.0.1:1 eu-west-1 id",
		keys + "AWS_PROFILE=own":        "http://127.0.0.1:4 ",
		"AWS_PROFILE=work AWS_REGION=b": " b filed",
		"AWS_PROFILE=process":           " made",

		keys + "AWS_PROFILE=own AWS_ENDPOINT_URL=http://127.0.0.1:2":                          "http://127.0.0.1:2 ",
		keys + "AWS_PROFILE=own AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true":                     "https://s3.amazonaws.com ",
		keys + "AWS_ENDPOINT_URL=http://127.0.0.1:2 AWS_ENDPOINT_URL_S3=https://127.0.0.1:3/": "https://127.0.0.1:3 us-east-1",

		"": "there are no credentials",
		"AWS_SECRET_ACCESS_KEY=" + s3test.SecretKey:                     "only one of",
		"AWS_PROFILE=other":                                             "profile, other",
		"AWS_PROFILE=broken":                                            "malformed JSON",
		"AWS_CA_BUNDLE=" + home + "/config":                             "CA bundle",
		"AWS_ENDPOINT_URL=127.0.0.1:9000":                               "must have the form",
		"AWS_ENDPOINT_URL=http://id:" + s3test.SecretKey + "@127.0.0.1": "must have the form",
	} {
		setEnv(t, home, strings.Fields(variables)...)
		if got := choice(t); !strings.Contains(got, want) || strings.Contains(got, s3test.SecretKey) {
			t.Errorf("%s: got %s, want %s", variables, got, want)
		}
	}
}

// choice makes no request of the endpoint.
func choice(t *testing.T) string {
	c, err := load(t)
	if err != nil {
		return err.Error()
	}
	credentials, err := c.credentials.get()
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s %s %s", c.endpoint, c.settings.Region, credentials.AccessKeyID)
}

func TestSettingsThatOnlyTheAWSCLITakes(t *testing.T) {
	const keys = "AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=secret "
	for _, c := range []struct{ variables, config, want string }{
		{keys + "AWS_PROFILE=default", "", "us-east-1 id"},
		{keys + "AWS_RETRY_MODE=legacy", "", "us-east-1 id"},
		{keys, "[default]\r\nretry_mode = legacy\r\nregion = a\r\n", " a id"},
		{keys + "AWS_PROFILE=default AWS_DEFAULT_PROFILE=other", "[default]\nregion = a\n[profile other]\nregion = b\n", " a id"},
	} {
		setEnv(t, homeWith(t, map[string]string{"config": c.config}), strings.Fields(c.variables)...)
		if got := choice(t); !strings.HasSuffix(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAProfileFollowsItsFile(t *testing.T) {
	server := s3test.New(t)
	profile := func(key string) string {
		return fmt.Sprintf("[work]\naws_access_key_id=%s\naws_secret_access_key=%s\naws_session_token=token\n", key, s3test.SecretKey)
	}
	home := homeWith(t, map[string]string{"credentials": profile("REPLACED")})
	setEnv(t, home, "AWS_PROFILE=work", "AWS_ENDPOINT_URL="+server.Endpoint)
	server.Inject(s3test.Refuse(http.StatusForbidden, "AccessDenied"), func(r *http.Request) bool {
		return r.Header.Get("X-Amz-Security-Token") != "token"
	})
	c, err := load(t)
	testkit.Check(t, err)
	_, err = c.List(t.Context(), server.URL(""), "")
	wantError(t, err, "InvalidAccessKeyId", filepath.Join(home, "credentials"))

	testkit.Check(t, os.WriteFile(filepath.Join(home, "credentials"), []byte(profile(s3test.AccessKey)), 0o600))
	_, err = c.List(t.Context(), server.URL(""), "")
	testkit.Check(t, err)
}

func TestARoleIsAssumedAndOutlastsAFailedRenewal(t *testing.T) {
	server := s3test.New(t)
	ends := time.Now().Add(4 * time.Minute) // Soon enough to be renewed.
	requests := make(chan string, 10)
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r.FormValue("RoleArn") + " " + r.Header.Get("Authorization")
		if len(requests) > 1 {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
			return
		}
		fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId>
			<SecretAccessKey>%s</SecretAccessKey><SessionToken>token</SessionToken><Expiration>%s</Expiration>
			</Credentials></AssumeRoleResult></AssumeRoleResponse>`, s3test.AccessKey, s3test.SecretKey, ends.UTC().Format(time.RFC3339))
	}))
	defer sts.Close()
	const role = "arn:aws:iam::123456789012:role/admin"
	home := homeWith(t, map[string]string{
		"config":      "[profile admin]\nsource_profile = user\nrole_arn = " + role,
		"credentials": "[user]\naws_access_key_id = USER\naws_secret_access_key = secret\n",
	})
	setEnv(t, home, "AWS_PROFILE=admin", "AWS_ENDPOINT_URL_S3="+server.Endpoint, "AWS_ENDPOINT_URL_STS="+sts.URL)
	c, err := load(t)
	testkit.Check(t, err)
	list := func() error {
		_, err := c.List(t.Context(), server.URL(""), "")
		return err
	}
	testkit.Check(t, cmp.Or(list(), list()))
	testkit.Equal(t, len(requests), 1)

	c.credentials.renewAt = time.Now()
	testkit.Check(t, cmp.Or(list(), list()))
	testkit.Equal(t, len(requests), 2)

	c.credentials.current.Expires = time.Now().Add(-time.Second)
	wantError(t, list(), "there are no credentials", "AssumeRole", "AccessDenied")
	if first := <-requests; !strings.HasPrefix(first, role+" ") || !strings.Contains(first, "Credential=USER/") {
		t.Errorf("STS was asked %s", first)
	}
}

func TestACABundleIsTrusted(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
	}))
	defer server.Close()
	home := homeWith(t, map[string]string{"ca": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))})
	for bundle, trusted := range map[string]bool{"": false, filepath.Join(home, "ca"): true} {
		setEnv(t, home, "AWS_ENDPOINT_URL="+server.URL, "AWS_CA_BUNDLE="+bundle)
		c, err := load(t)
		testkit.Check(t, err)
		if _, err := c.List(Unsigned(t.Context()), "s3://bucket/", ""); (err == nil) != trusted {
			t.Errorf("with the bundle %q: %v", bundle, err)
		}
	}
}

func TestBadURLs(t *testing.T) {
	for url, want := range map[string]string{
		"s3://": "cannot be empty", "s3://a b/c": "invalid", "s3://bucket/\xff": "UTF-8",
		"s3://id:" + s3test.SecretKey + "@bucket/a": "has the form",
	} {
		wantError(t, Check(url), want)
	}
}
