package stream

import (
	"errors"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/resolve"
)

func TestKinds(t *testing.T) {
	for kind, names := range map[resolve.Kind]string{
		resolve.KindShell: "bash Bash Monitor shell sh run_shell_command local_shell execute_command runCommand " +
			"exec run_terminal_cmd",
		resolve.KindWrite: "write Write write_file WriteFile edit_file replace str_replace_editor " +
			"create_file file_write",
		resolve.KindRead:   "read_file view Grep",
		resolve.KindMCP:    "mcp__shop__buy mcp__box__run_command",
		resolve.KindCustom: "buy_credits create_refund send_command_center write_check",
	} {
		for name := range strings.FieldsSeq(names) {
			e, err := events{}.Decode(
				[]byte(`{"op":"decide","tool_name":"` + name + `","tool_input":{"command":"ls"}}`))
			if err != nil || !e.Is(kind) {
				t.Errorf("%s is not of the kind %s, but %q (%v)", name, kind, e.Kind, err)
			}
		}
	}
}

func TestPhases(t *testing.T) {
	for request, want := range map[string]host.Event{
		`{"op":"check","tool_name":"a"}`: {
			DryRun: true, Outcome: budget.Executed,
		},
		`{"op":"settle","outcome":"never_ran"}`: {
			Phase: host.After, Outcome: budget.NeverRan,
		},
		`{"op":"settle","tool_name":"shell","tool_input":{"command":1}}`: {
			Phase: host.After, Outcome: budget.Executed,
		},
		`{"hook_event_name":"PostToolUseFailure","tool_name":"a","outcome":"executed"}`: {
			Phase: host.After, Outcome: budget.Failed,
		},
		`{"hook_event_name":"SessionStart"}`: {
			Phase: host.Ignored, Outcome: budget.Executed,
		},
	} {
		e, err := (events{}).Decode([]byte(request))
		if err != nil || e.Phase != want.Phase || e.DryRun != want.DryRun || e.Outcome != want.Outcome {
			t.Errorf("%s: got %+v, %v", request, e, err)
		}
	}
}

func TestTheAnswerRepeatsTheIDAsText(t *testing.T) {
	e, _ := events{}.Decode([]byte("{\"id\":[\"\u202e\"],\"op\":\"settle\"}"))
	var out strings.Builder
	events{}.Encode(e, host.Answer{Receipt: &budget.Receipt{}}, &out, nil)
	events{}.Encode(host.Event{}, host.Answer{Receipt: &budget.Receipt{}, Err: errors.New("full")}, &out, nil)
	want := `{"id":["\u202e"]}` + "\n" + `{"error":"full"}` + "\n"
	if out.String() != want {
		t.Fatal(out.String())
	}
}
