package disk

import "os"

// Lock waits until it has locked a file. The system frees the lock when the file is closed or its process dies.
func Lock(f *os.File, exclusive bool) error { return lock(f, exclusive, true) }

// TryLock is [Lock] that does not wait. It reports whether it got the lock.
func TryLock(f *os.File, exclusive bool) bool { return lock(f, exclusive, false) == nil }
