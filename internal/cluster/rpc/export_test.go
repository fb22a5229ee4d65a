package rpc

const (
	ForwardedHeader = forwardedHeader
	MaxRequest      = maxRequest
	QuietTimeout    = quietTimeout
)
