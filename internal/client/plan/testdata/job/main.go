// A job that chooses its own number of parts.
package main

import "github.com/sheaf-mr/sheaf/mr"

func main() { mr.Main(mr.Job{Name: "three", Steps: []mr.Step{{Reducers: 3}}}) }
