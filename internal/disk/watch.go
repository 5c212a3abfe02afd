package disk

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"
)

// Watch signals after the file is written, replaced or removed, until the context ends. Several changes may give one
// signal. It watches the folder, because an editor that saves by renaming would end a watch on the file itself. If the
// path is a symbolic link, it also watches the folder of the target.
func Watch(ctx context.Context, path string) (<-chan struct{}, error) {
	w, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watching %s: %w", path, err)
	}
	paths := []string{filepath.Clean(path)}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		paths = append(paths, target)
	}
	for _, p := range paths {
		if err := w.Add(filepath.Dir(p)); err != nil {
			_ = w.Close()
			return nil, fmt.Errorf("watching %s: %w", path, err)
		}
	}
	changed := make(chan struct{}, 1)
	go func() {
		defer func() { _ = w.Close() }()
		for {
			select {
			case <-ctx.Done():
				return
			case err := <-w.Errors:
				if err == nil {
					return // The watcher is closed.
				}
				// Events were dropped, and one may have been ours.
			case e := <-w.Events:
				if !slices.Contains(paths, filepath.Clean(e.Name)) {
					continue
				}
			}
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}()
	return changed, nil
}
