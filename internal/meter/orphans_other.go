//go:build !linux

package meter

import "os"

// Only Linux lets a process adopt its descendants.

func adoptOrphans() <-chan os.Signal { return nil }

func reapOrphans() (left bool) { return false }
