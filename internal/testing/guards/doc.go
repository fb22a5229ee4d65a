// Package guards proves that the tests can fail. guards.yaml lists the code that keeps each guarantee, and
// scripts/remove-guards takes it out, piece by piece. There is nothing here to import.
package guards
