package pattern

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Address is a set of IP addresses: * for all, a CIDR prefix, or an IPv4 or IPv6
// address in which a part may be a range, as in 10.1.2.3-9, or a *. Where parts
// are missing, the last or only * stands for them too, as in 10.* and 10.*.3.
type Address string

// interval is the values that one part of an address may have.
type interval struct{ low, high uint64 }

// family is how one version of IP writes its addresses.
type family struct {
	separator         string
	parts, bits, base int
	partRule          string
}

var (
	ipv4 = family{".", 4, 8, 10, "a number from 0 to 255"}
	ipv6 = family{":", 8, 16, 16, "a hex number from 0 to FFFF"}

	// mappedPrefix begins an IPv4 address in IPv6's form.
	mappedPrefix = []interval{5: {0xffff, 0xffff}}
	errMapped    = errors.New("an IPv4-mapped address counts as IPv4: write it as in 10.1.2.3")
)

// Check says why a is not a pattern.
func (a Address) Check() error {
	_, err := a.parse()
	return err
}

// Match reports whether a covers an IP address, which may have a port. The
// pattern * also covers what is no IP address, so that nothing gets past a rule
// that is meant for everyone.
func (a Address) Match(address string) bool {
	if a == "*" {
		return true
	}
	ip, err := netip.ParseAddr(address)
	if err != nil {
		withPort, err := netip.ParseAddrPort(address)
		if err != nil {
			return false
		}
		ip = withPort.Addr()
	}
	ip = ip.Unmap()
	parts, err := a.parse()
	return err == nil && slices.EqualFunc(parts, intervals(ip, ip.BitLen()), func(wanted, part interval) bool {
		return wanted.low <= part.low && part.high <= wanted.high
	})
}

// Compare goes from the left, where the part with fewer values wins.
func (a Address) Compare(other Address) int {
	mine, _ := a.parse()
	theirs, _ := other.parse()
	if (mine == nil) != (theirs == nil) {
		return cmp.Compare(len(theirs), len(mine))
	}
	return cmp.Or(
		slices.CompareFunc(mine, theirs, func(x, y interval) int { return cmp.Compare(x.high-x.low, y.high-y.low) }),
		cmp.Compare(a, other),
	)
}

// parse returns an interval for each part, and none for *.
func (a Address) parse() (parts []interval, err error) {
	text := string(a)
	if err := checkText(text); err != nil || text == "*" {
		return nil, err
	}
	switch {
	case strings.Contains(text, "/"):
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, errors.New("it is not a CIDR prefix such as 10.1.0.0/16")
		}
		parts = intervals(prefix.Addr(), prefix.Bits())
	case strings.Contains(text, ":") && strings.Contains(text, "."):
		ip, err := netip.ParseAddr(text)
		if err != nil {
			return nil, errors.New("it has both dots and colons: give an IPv4 or an IPv6 address, without a port")
		}
		parts = intervals(ip, ip.BitLen())
	case strings.Contains(text, ":"):
		parts, err = ipv6.parse(text)
	case strings.ContainsFunc(text, func(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }):
		return nil, errors.New("it is a host name, and every node must reach the same verdict without asking DNS: give an IP address")
	default:
		parts, err = ipv4.parse(text)
	}
	if len(parts) == ipv6.parts && slices.Equal(parts[:len(mappedPrefix)], mappedPrefix) {
		return nil, errMapped
	}
	return parts, err
}

// intervals returns the addresses that share ip's first bits.
func intervals(ip netip.Addr, bits int) []interval {
	f := ipv6
	if ip.Is4() {
		f = ipv4
	}
	var parts []interval
	for chunk := range slices.Chunk(ip.AsSlice(), f.bits/8) {
		var value uint64
		for _, b := range chunk {
			value = value<<8 | uint64(b)
		}
		free := uint64(1)<<(f.bits-min(max(bits, 0), f.bits)) - 1
		parts = append(parts, interval{value &^ free, value | free})
		bits -= f.bits
	}
	return parts
}

func (f family) parse(text string) ([]interval, error) {
	words, err := f.expand(text)
	if err != nil {
		return nil, err
	}
	parts := make([]interval, len(words))
	for i, word := range words {
		if word == "*" {
			parts[i].high = 1<<f.bits - 1
			continue
		}
		first, last, isRange := strings.Cut(word, "-")
		if !isRange {
			last = first
		}
		low, lowErr := strconv.ParseUint(first, f.base, f.bits)
		high, highErr := strconv.ParseUint(last, f.base, f.bits)
		if lowErr != nil || highErr != nil || low > high {
			return nil, fmt.Errorf("its part %.16q is not %s, a rising range such as 3-9, or *", word, f.partRule)
		}
		parts[i] = interval{low, high}
	}
	return parts, nil
}

// expand returns a word for each part, with those that :: or * stands for.
func (f family) expand(text string) ([]string, error) {
	split := func(text string) []string {
		if text == "" {
			return nil
		}
		return strings.Split(text, f.separator)
	}
	before, after, elided := strings.Cut(text, "::")
	words := slices.Concat(split(before), split(after))
	missing := f.parts - len(words)
	fill := func(at int, word string) []string {
		return slices.Insert(words, at, slices.Repeat([]string{word}, missing)...)
	}
	switch {
	case missing < 0 || missing == 0 && elided:
		return nil, fmt.Errorf("it has more than %d parts", f.parts)
	case missing == 0:
		return words, nil
	case elided && strings.HasSuffix(text, "*"):
		return nil, errors.New("it has both :: and a last *, so the number of zeros is unclear: write them out")
	case elided:
		return fill(len(split(before)), "0"), nil
	case words[len(words)-1] == "*":
		return fill(len(words), "*"), nil
	case strings.Count(text, "*") == 1 && slices.Contains(words, "*"):
		return fill(slices.Index(words, "*"), "*"), nil
	}
	return nil, fmt.Errorf("it has %d of an address's %d parts: give them all, or end with %s*", len(words), f.parts, f.separator)
}
