// Package sdks runs the vendors' SDKs and other real clients under the built meter, against providers on loopback.
// .ci/run installs them, and sets VADUNO_TEST_SDKS, VADUNO_TEST_PYTHON and VADUNO_TEST_NODE24.
//
// The race run leaves these tests out, because all that they test happens in other processes.
package sdks
