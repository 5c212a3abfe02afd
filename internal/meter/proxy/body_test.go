package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

func TestABodyIsReadWholeAndGivesAllItsRoomBack(t *testing.T) {
	content := make([]byte, MaxBody+2)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	bodies := NewBodies()
	for _, n := range []int{
		0, 1, 4096, smallBody - 1, smallBody, smallBody + 1, 3 << 20, MaxBody, MaxBody + 1, MaxBody + 2,
	} {
		for _, size := range []int64{int64(n), -1} {
			from := bytes.NewReader(content[:n])
			body, err := bodies.Read(t.Context(), from, size)
			if errors.Is(err, ErrTooLarge) != (n > MaxBody) {
				t.Fatalf("%d bytes, announced as %d: %v", n, size, err)
			}
			got := bytes.NewBuffer(make([]byte, 0, n+bytes.MinRead))
			_, _ = got.ReadFrom(io.MultiReader(body.Reader(), from))
			if !bytes.Equal(got.Bytes(), content[:n]) || n <= MaxBody && from.Len() > 0 {
				t.Fatalf("%d bytes, announced as %d, were changed", n, size)
			}
			body.Release()
			body.Release()
		}
	}
	for _, size := range []int64{10, -1} {
		broken := io.MultiReader(bytes.NewReader(content[:5]), iotest.ErrReader(io.ErrUnexpectedEOF))
		_, err := bodies.Read(t.Context(), broken, size)
		if err == nil {
			t.Errorf("half a body, announced as %d, passed as whole", size)
		}
	}
	if !bodies.small.TryAcquire(smallShare) || !bodies.large.TryAcquire(MaxBody+1) {
		t.Error("some room was not given back")
	}
}

func TestALargeBodyWaitsForRoomAndHoldsUpNoSmallOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bodies, content := NewBodies(), make([]byte, 40<<20)
		read := func(ctx context.Context, n int) *Body {
			body, _ := bodies.Read(ctx, bytes.NewReader(content), int64(n))
			return body
		}
		first, second := read(t.Context(), len(content)), make(chan *Body, 1)
		go func() { second <- read(t.Context(), len(content)) }()
		synctest.Wait()
		if len(second) > 0 || read(t.Context(), 100) == nil {
			t.Fatal("the second large body did not wait, or a small one did")
		}
		first.Release()
		if <-second == nil {
			t.Error("the second body was not read")
		}
	})
}
