// Package console serves the web console's files, which are embedded as they were
// written. They hold no data: the pages get that from the REST API, as their user.
package console

import (
	"bytes"
	"embed"
	"net/http"
	"time"

	"raftmq/internal/door/web"
)

// Path is where the console is on a node's client port.
const Path = "/console/"

// probePath is asked for by a page whose own node has gone silent, to find another.
const probePath = Path + "alive"

// policy allows only the node's own files, and no way of turning text into markup. A
// page's one request to another origin is the probe.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self' http://*:*" + probePath + " https://*:*" + probePath + "; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed static
var static embed.FS

// Routes returns the console, and the ways to it from the root.
func Routes() []web.Route {
	open := func(pattern string, serve func(http.ResponseWriter, *web.Request) error) web.Route {
		return web.Route{Method: http.MethodGet, Pattern: pattern, Access: web.Anyone, Serve: serve}
	}
	return []web.Route{
		open("/", redirect),
		open("/console", redirect),
		open(probePath, answerProbe),
		open(Path+"{file...}", serveFile),
	}
}

func redirect(w http.ResponseWriter, r *web.Request) error {
	http.Redirect(w, r.Request, Path, http.StatusFound)
	return nil
}

func answerProbe(w http.ResponseWriter, _ *web.Request) error {
	w.Header().Set("Cross-Origin-Resource-Policy", "cross-origin")
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func serveFile(w http.ResponseWriter, r *web.Request) error {
	name := r.PathValue("file")
	if name == "" {
		name = "index.html"
	}
	content, err := static.ReadFile("static/" + name)
	if err != nil {
		return web.Errorf(http.StatusNotFound, "the console has no file %.200q", name)
	}
	w.Header().Set("Content-Security-Policy", policy)
	http.ServeContent(w, r.Request, name, time.Time{}, bytes.NewReader(content))
	return nil
}
