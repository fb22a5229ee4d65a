// Mrworker stands in for the worker of the MIT 6.5840 MapReduce lab. See docs/guides/lab.md.
package main

import (
	"github.com/sheaf-mr/sheaf/internal/compat/lab"
	"github.com/sheaf-mr/sheaf/internal/compat/lab/host"
)

func main() { lab.Main("mrworker", host.Work) }
