package rpc

const (
	ForwardedHeader = forwardedHeader
	MaxRequest      = maxRequest
	QuietTimeout    = quietTimeout
)

// DialTCP lets tests replace the network.
var DialTCP = &dialTCP
