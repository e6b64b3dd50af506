package web

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"raftmq/internal/door"

	"github.com/hashicorp/go-hclog"
)

func parse(method, target string) (*http.Request, error) {
	u, err := url.ParseRequestURI(target)
	return &http.Request{Method: method, URL: u}, err
}

var testRoutes = []Route{
	{Method: "GET", Pattern: "/"}, {Method: "GET", Pattern: "/q/{name}"}, {Method: "GET", Pattern: "/t/{name...}/message"},
	{Method: "POST", Pattern: "/only"},
}

func TestPathsAreSplitBeforeTheyAreUnescaped(t *testing.T) {
	for target, want := range map[string]string{
		"/": "", "/q/A%2FB%25": "A/B%", "/q/A/": "A", "/q/%2E%2E": "..", "/q/é%2Fb": "é/b",
		"/t/a//../b/message": "a//../b", "/t//a//message": "/a/", "/t/message/message": "message",
		"/q/": `there is nothing at "/q/"`, "/q/a/b": `there is nothing at "/q/a/b"`, "/only": `"/only" takes only POST`,
	} {
		r, err := parse("HEAD", target)
		if err != nil {
			t.Fatal(err)
		}
		_, err = find(testRoutes, http.Header{}, r)
		if got := r.PathValue("name"); err == nil && got != want || err != nil && err.Error() != want {
			t.Errorf("%s gave %q, %v; want %s", target, got, err, want)
		}
	}
}

func FuzzPaths(f *testing.F) {
	f.Add("a/../%2F")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := parse("GET", text); err == nil {
			_, _ = find(testRoutes, http.Header{}, r) // it must not panic
		}
		r, err := parse("GET", "/t/"+url.PathEscape(text)+"/message")
		if err == nil {
			_, err = find(testRoutes, http.Header{}, r)
		}
		if err != nil || r.PathValue("name") != text {
			t.Fatalf("%q came out as %q, %v", text, r.PathValue("name"), err)
		}
	})
}

func TestLoadIsRefusedPastItsLimits(t *testing.T) {
	var l load
	status := func(err error) int {
		if err == nil {
			return http.StatusOK
		}
		return Describe(err).Status
	}
	for i := range maxRequests {
		user := string(rune('a' + i/maxUserRequests))
		if err := l.enter(user); err != nil {
			t.Fatal(err)
		}
	}
	got := [5]int{status(l.enter("a")), status(l.enter("z")), status(l.reserve(maxBodyBytes)), status(l.reserve(1))}
	l.leave("a")
	l.release(1)
	got[4] = status(errors.Join(l.enter("a"), l.reserve(1)))
	if want := [5]int{429, 503, 200, 503, 200}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// converse sends a request's beginning to a door, reads nothing for a while on the
// test's own clock, and then returns the answer.
func converse(t *testing.T, request string, stall time.Duration, serve func(http.ResponseWriter, *Request) error) (status int, err error) {
	synctest.Test(t, func(*testing.T) {
		d := Open(Config{Log: hclog.NewNullLogger(), Routes: []Route{
			{Method: "POST", Pattern: "/", Access: Anyone, NoCSRFHeader: true, Serve: serve}, {Method: "POST", Pattern: "/undeclared", NoCSRFHeader: true, Serve: serve},
		}})
		defer d.Close(context.Background())
		near, far := net.Pipe()
		defer near.Close()
		go func() {
			d.Serve(door.Client{Socket: far})
			far.Close()
		}()
		go func() { _, _ = io.WriteString(near, request) }() // the door need not read it all
		time.Sleep(stall)
		var response *http.Response
		if response, err = http.ReadResponse(bufio.NewReader(near), nil); err == nil {
			defer response.Body.Close()
			status = response.StatusCode
			_, err = io.Copy(io.Discard, response.Body)
		}
	})
	return status, err
}

func TestSlowAndOversizedRequests(t *testing.T) {
	const head = "POST / HTTP/1.1\r\nHost: localhost\r\n"
	read := func(_ http.ResponseWriter, r *Request) error {
		_, err := r.ReadBody(4)
		return err
	}
	for request, want := range map[string]int{
		head:                                   0,
		head + "Content-Length: 4\r\n\r\nabcd": 200,
		head + "Content-Length: 4\r\n\r\nab":   408,
		head + "Content-Length: 5\r\n\r\n":     413,
		head + "Transfer-Encoding: chunked\r\n\r\n5\r\nabcde\r\n0\r\n\r\n": 413,
		head + "Content-Encoding: gzip\r\n\r\n":                            415,
		head + "X: " + strings.Repeat("x", 2*maxHeaderBytes) + "\r\n\r\n":  431,
		"POST /undeclared HTTP/1.1\r\nHost: localhost\r\n\r\n":             403,
	} {
		if status, err := converse(t, request, 0, read); status != want {
			t.Errorf("%.80q got %d, %v; want %d", request, status, err, want)
		}
	}
	if status, err := converse(t, head+"\r\n", paceTime+time.Second, read); err == nil {
		t.Errorf("a reader that had stalled still got %d", status)
	}
	if status, err := converse(t, head+"\r\n", 0, func(http.ResponseWriter, *Request) error { panic("a bug") }); status != 500 {
		t.Errorf("a panic gave %d, %v", status, err)
	}
	if _, err := converse(t, head+"\r\n", 0, func(w http.ResponseWriter, _ *Request) error {
		_, err := w.Write(make([]byte, paceBytes))
		return errors.Join(err, errors.New("half way"))
	}); err == nil {
		t.Error("a response that failed half way looked whole")
	}
}
