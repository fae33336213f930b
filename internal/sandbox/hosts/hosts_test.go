package hosts

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

func rulesOf(t *testing.T, written string) (rules Rules) {
	t.Helper()
	for text := range strings.FieldsSeq(written) {
		rule, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		rules = append(rules, rule)
	}
	return rules
}

func TestParseRefusesWhatIsNoHost(t *testing.T) {
	for _, text := range []string{"", "*", "https://example.com", "example.com/path", "a b", "a.*.com", "example.com:0", "example.com:http", "localhost", "127.0.0.1:80"} {
		if rule, err := Parse(text); err == nil {
			t.Errorf("%q was read as %v", text, rule)
		}
	}
}

func TestAllowGoesByNameAndPort(t *testing.T) {
	rules := rulesOf(t, "Example.com *.example.org db.example.net:5432 [2001:db8::1]:8443")
	for _, c := range []struct {
		host string
		port int
		want bool
	}{
		{"example.com", 443, true}, {"EXAMPLE.com.", 80, true}, {"example.com", 22, false}, {"www.example.com", 443, false}, {"example.com.example.net", 443, false},
		{"a.b.example.org", 443, true}, {"example.org", 443, false}, {"badexample.org", 443, false},
		{"db.example.net", 5432, true}, {"db.example.net", 443, false}, {"2001:db8:0::1", 8443, true},
	} {
		if got := rules.Allow(c.host, c.port); got != c.want {
			t.Errorf("%s, port %d: %v", c.host, c.port, got)
		}
	}
}

// This only asks the rules. It connects to nothing.
func TestAnAddressThatIsNotPublicMustBeNamed(t *testing.T) {
	allows := func(rules Rules, host, address string) bool {
		return rules.AllowAddress(host, netip.AddrPortFrom(netip.MustParseAddr(address), 443))
	}
	for address := range strings.FieldsSeq(`10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.9 100.64.0.1 127.0.0.1 0.0.0.0 224.0.0.1 255.255.255.255
		::1 :: fe80::1%eth0 fd00::1 ::ffff:10.1.2.3 64:ff9b::a01:203 2002:a01:203::1`) {
		if allows(rulesOf(t, "example.com 10.9.9.9 10.1.2.3:8443"), "example.com", address) {
			t.Errorf("a name was allowed to lead to %s", address)
		}
	}
	mirror := Rules{OfURL(&url.URL{Host: "mirror.example.com"})}
	for name, c := range map[string]struct{ got, want bool }{
		"a public address":                     {allows(rulesOf(t, "example.com"), "example.com", "203.0.113.5"), true},
		"a private one that is named":          {allows(rulesOf(t, "example.com 10.1.2.3"), "example.com", "10.1.2.3"), true},
		"a link-local one that is named":       {allows(rulesOf(t, "169.254.0.9"), "169.254.0.9", "169.254.0.9"), true},
		"the user's own registry":              {allows(mirror, "mirror.example.com", "10.1.2.3"), true},
		"their registry at a link-local one":   {allows(mirror, "mirror.example.com", "169.254.0.9"), false},
		"another name at their registry's one": {allows(append(mirror, rulesOf(t, "example.com")...), "example.com", "10.1.2.3"), false},
	} {
		if c.got != c.want {
			t.Errorf("%s: %v", name, c.got)
		}
	}
}
