package shell

import (
	"slices"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const containerOptions = "-a -c -e -h -H -l -m -p -u -v -w --add-host --attach --cap-add --cap-drop --cidfile " +
	"--config --context " +
	"--cpus --device --dns --entrypoint --env --env-file --expose --gpus --group-add --host --hostname --ipc " +
	"--label --link " +
	"--log-driver --log-level --log-opt --memory --mount --name --net --network --pid --platform --pod " +
	"--publish --pull " +
	"--restart --runtime --secret --security-opt --shm-size --stop-timeout --tmpfs --ulimit --user --userns --volume " +
	"--volumes-from --workdir"

// container analyses `docker run` of a vendor's own image, and reports whether inv is that.
// The command of any other image is only suspected, since its entry point is not known.
func (a *analyzer) container(inv Invocation, s scope) bool {
	args := skipOptions(inv.Args, containerOptions)
	if len(args) > 0 && args[0].Text == "container" {
		args = args[1:]
	}
	if len(args) == 0 || !text.Among(args[0].Text, "run create") {
		return false
	}
	opts := readLeading(args[1:], containerOptions)
	program, ok := knownAs(opts.Operand(0))
	if !ok {
		return false
	}
	command := opts.Rest()
	entry, replaced := opts.last("--entrypoint")
	switch first := programName(opts.Operand(1)); {
	case replaced && entry.Text != "":
		command = slices.Insert(slices.Clone(command), 0, entry)
	case replaced, first == program, programs.Named(first).Kind == programs.Shell, program == "gcloud" &&
		text.Among(first, "gsutil bq kubectl"):
		// Some images have no entry point, and are given the program too.
	default:
		command = slices.Insert(slices.Clone(command), 0, Word{Text: program})
	}
	a.emit(inv, s)
	inner := a.enter(s.under(inv.Program), Step{Kind: Leaves, Name: inv.Program})
	inner.env = nil
	for _, setting := range opts.Values("-e --env") {
		name, value, ok := setting.Cut()
		if ok {
			inner.env = append(inner.env, Assignment{name, value})
		}
	}
	policy, ok := opts.last("--restart")
	if ok && policy.Text != "no" {
		inner = inner.repeated("its container restarts")
	}
	if args[0].Text == "create" {
		inner = inner.repeated("its container may be started any number of times")
	}
	if slices.ContainsFunc(inv.Args[:len(inv.Args)-len(opts.Rest())], func(w Word) bool {
		return w.Splits && w.Text == Hole
	}) {
		inner = inner.doubted("an option of " + inv.Program + " is computed")
	}
	a.subshell(func() { a.run(command, inner) })
	return true
}

// entrypoint gives the command of a container whose image is not known. args start at its --entrypoint option.
func entrypoint(args []Word) []Word {
	opts := readLeading(args, containerOptions)
	if len(opts.Operands) < 2 {
		return nil
	}
	return append([]Word{opts.Options[0].Value}, opts.Rest()...)
}
