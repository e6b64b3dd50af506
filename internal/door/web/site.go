package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// CSRFHeader must be present, with any value, on a request that changes something. A
// page of another site cannot send it without a consent that this door never gives.
const CSRFHeader = "Ibm-Mq-Rest-Csrf-Token"

// protect sets the headers that keep a response from acting as a page. A handler that
// serves one replaces the policy.
func protect(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
}

var sameOrigin = http.NewCrossOriginProtection()

// checkSite refuses what a page of another site may have made a browser send.
func (r *Request) checkSite() error {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	if reads && r.Route.Access == Anyone {
		return nil
	}
	// Reads are held to this too, since they go on record under the user's name.
	if sameOrigin.Check(&http.Request{Method: http.MethodPost, Host: r.Host, Header: r.Header, URL: r.URL}) != nil {
		return Errorf(http.StatusForbidden, "the request comes from a page of another origin")
	}
	if !reads && !r.Route.NoCSRFHeader && r.Header[CSRFHeader] == nil {
		return &Error{Status: http.StatusBadRequest, ID: "MQWB0100E", Message: "the header ibm-mq-rest-csrf-token is missing", Action: "Send it, with any value."}
	}
	return r.checkHost()
}

// checkHost stops a site that has pointed its own name at this node, and so is of the
// same origin. That gains it nothing where a login is needed, since a browser keeps
// credentials by name, nor under TLS, where the certificate has the names.
func (r *Request) checkHost() error {
	origin := r.Origin()
	if origin.TLS != 0 || origin.Bindings || isOwnHost(r.Host, r.door.Hosts) || !r.door.Gate.NeedsNoLogin(origin) {
		return nil
	}
	return &Error{
		Status: http.StatusForbidden, Message: "this node needs no login, so it answers only to its own names, and the request's Host is not one",
		Action: "Use an IP address or localhost, give the name to the node's --http-host, or add a user.",
	}
}

func isOwnHost(hostPort string, names []string) bool {
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
	_, err := netip.ParseAddr(host)
	return err == nil || host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") ||
		slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, host) })
}
