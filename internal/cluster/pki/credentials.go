package pki

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
)

// What Parse may find wrong.
var (
	ErrAuthority   = errors.New("the authority's certificate is damaged")
	errCertificate = errors.New("the certificate is damaged")
	ErrKey         = errors.New("the key is damaged, or is not the certificate's")
	errIssuer      = errors.New("the certificate was not issued by this file's authority")
)

// PEM is credentials as they are stored. Authority may hold several certificates, and each of them is trusted.
type PEM struct{ Authority, Certificate, Key []byte }

// Credentials are what one end of a connection shows, and whom it trusts.
type Credentials struct {
	Identity
	PEM PEM
	// Revoked holds the revocations that this process knows of.
	Revoked *Revocations
	pair    tls.Certificate
	trusted *x509.CertPool
}

// Parse checks that the three parts belong together. It leaves the dates to CheckTime.
func Parse(text PEM) (*Credentials, error) {
	authorities := parseCertificates(text.Authority)
	own := parseCertificates(text.Certificate)
	pair, err := tls.X509KeyPair(text.Certificate, text.Key)
	switch {
	case len(authorities) == 0:
		return nil, ErrAuthority
	case len(own) != 1:
		return nil, errCertificate
	case !slices.ContainsFunc(authorities, func(a *x509.Certificate) bool { return own[0].CheckSignatureFrom(a) == nil }):
		return nil, errIssuer
	case err != nil:
		return nil, ErrKey
	}
	trusted := x509.NewCertPool()
	for _, authority := range authorities {
		if authority.CheckSignatureFrom(authority) != nil {
			return nil, ErrAuthority
		}
		trusted.AddCert(authority)
	}
	return &Credentials{Identify(own[0]), text, &Revocations{}, pair, trusted}, nil
}

// parseCertificates returns none if one is damaged.
func parseCertificates(text []byte) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil
		}
		certificates = append(certificates, certificate)
	}
	return certificates
}

// ServerTLS admits every certificate of the authority. What its role may do is for the server to check.
func (c *Credentials) ServerTLS() *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{c.pair},
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: c.trusted, SessionTicketsDisabled: true,
	}
}

// ClientTLS accepts a server that has this role, at any address.
func (c *Credentials) ClientTLS(server Role) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{c.pair}, RootCAs: c.trusted, ServerName: server.ServerName(),
		VerifyConnection: func(state tls.ConnectionState) error { return c.Revoked.Check(Identify(state.PeerCertificates[0])) },
	}
}
