// Package conformance holds every real host to the same promises, with the settings that init wrote, a scripted model,
// and loopback as the only network. .ci/run installs the hosts, and sets VADUNO_TEST_CLAUDE and VADUNO_TEST_HOSTS.
//
// A host is slow to start, so one session takes many steps. The race run leaves these tests out, because all that they
// test happens in other processes.
package conformance
