package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"strconv"
	"time"
)

// clockSkew is how far a machine's clock may lag behind the issuer's.
const clockSkew = time.Hour

// An Authority issues certificates. A cluster has one for RPC and one for Raft, since the Raft port admits every
// certificate of its authority, whatever the role.
type Authority struct {
	// PEM has no Certificate, and its Key is the authority's own.
	PEM  PEM
	pair tls.Certificate
}

// NewAuthority makes an authority, whose purpose is only a label.
func NewAuthority(cluster, purpose string, expires time.Time) (*Authority, error) {
	certificate, key, err := sign(&x509.Certificate{
		Subject:  pkix.Name{Organization: []string{cluster}, CommonName: "Sheaf authority for " + purpose},
		NotAfter: expires,
		KeyUsage: x509.KeyUsageCertSign, BasicConstraintsValid: true, IsCA: true, MaxPathLenZero: true,
	}, nil)
	if err != nil {
		return nil, err
	}
	return ParseAuthority(PEM{Authority: certificate, Key: key})
}

// ParseAuthority is the inverse of Authority.PEM.
func ParseAuthority(text PEM) (*Authority, error) {
	pair, err := tls.X509KeyPair(text.Authority, text.Key)
	if err != nil {
		return nil, err
	}
	return &Authority{text, pair}, nil
}

// Issue makes a key and its certificate, which expires no later than the authority.
func (a *Authority) Issue(name string, role Role, expires time.Time) (*Credentials, error) {
	own := a.pair.Leaf
	if expires.After(own.NotAfter) {
		expires = own.NotAfter
	}
	template := &x509.Certificate{
		Subject:  pkix.Name{Organization: own.Subject.Organization, OrganizationalUnit: []string{string(role)}, CommonName: name},
		NotAfter: expires,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	template.Subject.SerialNumber = strconv.FormatInt(time.Now().UnixNano(), 10)
	if role.serves() {
		template.DNSNames = []string{role.ServerName()}
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	certificate, key, err := sign(template, &a.pair)
	if err != nil {
		return nil, err
	}
	return Parse(PEM{Authority: a.PEM.Authority, Certificate: certificate, Key: key})
}

// sign certifies a new key. With no issuer, the key signs for itself. crypto/x509 picks a random serial number.
func sign(template *x509.Certificate, issuer *tls.Certificate) (certificatePEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-clockSkew)
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), err
}
