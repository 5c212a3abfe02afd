package word

// State says how much the text tells of a value.
type State int

// The states of a Value.
const (
	Absent  State = iota // provably not given
	Known                // given, and fixed by the text
	Unknown              // computed, given twice differently, or possibly supplied by a computed word
)

// A Value is what a line gives for one option or field.
type Value struct {
	State   State
	Text    string   // when Known
	Written []string // every literal value written for it, in order, whatever the State
	Words   []Word   // every value written for it, computed ones too
	Open    bool     // a computed word may supply values beyond Words
}

// Add records one more value that is written for it.
func (v *Value) Add(w Word) {
	v.Words = append(v.Words, w)
	if w.Known() {
		v.Written = append(v.Written, w.Text)
	}
	if w.Braced { // A program may take any of the values, or all of them.
		v.Widen()
	}
	if w.Known() && (v.State == Absent || v.State == Known && v.Text == w.Text) {
		v.State, v.Text = Known, w.Text
		return
	}
	v.State, v.Text = Unknown, ""
}

// Widen records that there may be values besides those written.
func (v *Value) Widen() { v.State, v.Text, v.Open = Unknown, "", true }
