package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Access says who reaches a route's handler. The zero Access admits nobody.
type Access uint8

// The kinds of access.
const (
	// Anyone needs no login. The handler must show nothing that is not for strangers.
	Anyone Access = iota + 1
	// LoggedIn is whoever may make a node's calls. It needs no leader, and logs nothing.
	LoggedIn
	// Connected is whoever may connect to the queue manager that the path's {qmgr} names.
	Connected
)

// Route is one method on one path.
type Route struct {
	Method string // GET serves HEAD too
	// Pattern is a path in which {name} is one segment, and one {name...} is any number.
	// Request.PathValue gives them unescaped. A path may have one more slash at its end.
	Pattern string
	Access  Access
	// Serve may return an error instead of answering. One that comes after the response
	// has begun breaks the socket.
	Serve func(http.ResponseWriter, *Request) error
	// Timeout ends the request's context. Zero is two minutes.
	Timeout time.Duration
	// NoCSRFHeader excuses a POST from the header, as IBM does its login.
	NoCSRFHeader bool
	// Version is that of IBM's API, or zero.
	Version int
}

// LatestVersion is the last of IBM's API.
const LatestVersion = 3

// Versioned puts routes under /ibmmq/rest/vN, for each version from first on.
func Versioned(first int, routes ...Route) (all []Route) {
	for version := first; version <= LatestVersion; version++ {
		for _, route := range routes {
			route.Pattern, route.Version = fmt.Sprintf("/ibmmq/rest/v%d%s", version, route.Pattern), version
			all = append(all, route)
		}
	}
	return all
}

func (r *Route) timeout() time.Duration { return cmp.Or(r.Timeout, defaultTimeout) }

// find returns the first route that fits. http.ServeMux will not do: it redirects a path
// with an empty or dotted segment, which would publish to another topic.
func find(routes []Route, reply http.Header, r *http.Request) (*Route, error) {
	// RawPath is as it was sent. EscapedPath drops it, and so unescapes every %2F, if
	// any other character should have been escaped.
	segments := strings.Split(cmp.Or(r.URL.RawPath, r.URL.EscapedPath()), "/")
	for i, segment := range segments {
		var err error
		if segments[i], err = url.PathUnescape(segment); err != nil {
			return nil, Errorf(http.StatusBadRequest, "the path cannot be read: %v", err)
		}
	}
	paths := [][]string{segments}
	if last := len(segments) - 1; segments[last] == "" {
		paths = append(paths, segments[:last])
	}
	var allowed []string
	for _, path := range paths {
		for i := range routes {
			route := &routes[i]
			switch {
			case !match(route.Pattern, path, func(string, []string) {}):
			case route.Method == r.Method || route.Method == http.MethodGet && r.Method == http.MethodHead:
				match(route.Pattern, path, func(name string, value []string) { r.SetPathValue(name, strings.Join(value, "/")) })
				return route, nil
			case !slices.Contains(allowed, route.Method):
				allowed = append(allowed, route.Method)
			}
		}
	}
	if len(allowed) == 0 {
		return nil, Errorf(http.StatusNotFound, "there is nothing at %.200q", r.URL.Path)
	}
	reply.Set("Allow", strings.Join(allowed, ", "))
	return nil, Errorf(http.StatusMethodNotAllowed, "%.200q takes only %s", r.URL.Path, reply.Get("Allow"))
}

func match(pattern string, path []string, bind func(name string, value []string)) bool {
	spare := len(path) - strings.Count(pattern, "/") - 1
	if spare < 0 {
		return false
	}
	for part := range strings.SplitSeq(pattern, "/") {
		name, wild := strings.CutPrefix(part, "{")
		taken := 1
		switch {
		case wild && strings.HasSuffix(name, "...}"):
			taken += spare
		case wild && path[0] == "", !wild && path[0] != part:
			return false
		}
		if wild {
			bind(strings.TrimRight(name, ".}"), path[:taken])
		}
		path = path[taken:]
	}
	return len(path) == 0
}
