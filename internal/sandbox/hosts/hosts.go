// Package hosts decides which servers a sandbox may reach. It makes no connection itself.
package hosts

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Registries are the words that stand for whichever registry the user's tool of that name uses.
func Registries() []string { return []string{"go", "npm"} }

// Rule allows a host.
type Rule struct {
	// Host is a name, an address, or "*." and a domain, which stands for every name under that.
	Host string
	// Port is 0 for the ports of HTTP and HTTPS.
	Port int
	// Private lets the name lead to a private address. It is for servers that the user's own settings name.
	Private bool
}

// Parse reads a rule as a plan writes it, such as example.com, *.example.com or localhost:5432.
func Parse(text string) (Rule, error) {
	rule := Rule{Host: text}
	if host, port, err := net.SplitHostPort(text); err == nil && !strings.Contains(text, "/") {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Rule{}, fmt.Errorf("%q does not end in a port from 1 to 65535", text)
		}
		rule = Rule{Host: host, Port: int(number)}
	}
	rule.Host = normal(rule.Host)
	_, notAddress := netip.ParseAddr(rule.Host)
	if isName, _ := regexp.MatchString(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`, rule.Host); notAddress != nil && !isName {
		return Rule{}, fmt.Errorf("%q is not a host; write it as in example.com, *.example.com or example.com:8443, with no scheme or path", text)
	}
	if rule.Loopback() && rule.Port < 1024 {
		return Rule{}, fmt.Errorf("%q is on this machine, so it needs a port from 1024 up, as in localhost:5432", text)
	}
	return rule, nil
}

// OfURL returns the rule for a server that the user's own settings name.
func OfURL(u *url.URL) Rule {
	port, _ := strconv.Atoi(u.Port()) // Without one it is 0.
	return Rule{Host: normal(u.Hostname()), Port: port, Private: true}
}

func normal(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// Loopback reports whether the rule names a server on this machine.
func (r Rule) Loopback() bool {
	address, err := netip.ParseAddr(r.Host)
	return r.Host == "localhost" || err == nil && address.IsLoopback()
}

// String writes the rule as [Parse] reads it.
func (r Rule) String() string {
	if r.Port == 0 {
		return r.Host
	}
	return net.JoinHostPort(r.Host, strconv.Itoa(r.Port))
}

// For returns the narrowest rule that allows a host and port.
func For(host string, port int) Rule {
	if port == 80 || port == 443 {
		port = 0
	}
	return Rule{Host: normal(host), Port: port}
}

func (r Rule) matches(host string, port int) bool {
	wanted := For(host, port)
	domain, isPattern := strings.CutPrefix(r.Host, "*")
	return (r.Port == port || r.Port == wanted.Port) && (r.Host == wanted.Host || isPattern && strings.HasSuffix(wanted.Host, domain))
}

// Rules are all that a sandbox may reach.
type Rules []Rule

// Allow reports whether a host may be asked for, by name or by address.
func (rules Rules) Allow(host string, port int) bool {
	return slices.ContainsFunc(rules, func(r Rule) bool { return r.matches(host, port) })
}

// AllowAddress reports whether an allowed host may be reached at the address that its name has led to.
// Whoever owns a name can point it anywhere, so an address that is not public counts only if the user has named it.
func (rules Rules) AllowAddress(host string, to netip.AddrPort) bool {
	address, port := to.Addr().Unmap().WithZone(""), int(to.Port())
	return Public(address) || slices.ContainsFunc(rules, func(r Rule) bool {
		byName := r.matches(host, port) && (r.Private && !address.IsLinkLocalUnicast() || r.Loopback() && address.IsLoopback())
		return byName || r.matches(address.String(), port) && r.Host == address.String()
	})
}

// notPublic are the ranges, beyond the private ones, that lead into the local network or to a cloud's own services.
var notPublic = []string{"0.0.0.0/8", "100.64.0.0/10", "168.63.129.16/32", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "::/96", "64:ff9b:1::/48", "2002::/16", "fec0::/10"}

// Public reports whether an address is one of the internet's, and not private, link-local or this machine's.
func Public(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	if netip.MustParsePrefix("64:ff9b::/96").Contains(address) { // A gateway turns these into the IPv4 address at their end.
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address.IsGlobalUnicast() && !address.IsPrivate() &&
		!slices.ContainsFunc(notPublic, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
}
