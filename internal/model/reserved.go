package model

import "regexp"

var reservedName = regexp.MustCompile(`(?s)^(_sheaf.*|_SUCCESS|_manifest\.json|_rejected|\.lazy-output|part-[0-9]{5,}(\..*)?)$`)

// IsReservedName says whether only Sheaf may give this name to a file or directory at the top of an output.
func IsReservedName(name string) bool { return reservedName.MatchString(name) }
