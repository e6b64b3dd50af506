package audit

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
)

func TestPagesOfTheNewestAreTheListingBackwards(t *testing.T) {
	n := newLab(t)
	n.commit(n.admin("ALTER QLOCAL(ORDERS) STREAMQ('')"))
	for i := range 30 {
		n.commit(n.put(fmt.Sprint("payment ", i)), n.put("refund"), n.admin("DISPLAY QLOCAL(COPY)"))
	}
	n.stop()
	list := func(opts LogOptions) (lines []Line) {
		must(t, Source{Dir: n.dir}.Log(t.Context(), opts, func(line Line) error {
			lines = append(lines, line)
			return nil
		}))
		return lines
	}
	for _, filter := range []Filter{
		{}, {Outcome: "refused"}, {Queue: "COPY"}, {From: "6", To: "20"}, {MessageFilter: MessageFilter{Text: []byte("payment")}},
	} {
		want := list(LogOptions{Filter: filter})
		slices.Reverse(want)
		for _, size := range []int{1, 2, 7, 1000} {
			var got []Line
			opts := LogOptions{Filter: filter, Newest: size}
			for page := list(opts); len(page) > 0; page = list(opts) {
				if len(page) != min(size, len(want)-len(got)) {
					t.Fatalf("%+v: a page has %d lines, after %d of %d", opts, len(page), len(got), len(want))
				}
				got, opts.Before = append(got, page...), page[len(page)-1].Place()
			}
			if len(want) == 0 || !reflect.DeepEqual(got, want) {
				t.Fatalf("%+v:\n got %v\nwant %v", opts, got, want)
			}
		}
	}
}
