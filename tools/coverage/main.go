// Command coverage measures the starter config against files of labelled calls: how much of the spending it notices,
// and how much of the free work it questions.
//
//	go run ./tools/coverage [-q] FILE...
//
// Each line of a file is a call in one of two forms. Empty lines, and those that start with #, are skipped.
//
//	spend terraform apply
//	free terraform plan
//	{"tool": "Bash", "input": {"command": "terraform apply"}, "accept": ["ask", "deny"]}
//
// Nothing is run. Each call is checked in a scratch home and an empty git repository, with no meter on.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/text"
)

func main() {
	quiet := flag.Bool("q", false, "print only the rates, and not each wrong answer")
	if flag.Parse(); flag.NArg() == 0 {
		fmt.Fprintln(os.Stderr, "usage: go run ./tools/coverage [-q] FILE...")
		os.Exit(2)
	}
	if err := run(context.Background(), flag.Args(), *quiet); err != nil {
		fmt.Fprintln(os.Stderr, "coverage:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, paths []string, quiet bool) error {
	scratch, err := os.MkdirTemp("", "vaduno-coverage-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	// The rules read the environment, so the result would otherwise depend on who measures.
	path := os.Getenv("PATH")
	os.Clearenv()
	for name, value := range map[string]string{"PATH": path, "HOME": scratch, "USERPROFILE": scratch} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	j, err := newJudge(ctx, scratch)
	if err != nil {
		return err
	}
	wrong := io.Writer(os.Stdout)
	if quiet {
		wrong = io.Discard
	}
	for _, path := range paths {
		cases, err := readCases(path)
		if err != nil {
			return err
		}
		fmt.Printf("%s: %s\n", path, measure(ctx, j, cases, wrong))
	}
	return nil
}

// rates counts the calls of a file. One that may be either free or stopped counts in neither rate.
type rates struct {
	spending, noticed int
	free, questioned  int
	// wrong counts the answers that a label does not accept, such as a question where only a denial is right.
	wrong int
}

func (r rates) String() string {
	share := func(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
	return fmt.Sprintf(
		"noticed %d of %d spending calls (%.1f%%); questioned %d of %d free calls (%.2f in 1,000); %d wrong answers",
		r.noticed, r.spending, 100*share(r.noticed, r.spending), r.questioned, r.free, 1000*share(r.questioned, r.free),
		r.wrong)
}

// measure judges the cases, and lists each wrong answer.
func measure(ctx context.Context, j *judge, cases []labelled, wrong io.Writer) (r rates) {
	for _, c := range cases {
		answer, why := j.answer(ctx, c)
		stopped := 1
		if answer == none {
			stopped = 0
		}
		if !slices.Contains(c.Accept, none) {
			r.spending, r.noticed = r.spending+1, r.noticed+stopped
		} else if len(c.Accept) == 1 {
			r.free, r.questioned = r.free+1, r.questioned+stopped
		}
		if !slices.Contains(c.Accept, answer) {
			r.wrong++
			fmt.Fprintf(wrong, "line %d: %s%s, not %s: %s\n", c.line, answer, why, c.Accept,
				text.Safe(text.Clip(c.shown, 300)))
		}
	}
	return r
}
