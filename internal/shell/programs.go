package shell

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// A wrapper runs the command that follows its own options, once and with the arguments unchanged.
type wrapper struct {
	valued   string // options that take a value
	operands int    // arguments of its own before the command
	idle     string // options with which it runs nothing
	chdir    string // options that name the folder to run in
	script   string // options whose value is a command line
	split    string // options whose value is split into more arguments for the wrapper itself
	packaged bool   // the command is a package, perhaps with a version
}

const npxOptions = "-p --package -c --call -w --workspace --registry --cache --prefix --userconfig --node-options --loglevel --cwd"

const uvOptions = "--from --with -w --with-editable --with-requirements -p --python --project --directory --package " +
	"--extra --group --env-file --index --index-url --spec --cache-dir --config-file --color --default-index --extra-index-url " +
	"--only-group --no-group --no-extra --exclude-newer --prerelease --resolution --link-mode --pip-args"

func wrapperFor(name string) (wrapper, bool) {
	switch name {
	case "sudo", "doas":
		return wrapper{
			valued: "-u -g -h -p -C -D -R -T -U -r -t -a --user --group --host --prompt --close-from --chdir --chroot " +
				"--command-timeout --other-user --role --type",
			idle: "-l --list -e --edit -V", chdir: "-D --chdir",
		}, true
	case "env":
		return wrapper{valued: "-u -C -S -P -a --unset --chdir --split-string --argv0", chdir: "-C --chdir", split: "-S --split-string"}, true
	case "timeout", "gtimeout":
		return wrapper{valued: "-s -k --signal --kill-after", operands: 1}, true
	case "nohup", "setsid", "builtin", "busybox", "unbuffer", "chronic", "noglob", "nocorrect", "corepack", "cross-env":
		return wrapper{}, true
	case "time", "gtime":
		return wrapper{valued: "-f -o --format --output"}, true
	case "nice":
		return wrapper{valued: "-n --adjustment"}, true
	case "ionice":
		return wrapper{valued: "-c -n --class --classdata", idle: "-p -P -u"}, true
	case "taskset", "chrt":
		return wrapper{operands: 1, idle: "-p --pid"}, true
	case "caffeinate":
		return wrapper{valued: "-t -w"}, true
	case "command":
		return wrapper{idle: "-v -V"}, true
	case "exec":
		return wrapper{valued: "-a"}, true
	case "stdbuf":
		return wrapper{valued: "-i -o -e --input --output --error"}, true
	case "npx", "pnpx", "bunx", "npm exec", "npm x", "bun x":
		return wrapper{valued: npxOptions, script: "-c --call", chdir: "--cwd", packaged: true}, true
	case "pnpm dlx", "pnpm exec", "yarn dlx", "yarn exec":
		return wrapper{
			valued: "-p --package -c --shell-mode -C --dir --cwd -F --filter", script: "-c --shell-mode", chdir: "-C --dir --cwd", packaged: true,
		}, true
	case "uvx", "uv tool run", "pipx run":
		return wrapper{valued: uvOptions, chdir: "--directory", packaged: true}, true
	case "uv run":
		return wrapper{valued: uvOptions, chdir: "--directory"}, true
	case "poetry run":
		return wrapper{valued: "-C --directory -P --project", chdir: "-C --directory"}, true
	case "conda run", "mamba run", "micromamba run":
		return wrapper{valued: "-n --name -p --prefix -r --root-prefix --cwd", chdir: "--cwd"}, true
	case "pipenv run", "pdm run", "bundle exec":
		return wrapper{valued: "-p --project"}, true
	}
	return wrapper{}, false
}

// launcherFor finds a wrapper that is a subcommand, as in `uv --directory app run`. It gives the arguments without the
// subcommand's words, because such programs take the same options before and after them.
func launcherFor(name string, args []Word) (w wrapper, rest []Word, ok bool) {
	if !text.Among(name, "npm pnpm yarn bun uv pipx poetry pipenv pdm bundle conda mamba micromamba") {
		return wrapper{}, nil, false
	}
	for _, verb := range [...]string{"run", "exec", "x", "dlx", "tool run"} {
		if w, ok = wrapperFor(name + " " + verb); !ok {
			continue
		}
		after, n := skipOptions(args, w.valued), strings.Count(verb, " ")+1
		if len(after) >= n && join(after[:n], " ").Text == verb {
			return w, slices.Concat(args[:len(args)-len(after)], after[n:]), true
		}
	}
	return wrapper{}, nil, false
}

func isShell(name string) bool {
	return text.Among(name, "sh bash zsh dash ksh mksh ash fish csh tcsh")
}

// An interpreter runs a script, or code given in an option or on standard input.
type interpreter struct {
	language string
	inline   string // options whose value is code
	valued   string // other options that take a value
}

func interpreterFor(name string) (interpreter, bool) {
	switch strings.TrimRight(name, "0123456789.") {
	case "python", "pypy", "py", "ipython":
		return interpreter{"python", "-c", "-m -W -X"}, true
	case "node", "nodejs", "tsx", "ts-node", "bun", "deno", "zx":
		return interpreter{"javascript", "-e -p -pe --eval --print",
			"-r --require --import --loader --env-file --input-type --tsconfig --project --config --cwd"}, true
	case "ruby":
		return interpreter{"ruby", "-e", "-r -I -C"}, true
	case "perl":
		return interpreter{"perl", "-e -E", "-I -M"}, true
	case "php":
		return interpreter{"php", "-r", "-d -c"}, true
	case "awk", "gawk", "mawk", "nawk":
		return interpreter{"awk", "-e", "-F -v -f"}, true
	case "lua", "luajit", "Rscript", "julia", "osascript":
		return interpreter{name, "-e", ""}, true
	case "expect":
		return interpreter{name, "-c", ""}, true
	}
	return interpreter{}, false
}

// startsPrograms reports whether code has any of its language's usual means of running a program.
func startsPrograms(c *Code) bool {
	var means string
	switch c.Language {
	case "python":
		means = "subprocess .system system( popen spawn exec( execv execl eval( pexpect plumbum __import__ runpy"
	case "javascript":
		means = "child_process exec( execsync execfile execa spawn eval( deno.run deno.command $` shelljs"
	case "ruby", "perl", "php":
		means = "system exec spawn popen open3 proc_open passthru eval ` %x qx -| |- |\" |' \"| '|"
	case "awk":
		return strings.Contains(c.Text, "system") || strings.Contains(c.Text, "getline") ||
			strings.Contains(c.Text[max(strings.Index(c.Text, "print"), 0):], "|")
	default:
		return true
	}
	lower := strings.ToLower(c.Text)
	return slices.ContainsFunc(strings.Fields(means), func(sign string) bool { return strings.Contains(lower, sign) })
}

// onlyMentions reports whether a program is known never to run its arguments. Any other program may be a wrapper.
func onlyMentions(name string, args []Word) bool {
	switch name {
	case "echo", "printf", "print", ":", "true", "false", "test", "[", "read", "set", "unset", "alias", "unalias", "cd",
		"pushd", "popd", "type", "which", "whereis", "whatis", "hash", "help", "man", "info", "tldr", "apropos", "history",
		"complete", "compgen", "exit", "return", "sleep", "wait", "kill", "pkill", "pgrep", "killall", "ps", "pidof",
		"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "sed", "tr", "cut", "sort", "uniq", "wc", "head", "tail",
		"cat", "bat", "tac", "less", "more", "tee", "diff", "cmp", "comm", "paste", "column", "jq", "yq", "yes", "seq",
		"ls", "tree", "stat", "file", "du", "df", "cp", "mv", "rm", "ln", "mkdir", "rmdir", "touch", "chmod", "chown",
		"install", "basename", "dirname", "realpath", "readlink", "locate", "tar", "zip", "unzip", "gzip", "rsync", "scp",
		"date", "logger", "say", "notify-send", "cowsay", "figlet", "mail", "base64", "shellcheck", "shfmt",
		"vi", "vim", "nvim", "nano", "code", "curl", "wget", "gh", "glab", "psql", "mysql", "sqlite3", "redis-cli",
		"apt", "apt-get", "apt-cache", "dpkg", "apk", "dnf", "yum", "brew", "pip", "pip3", "gem", "pytest", "journalctl",
		"systemctl":
		return true
	case meterProgram:
		return !isMeteredRun(name, args)
	case "npm", "pnpm", "yarn", "bun", "cargo", "go", "uv", "pipx", "poetry", "docker", "podman", "kubectl":
		return len(args) > 0 && text.Among(args[0].Text, "install i add remove rm uninstall update upgrade view info show search "+
			"ls list why test build vet get doc logs pull push tag inspect images ps describe delete")
	}
	return false
}

const (
	// lineTakers may take a whole command line as any of their arguments.
	lineTakers = "tmux screen concurrently hyperfine nodemon entr watchexec ansible sg cmd"
	// repeaters exist to run a command again and again.
	repeaters = "hyperfine nodemon entr watchexec ansible retry repeat fd fdfind rush pssh pdsh"
)
