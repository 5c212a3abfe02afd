//go:build linux && (amd64 || arm64)

package catch

import (
	"slices"

	"golang.org/x/sys/unix"
)

// kind is a system call that the filter does not simply allow.
type kind int

const (
	connect kind = iota
	sendto
	sendmsg
	sendmmsg
	socketcall
	prctl
	ringSetup
	ringEnter
	kinds
)

// numbers holds the number of each system call, or zero where there is no such call.
type numbers [kinds]uint32

// convention is one of the ways in which a program can call the kernel.
type convention struct {
	arch uint32
	// word is the size of a pointer.
	word    int
	numbers numbers
}

func native(arch uint32) convention {
	return convention{arch, 8, numbers{
		connect: unix.SYS_CONNECT, sendto: unix.SYS_SENDTO, sendmsg: unix.SYS_SENDMSG, sendmmsg: unix.SYS_SENDMMSG,
		prctl: unix.SYS_PRCTL, ringSetup: unix.SYS_IO_URING_SETUP, ringEnter: unix.SYS_IO_URING_ENTER,
	}}
}

type program = []unix.SockFilter

// These are offsets in the kernel's description of a call. Each argument takes 8 bytes, with its low half first.
const (
	numberAt    = 0
	archAt      = 4
	argumentsAt = 16
)

// when runs a program if the word at an offset has a value, and otherwise skips it.
func when(offset, value uint32, then program) program {
	return append(program{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jf: uint8(len(then))},
	}, then...)
}

func whenArgument(n, value uint32, then program) program { return when(argumentsAt+8*n, value, then) }

func verdict(action uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

// filter gives the seccomp program that asks this process about every call that can name an address.
func filter() (all program) {
	allow, ask := verdict(unix.SECCOMP_RET_ALLOW), verdict(unix.SECCOMP_RET_USER_NOTIF)
	absent, skip := verdict(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS)), verdict(unix.SECCOMP_RET_ERRNO)
	rules := [kinds]program{
		connect: ask, sendmsg: ask, sendmmsg: ask, socketcall: ask,
		sendto: slices.Concat(whenArgument(5, 0, allow), ask), // The last argument is the length of the address.
		prctl: slices.Concat(
			// A process that is not dumpable would hide its addresses.
			whenArgument(0, unix.PR_SET_DUMPABLE, whenArgument(1, 0, skip)),
			// sudo asks this when it finds that it has no privileges.
			whenArgument(0, unix.PR_GET_NO_NEW_PRIVS, ask),
		),
		// io_uring connects without a system call. Programs do without it where the kernel has none.
		ringSetup: absent, ringEnter: absent,
	}
	for _, c := range conventions {
		var calls program
		for k, number := range c.numbers {
			if number != 0 {
				calls = append(calls, when(numberAt, number, rules[k])...)
			}
		}
		all = append(all, when(archAt, c.arch, calls)...)
	}
	return append(all, allow...)
}
