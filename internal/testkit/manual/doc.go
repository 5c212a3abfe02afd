// Package manual runs the manual's configs and commands with the built programs, as a reader would copy them.
//
// The race run leaves these tests out, because all that they test happens in other processes.
package manual
