package rpc

const (
	PassedOnHeader = passedOnHeader
	MaxRequest     = maxRequest
	QuietTimeout   = quietTimeout
)
