package term

import (
	"strings"
	"testing"
)

func TestLinesFitTheirColumns(t *testing.T) {
	for _, c := range [][2]string{
		{CutEnd("Sow the peas", 12), "Sow the peas"},
		{CutEnd("Sow the peas", 9), "Sow the…"},
		{CutEnd("接続を確認", 6), "接続…"},
		{CutEnd("cafe\u0301", 4), "cafe\u0301"},
		{CutStart("/home/user/garden", 8), "…/garden"},
		{strings.Join(Wrap("Sow the peas today", 7), "|"), "Sow the|peas|today"},
		{strings.Join(Wrap("接続を確認", 5), "|"), "接続|を確|認"},
		{strings.Join(Wrap("接続", 1), "|"), "接|続"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
