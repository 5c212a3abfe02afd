package budget

import (
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// agentOfProject gives the agent whose folder is the nearest one above the project, or "" if none does.
// A linked git worktree counts as the repository's main checkout, unless an agent names that worktree itself.
func agentOfProject(agents map[string]policy.Policy, project string) (agent string) {
	if project == "" || len(agents) == 0 {
		return ""
	}
	project = realPath(project)
	inMain := inMainCheckout(project)
	closest := math.MaxInt
	for name, p := range agents {
		for _, folder := range p.Projects {
			folder = realPath(folder)
			pairs := [][2]string{{folder, project}}
			// At the same depth a direct match wins, then the main checkout, then another worktree.
			if inMain != project {
				pairs = append(pairs, [2]string{folder, inMain}, [2]string{inMainCheckout(folder), inMain})
			}
			for rank, pair := range pairs {
				steps, inside := stepsBelow(pair[0], pair[1])
				distance := 3*steps + rank
				if inside && (distance < closest || distance == closest && name < agent) {
					agent, closest = name, distance
				}
			}
		}
	}
	return agent
}

// stepsBelow counts the folders from one folder down to a path, and reports whether the path is inside it.
func stepsBelow(folder, path string) (int, bool) {
	rel, err := filepath.Rel(folder, path)
	if rel == "." {
		return 0, true
	}
	return 1 + strings.Count(rel, string(filepath.Separator)), err == nil && filepath.IsLocal(rel)
}

// inMainCheckout maps a path in a linked git worktree to the same place in the main checkout. Other paths stay as they
// are. A worktree's .git is a file that names a folder, and that folder's commondir file names the repository.
func inMainCheckout(path string) string {
	pointer := func(file, prefix string) string {
		data, _ := disk.Head(file, 4096)
		target, ok := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
		if !ok || target == "" {
			return ""
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(file), target)
		}
		return target
	}
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		private := pointer(filepath.Join(dir, ".git"), "gitdir: ")
		if private == "" {
			continue
		}
		repository := pointer(filepath.Join(private, "commondir"), "")
		if repository != "" { // A submodule has none.
			repository = realPath(repository)
			if filepath.Base(repository) == ".git" {
				repository = filepath.Dir(repository)
			}
			return filepath.Join(repository, strings.TrimPrefix(path, dir))
		}
	}
	return path
}

// realPath follows the links in a path, as far as the path exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	resolved, err := filepath.EvalSymlinks(path)
	switch parent := filepath.Dir(path); {
	case err == nil:
		return resolved
	case os.IsNotExist(err) && parent != path:
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}
