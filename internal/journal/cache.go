package journal

// cachedOverhead is the memory of a cached entry besides its data, with the
// slack of the slice that holds it.
const cachedOverhead = 160

// cache holds the newest entries, without gaps, up to a size in bytes.
type cache struct {
	entries []cached
	bytes   int64
}

type cached struct {
	Record
	chain Hash
}

func (c *cached) cost() int64 { return cachedOverhead + int64(cap(c.Data)) }

func (c *cache) add(entry cached, limit int64) {
	c.entries = append(c.entries, entry)
	c.bytes += entry.cost()
	for c.bytes > limit {
		c.dropOldest()
	}
}

func (c *cache) get(index uint64) (cached, bool) {
	if len(c.entries) == 0 || index < c.entries[0].Index || index-c.entries[0].Index >= uint64(len(c.entries)) {
		return cached{}, false
	}
	return c.entries[index-c.entries[0].Index], true
}

func (c *cache) dropUpTo(index uint64) {
	for len(c.entries) > 0 && c.entries[0].Index <= index {
		c.dropOldest()
	}
}

func (c *cache) dropOldest() {
	c.bytes -= c.entries[0].cost()
	c.entries[0] = cached{}
	c.entries = c.entries[1:]
}

func (c *cache) dropFrom(index uint64) {
	for n := len(c.entries); n > 0 && c.entries[n-1].Index >= index; n-- {
		c.bytes -= c.entries[n-1].cost()
		c.entries[n-1] = cached{}
		c.entries = c.entries[:n-1]
	}
}
