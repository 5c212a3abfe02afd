// Package sdks runs the vendors' SDKs and other real clients under the built meter, against providers on loopback.
// .ci/run installs them, and sets the VADUNO_TEST_ variables that say where they are.
//
// The race run leaves these tests out, because all that they test happens in other processes.
package sdks
