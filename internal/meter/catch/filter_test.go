//go:build linux && (amd64 || arm64)

package catch

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Few kernels run programs of every convention, so the filter is run here. The meter's tests try it in the kernel.
func TestTheFilterTreatsEveryConventionAlike(t *testing.T) {
	var raw []bpf.RawInstruction
	for _, i := range filter() {
		raw = append(raw, bpf.RawInstruction{Op: i.Code, Jt: i.Jt, Jf: i.Jf, K: i.K})
	}
	code, _ := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(code)
	if err != nil {
		t.Fatal(err)
	}
	const allow, ask, fail = unix.SECCOMP_RET_ALLOW, unix.SECCOMP_RET_USER_NOTIF, unix.SECCOMP_RET_ERRNO
	for _, way := range conventions {
		for _, c := range []struct {
			kind      kind
			arguments [6]uint32
			want      int
		}{
			{kind: connect, want: ask},
			{kind: sendmsg, want: ask},
			{kind: sendmmsg, want: ask},
			{kind: sendto, want: allow},
			{sendto, [6]uint32{5: 16}, ask},
			{prctl, [6]uint32{unix.PR_SET_DUMPABLE, 0}, fail},
			{prctl, [6]uint32{unix.PR_SET_DUMPABLE, 1}, allow},
			{prctl, [6]uint32{unix.PR_SET_NAME}, allow},
			{kind: ringSetup, want: fail | int(unix.ENOSYS)},
		} {
			number := way.numbers[c.kind]
			data := make([]byte, argumentsAt+6*8) // The interpreter reads words with their high byte first.
			binary.BigEndian.PutUint32(data[numberAt:], number)
			binary.BigEndian.PutUint32(data[archAt:], way.arch)
			for i, argument := range c.arguments {
				binary.BigEndian.PutUint32(data[argumentsAt+8*i:], argument)
			}
			got, err := vm.Run(data)
			if got != c.want || err != nil {
				t.Errorf("call %#x of %#x with %v: got %#x, want %#x: %v", number, way.arch, c.arguments, got, c.want,
					err)
			}
			call, _ := decode(notification{number: number, arch: way.arch})
			if call.kind != c.kind || call.word != way.word {
				t.Errorf("call %#x of %#x is taken for %+v", number, way.arch, call)
			}
		}
	}
}
