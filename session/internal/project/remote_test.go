package project

import "testing"

func TestEachWayToWriteARemoteHasOneName(t *testing.T) {
	for _, address := range []string{
		"example.com/acme/shop", "https://example.com/acme/shop.git", "https://Example.com/Acme/Shop/", "git@example.com:acme/shop.git", "example.com:/acme/shop",
		"ssh://git@example.com:2222/acme/shop", "https://ann:hunter2@example.com/acme/shop.git?token=hunter2",
	} {
		if got := RemoteName(address); got != "example.com/acme/shop" {
			t.Errorf("%s is named %q", address, got)
		}
	}
	if got := RemoteName("https://ann:hunter%@example.com/shop"); got != "" {
		t.Errorf("an address that cannot be read is named %q", got)
	}
}
