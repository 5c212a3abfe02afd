package programs

// row is the table. It is a switch, so that the hook builds nothing when it starts.
func row(name string) Program {
	switch name {
	// Shells
	case "sh", "bash", "zsh", "dash", "ksh", "mksh", "ash", "fish", "csh", "tcsh", "nu", "xonsh", "elvish":
		return Program{
			Kind: Shell, Valued: "-o -O --rcfile --init-file", Idle: "-n", Prompt: "-s", NoPrompt: "-c --command -h -V",
		}
	case "pwsh", "powershell", "pwsh-preview":
		return Program{Kind: PowerShell}

	// Interpreters
	case "python", "pypy", "py", "ipython", "bpython", "ptpython":
		return Program{
			Kind: Interpreter, Language: "python", Inline: "-c", Valued: "-m -W -X", Module: "-m",
			Prompt: "-i", NoPrompt: "-V -h",
		}
	case "node", "nodejs", "tsx", "ts-node", "zx":
		return Program{
			Kind: Interpreter, Language: "javascript", Inline: nodeInline, Valued: nodeValued, Idle: "-c --check",
			Prompt: "-i --interactive", NoPrompt: "-v -V -h --test --run --v8-options",
		}
	case "bun":
		return Program{
			Kind: Interpreter, Language: "javascript", Inline: nodeInline, Valued: nodeValued, Chdir: "--cwd",
			Launches: true, Manages: true,
		}
	case "deno":
		return Program{
			Kind: Interpreter, Language: "javascript", Inline: nodeInline, Valued: nodeValued, NoPrompt: "-v -V -h",
		}
	case "ruby", "irb", "pry":
		return Program{
			Kind: Interpreter, Language: "ruby", Inline: "-e", Valued: "-r -I -C", Idle: "-c", Chdir: "-C",
			NoPrompt: "-v -V -h",
		}
	case "perl":
		return Program{
			Kind: Interpreter, Language: "perl", Inline: "-e -E", Valued: "-I -M", Idle: "-c", NoPrompt: "-v -V -h",
		}
	case "php":
		return Program{
			Kind: Interpreter, Language: "php", Inline: "-r", Valued: "-d -c", Idle: "-l",
			Prompt: "-a --interactive", NoPrompt: "-v -V -h -i -m -S --ini",
		}
	case "awk", "gawk", "mawk", "nawk":
		return Program{Kind: Interpreter, Language: "awk", Inline: "-e", Valued: "-F -v -f", NoPrompt: "-f -V -W"}
	case "lua", "luajit", "Rscript", "julia", "osascript":
		return Program{Kind: Interpreter, Language: name, Inline: "-e", Prompt: "-i", NoPrompt: "-v -V -h"}
	case "expect", "tclsh":
		return Program{Kind: Interpreter, Language: name, Inline: "-c", NoPrompt: "-v -V -h"}

	// HTTP clients. Their names are also in the list that ClientsIn searches for.
	case "curl":
		return Program{Kind: Client, Language: Curl, Outputs: "-o --output --output-dir"}
	case "wget":
		return Program{
			Kind: Client, Language: Wget, Outputs: "-o -O -P --output-file --output-document --directory-prefix",
		}
	case "http", "https", "xh", "xhs":
		return Program{Kind: Client, Language: HTTPie, Outputs: "-o --output --session"}

	// Wrappers
	case "nohup", "setsid", "builtin", "busybox", "unbuffer", "chronic", "noglob", "nocorrect", "corepack", "cross-env":
		return Program{Kind: Wrapper}
	case "sudo", "doas":
		return Program{
			Kind: Wrapper, Valued: sudoValued, Idle: "-l --list -e --edit -V", Chdir: "-D --chdir",
			Prompt: "-s -i --shell --login",
		}
	case "env":
		return Program{
			Kind: Wrapper, Valued: "-u -C -S -P -a --unset --chdir --split-string --argv0",
			Chdir: "-C --chdir", Split: "-S --split-string",
		}
	case "timeout", "gtimeout":
		return Program{Kind: Wrapper, Valued: "-s -k --signal --kill-after", Operands: 1}
	case "time", "gtime":
		return Program{Kind: Wrapper, Valued: "-f -o --format --output"}
	case "nice":
		return Program{Kind: Wrapper, Valued: "-n --adjustment"}
	case "ionice":
		return Program{Kind: Wrapper, Valued: "-c -n --class --classdata", Idle: "-p -P -u"}
	case "taskset", "chrt":
		return Program{Kind: Wrapper, Operands: 1, Idle: "-p --pid"}
	case "caffeinate":
		return Program{Kind: Wrapper, Valued: "-t -w"}
	case "command":
		return Program{Kind: Wrapper, Idle: "-v -V"}
	case "exec":
		return Program{Kind: Wrapper, Valued: "-a"}
	case "stdbuf":
		return Program{Kind: Wrapper, Valued: "-i -o -e --input --output --error"}

	// Package managers, and their subcommands that are wrappers
	case "npm", "pnpm", "yarn", "uv", "pipx", "poetry":
		return Program{Launches: true, Manages: true}
	case "pipenv", "pdm", "bundle", "conda", "mamba", "micromamba":
		return Program{Launches: true}
	case "cargo", "go":
		return Program{Manages: true}
	case "docker", "podman", "nerdctl", "finch", "docker-compose", "kubectl":
		return Program{Manages: true, Remote: true}
	case "npx", "pnpx", "bunx", "npm exec", "npm x", "bun x":
		return Program{Kind: Wrapper, Valued: npxValued, Inline: "-c --call", Chdir: "--cwd", Packaged: true}
	case "pnpm dlx", "pnpm exec", "yarn dlx", "yarn exec":
		return Program{
			Kind: Wrapper, Valued: "-p --package -C --dir --cwd -F --filter", Inline: "-c --shell-mode",
			Chdir: "-C --dir --cwd", Packaged: true,
		}
	case "uvx", "uv tool run", "pipx run":
		return Program{Kind: Wrapper, Valued: uvValued, Chdir: "--directory", Packaged: true}
	case "uv run":
		return Program{Kind: Wrapper, Valued: uvValued, Chdir: "--directory"}
	case "poetry run":
		return Program{Kind: Wrapper, Valued: "-C --directory -P --project", Chdir: "-C --directory"}
	case "conda run", "mamba run", "micromamba run":
		return Program{Kind: Wrapper, Valued: "-n --name -p --prefix -r --root-prefix --cwd", Chdir: "--cwd"}
	case "pipenv run", "pdm run", "bundle exec":
		return Program{Kind: Wrapper, Valued: "-p --project"}

	// Runners
	case "eval", "su", "runuser":
		return Program{Kind: Runner}
	case "ssh":
		return Program{Kind: Runner, Valued: sshValued, NoPrompt: "-N -G -O -W -n -f", Remote: true}
	case "watch":
		return Program{Kind: Runner, Valued: "-n -q --interval --equexit", Repeats: true}
	case "xargs", "gxargs":
		return Program{Kind: Runner, Valued: xargsValued, Repeats: true}
	case "parallel":
		return Program{Kind: Runner, Valued: parallelValued, Repeats: true}

	// Programs of which only a little is known
	case "tmux":
		return Program{TakesLines: true, Valued: "-L -S -f -s -t -n -c", NoPrompt: "-d -V"}
	case "screen", "concurrently", "sg", "cmd":
		return Program{TakesLines: true}
	case "hyperfine", "nodemon", "entr", "watchexec", "ansible":
		return Program{TakesLines: true, Repeats: true}
	case "retry", "repeat", "fd", "fdfind", "rush", "pssh", "pdsh":
		return Program{Repeats: true}

	// Everyday tools
	case "echo", "printf", "print", ":", "true", "false", "test", "[", "read", "set", "unset", "alias", "unalias", "cd",
		"pushd", "popd", "type", "which", "whereis", "whatis", "hash", "help", "man", "info", "tldr", "apropos",
		"history",
		"complete", "compgen", "exit", "return", "sleep", "wait", "kill", "pkill", "pgrep", "killall", "ps", "pidof",
		"grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "sed", "tr", "cut", "sort", "uniq", "wc", "head", "tail",
		"cat", "bat", "tac", "less", "more", "tee", "diff", "cmp", "comm", "paste", "column", "jq", "yq", "yes", "seq",
		"ls", "tree", "stat", "file", "du", "df", "cp", "mv", "rm", "ln", "mkdir", "rmdir", "touch", "chmod", "chown",
		"install", "basename", "dirname", "realpath", "readlink", "locate", "tar", "zip", "unzip", "gzip", "rsync",
		"scp",
		"date", "logger", "say", "notify-send", "cowsay", "figlet", "mail", "base64", "shellcheck", "shfmt",
		"vi", "vim", "nvim", "nano", "code", "gh", "glab", "psql", "mysql", "sqlite3", "redis-cli",
		"apt", "apt-get", "apt-cache", "dpkg", "apk", "dnf", "yum", "brew", "pip", "pip3", "gem", "pytest",
		"journalctl",
		"systemctl", "mapfile", "readarray":
		return Program{Kind: Plain}
	}
	return Program{}
}

const (
	clients = "curl wget http https xh xhs"

	nodeInline = "-e -p -pe --eval --print"
	nodeValued = "-r --require --import --loader --env-file --input-type --tsconfig --project --config --cwd"
	sudoValued = "-u -g -h -p -C -D -R -T -U -r -t -a --user --group --host --prompt --close-from --chdir --chroot " +
		"--command-timeout --other-user --role --type"
	npxValued = "-p --package -w --workspace --registry --cache --prefix --userconfig --node-options --loglevel --cwd"
	uvValued  = "--from --with -w --with-editable --with-requirements -p --python --project --directory --package " +
		"--extra --group --env-file --index --index-url --spec --cache-dir --config-file --color --default-index " +
		"--extra-index-url --only-group --no-group --no-extra --exclude-newer --prerelease --resolution --link-mode " +
		"--pip-args"
	sshValued      = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
	xargsValued    = "-a -d -E -I -J -L -n -P -R -S -s --arg-file --delimiter --max-args --max-procs --max-chars"
	parallelValued = "-a -j -n -N -L -P -S -I -C -d --jobs --arg-file --max-args --colsep --delay --timeout " +
		"--retries --joblog --results --halt --sshlogin --workdir --env"
)
