package bolt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"hash/fnv"
	"io"
	"os"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// Version 2 of bbolt's file format, in the machine's byte order. Every page starts with its id (8 bytes),
// its kind (2), a count (2) and the number of further pages that it runs over (4).
const (
	boltMagic   = 0xED0CDAED
	boltVersion = 2

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10

	pageHeaderLen = 16
	metaLen       = 64
)

func u16(b []byte) uint64 { return uint64(binary.NativeEndian.Uint16(b)) }
func u32(b []byte) uint64 { return uint64(binary.NativeEndian.Uint32(b)) }
func u64(b []byte) uint64 { return binary.NativeEndian.Uint64(b) }

var errCutShort = ledger.Damaged("%s is cut short", ledgerFile)

func badPage(id uint64) error { return ledger.Damaged("page %d of %s is damaged", id, ledgerFile) }

// meta is one of the two pages at the start of the file, which bbolt commits to in turn.
type meta struct{ pageSize, root, freelist, pages, txid uint64 }

// snapshot is the newest committed state of a file, as bbolt would choose it.
type snapshot struct {
	file *os.File
	meta
	free []uint64
	// freeSum is a checksum of the list of free pages. With a wrong list, bbolt would write over rows.
	freeSum uint32
	checked map[uint64]page
	// metas holds the meta pages as they were read, by offset.
	metas map[uint64][]byte
}

func readSnapshot(f *os.File) (*snapshot, error) {
	s := &snapshot{file: f, checked: map[uint64]page{}, metas: map[uint64][]byte{}}
	first, err := s.readMeta(0)
	s.meta = first
	// Only the first meta page says where the second is, so without it every page size is tried.
	for at := max(first.pageSize, 1<<10); err == nil && at <= max(first.pageSize, 1<<16); at *= 2 {
		var second meta
		second, err = s.readMeta(at)
		if second.pageSize == at && (first.pageSize == 0 || second.txid > first.txid) {
			s.meta = second
		}
		if s.pageSize != 0 {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case s.pageSize < 1<<10:
		return nil, ledger.Damaged("%s does not start as a ledger does", ledgerFile)
	case s.pages > uint64(info.Size())/s.pageSize:
		return nil, errCutShort
	}
	return s, s.readFreelist()
}

func (s *snapshot) read(offset, size uint64) ([]byte, error) {
	data := make([]byte, size)
	_, err := s.file.ReadAt(data, int64(offset))
	if errors.Is(err, io.EOF) {
		err = errCutShort
	}
	return data, err
}

// readMeta gives the zero meta for a page that is not a sound one.
func (s *snapshot) readMeta(offset uint64) (meta, error) {
	m, err := s.read(offset+pageHeaderLen, metaLen)
	s.metas[offset] = m
	sum := fnv.New64a()
	sum.Write(m[:metaLen-8])
	if err != nil || u32(m) != boltMagic || u32(m[4:]) != boltVersion || u64(m[metaLen-8:]) != sum.Sum64() {
		return meta{}, err
	}
	return meta{
		pageSize: u32(m[8:]), root: u64(m[16:]), freelist: u64(m[32:]), pages: u64(m[40:]), txid: u64(m[48:]),
	}, nil
}

var errMoved = errors.New("the ledger kept changing while it was read")

// readUnmoved reads bytes that belong to this snapshot, or fails with errMoved. bbolt writes over a state's pages only
// after the next commit, and each commit changes a meta page. So bytes that were read before any meta page changed
// belong to it, even if no lock was held.
func (s *snapshot) readUnmoved(offset, size uint64) ([]byte, error) {
	data, err := s.read(offset, size)
	for at, was := range s.metas {
		is, _ := s.read(at+pageHeaderLen, metaLen)
		if !bytes.Equal(is, was) {
			return nil, errMoved
		}
	}
	return data, err
}

// inUse reports whether a page belongs to this state. A freed page must be refused, because it holds older rows whose
// checksums are still valid.
func (s *snapshot) inUse(id uint64) bool {
	_, free := slices.BinarySearch(s.free, id)
	return !free && 2 <= id && id < s.pages
}

// readPage reads a page that is in use. A page may span several blocks, so measure gives its length from its first
// block and from the room that its header claims.
func (s *snapshot) readPage(id uint64, measure func(start []byte, room uint64) (size uint64, ok bool)) ([]byte, error) {
	if !s.inUse(id) {
		return nil, badPage(id)
	}
	data, err := s.readUnmoved(id*s.pageSize, s.pageSize)
	if err != nil {
		return nil, err
	}
	span := 1 + u32(data[12:])
	size, ok := measure(data, span*s.pageSize)
	switch {
	case !ok || u64(data) != id || id+span > s.pages || size > span*s.pageSize:
		return nil, badPage(id)
	case size > s.pageSize:
		return s.readUnmoved(id*s.pageSize, size)
	}
	return data[:size], nil
}

func (s *snapshot) readFreelist() error {
	var first, count uint64
	data, err := s.readPage(s.freelist, func(start []byte, _ uint64) (uint64, bool) {
		first, count = pageHeaderLen, u16(start[10:])
		if count == 0xFFFF {
			first, count = pageHeaderLen+8, u64(start[pageHeaderLen:])
		}
		return first + 8*count, u16(start[8:]) == freelistPage && count < s.pages
	})
	if err != nil {
		return err
	}
	s.free, s.freeSum = make([]uint64, count), crc32.ChecksumIEEE(data)
	for i, last := 0, uint64(1); i < len(s.free); i++ {
		id := u64(data[int(first)+8*i:])
		if id <= last || id >= s.pages {
			return badPage(s.freelist)
		}
		s.free[i], last = id, id
	}
	return nil
}

// keptPages bounds the memory of a long scan.
const keptPages = 4096

// page gives a branch or a leaf of a tree.
func (s *snapshot) page(id uint64) (page, error) {
	cached, isCached := s.checked[id]
	if isCached {
		return cached, nil
	}
	data, err := s.readPage(id, func(start []byte, room uint64) (uint64, bool) {
		size, ok := page(start).measure()
		// A page must not claim a spare block, because bbolt would free it with the page.
		return size, ok && room-size < s.pageSize
	})
	if err != nil {
		return nil, err
	}
	p := page(data)
	sound := p.ordered()
	for i := 0; sound && !p.leaf() && i < p.count(); i++ {
		// bbolt would keep a pointer to a free page, and later reuse that page for other data.
		sound = s.inUse(p.child(i))
	}
	if !sound {
		return nil, badPage(id)
	}
	if len(s.checked) == keptPages {
		clear(s.checked)
	}
	s.checked[id] = p
	return p, nil
}

// bucket gives the root page of a bucket. A small bucket stores that page inline, after the bucket's 16-byte header.
func (s *snapshot) bucket(name string) (page, error) {
	root, err := s.page(s.root)
	if err != nil {
		return nil, err
	}
	for i := range root.count() {
		if !root.leaf() || string(root.key(i)) != name || u32(root.element(i)) != 1 || len(root.value(i)) < 16 {
			continue
		}
		id, inline := u64(root.value(i)), page(root.value(i)[16:])
		if id != 0 && len(inline) == 0 {
			return s.page(id)
		}
		size, ok := inline.measure()
		if ok && id == 0 && size == uint64(len(inline)) && inline.leaf() && inline.ordered() {
			return inline, nil
		}
	}
	return nil, ledger.Damaged("%s holds no %s", ledgerFile, name)
}
