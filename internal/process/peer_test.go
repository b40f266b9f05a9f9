package process

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

var (
	clientV4 = ends{netip.MustParseAddrPort("127.0.0.1:50000"), netip.MustParseAddrPort("127.0.0.1:8080")}
	clientV6 = ends{netip.MustParseAddrPort("[::1]:50000"), netip.MustParseAddrPort("[::1]:8080")}
)

func TestTheClientsEndIsFoundInProc(t *testing.T) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		t.Skip("the tables are those of a little-endian machine")
	}
	for address, socket := range map[string]ends{"0100007F": clientV4, "0000000000000000FFFF00000100007F": clientV4, "00000000000000000000000001000000": clientV6} {
		table := strings.ReplaceAll(`  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: @:1F90 @:C350 01 00000000:00000000 00:00000000 00000000  1000        0 111 1
   1: @:C350 @:1F90 01 00000000:00000000 00:00000000 00000000  1001        0 222 1
`, "@", address)
		if inode, uid, _ := socket.inProcTable(table); inode != "222" || uid != 1001 {
			t.Errorf("at %s it is the socket %q of user %d", address, inode, uid)
		}
		// It would pass for one of root's.
		if _, _, found := socket.inProcTable(strings.Replace(table, "1001        0 222", "0 0 0", 1)); found {
			t.Errorf("at %s a closed socket was found", address)
		}
	}
}

func TestTheClientsEndIsFoundInLsof(t *testing.T) {
	const output = "p10\nf5\nn127.0.0.1:8080->127.0.0.1:50000\np20\nf3\nn127.0.0.1:50000->127.0.0.1:8080\np21\nf3\nn127.0.0.1:50000->127.0.0.1:8080\np30\nf3\nn[::1]:50000->[::1]:8080\n"
	if v4, v6 := clientV4.inLsof(output), clientV6.inLsof(output); !slices.Equal(v4, []int{20, 21}) || !slices.Equal(v6, []int{30}) {
		t.Errorf("the holders are %v and %v", v4, v6)
	}
}

func TestTheClientsEndIsFoundInWindowsTables(t *testing.T) {
	table := func(text string) []byte {
		data, err := hex.DecodeString(strings.NewReplacer(" ", "", "\n", "", "::1", strings.Repeat("00", 15)+"01").Replace(text))
		if err != nil {
			t.Fatal(err)
		}
		return append(data, make([]byte, 100)...)
	}
	v4 := clientV4.inOwnerTable(table(`02000000
05000000 7f000001 1f900000 7f000001 c3500000 0a000000
05000000 7f000001 c3500000 7f000001 1f900000 14000000`), rowIPv4)
	v6 := clientV6.inOwnerTable(table(`02000000
::1 00000000 1f900000 ::1 00000000 c3500000 05000000 0a000000
::1 00000000 c3500000 ::1 00000000 1f900000 05000000 1e000000`), rowIPv6)
	if !slices.Equal(v4, []int{20}) || !slices.Equal(v6, []int{30}) {
		t.Errorf("the holders are %v and %v", v4, v6)
	}
}
