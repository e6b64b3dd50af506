package report

import (
	"fmt"
	"strconv"
	"time"
)

// count writes 1234567 as 1,234,567.
func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

// span writes a length of time with the precision that suits it.
func span(d time.Duration) string {
	switch whole := d.Round(time.Second); {
	case d < time.Millisecond:
		return fmt.Sprintf("%d µs", d.Microseconds())
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case whole < 2*time.Minute:
		return fmt.Sprintf("%.3g s", d.Seconds())
	case whole < time.Hour:
		return fmt.Sprintf("%d min %d s", whole/time.Minute, whole%time.Minute/time.Second)
	default:
		return fmt.Sprintf("%d h %d min", whole/time.Hour, whole%time.Hour/time.Minute)
	}
}

// moment writes a time in a round as the charts' axes do, in seconds.
func moment(t time.Duration) string { return fmt.Sprintf("%.3f s", t.Seconds()) }
