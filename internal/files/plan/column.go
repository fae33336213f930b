package plan

import "encoding/binary"

// column is a list of byte strings that can be read in place: their number, the
// offset of each one's start and of the last one's end, and then their bytes.
type column []byte

func packColumn(items ...[]byte) column {
	numbers := make([]int, 0, len(items)+2)
	offset := 4 * cap(numbers)
	numbers = append(numbers, len(items), offset)
	for _, item := range items {
		offset += len(item)
		numbers = append(numbers, offset)
	}
	packed := append(make([]byte, 0, offset+4), packInts(numbers)...)
	for _, item := range items {
		packed = append(packed, item...)
	}
	return packed
}

func (c column) at(i int) []byte { return c[intAt(c, i+1):intAt(c, i+2)] }

func packInts(numbers []int) []byte {
	packed := make([]byte, 0, 4*len(numbers))
	for _, n := range numbers {
		packed = binary.LittleEndian.AppendUint32(packed, uint32(n))
	}
	return packed
}

func intAt(packed []byte, i int) int { return int(binary.LittleEndian.Uint32(packed[4*i:])) }
