// Mrcoordinator stands in for the coordinator of the MIT 6.5840 MapReduce lab. See docs/guides/lab.md.
package main

import (
	"github.com/sheaf-mr/sheaf/internal/compat/lab"
	"github.com/sheaf-mr/sheaf/internal/compat/lab/coordinator"
)

func main() { lab.Main("mrcoordinator", coordinator.Run) }
