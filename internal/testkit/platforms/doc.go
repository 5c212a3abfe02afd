// Package platforms tests a user's first commands on each platform that can be run here: this system itself, and on
// Linux the release's arm64 build under qemu and its Windows build under Wine.
package platforms
