package web

import (
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"

	"raftmq/commands"
)

const (
	// cookieName is what IBM's clients look for. The value is the user's name in
	// base64url, a dot, and a secret.
	cookieName = "LtpaToken2"
	// maxLoginBytes fits the longest name and password, with every byte escaped.
	maxLoginBytes = 8 << 10
)

// Logins returns IBM's routes for logging in and out.
func Logins() []Route {
	return Versioned(1,
		Route{Method: http.MethodPost, Pattern: "/login", Access: Anyone, NoCSRFHeader: true, Serve: startLogin},
		Route{Method: http.MethodGet, Pattern: "/login", Access: LoggedIn, Serve: showLogin},
		Route{Method: http.MethodDelete, Pattern: "/login", Access: LoggedIn, Serve: endLogin},
	)
}

// readCredentials takes Basic's if there are any, and otherwise the cookie's.
func (r *Request) readCredentials() error {
	if r.Header.Get("Authorization") != "" {
		var ok bool
		if r.login.User, r.login.Password, ok = r.BasicAuth(); !ok {
			return Errorf(http.StatusUnauthorized, "the Authorization header is not a well-formed Basic one")
		}
	} else {
		r.login.User, r.origin.Token = r.cookie()
	}
	return nil
}

// cookie returns no user for a malformed cookie, which is refused as any unknown one is.
func (r *Request) cookie() (user string, token commands.SecretHash) {
	cookie, err := r.Cookie(cookieName)
	if err != nil || cookie.Value == "" {
		return "", token
	}
	encoded, _, _ := strings.Cut(cookie.Value, ".")
	if name, err := base64.RawURLEncoding.DecodeString(encoded); err == nil && commands.ValidUserName(string(name)) {
		user = string(name)
	}
	return user, commands.HashSecret([]byte(cookie.Value))
}

func (r *Request) hasCookie() bool { return r.origin.Token != commands.SecretHash{} }

func (r *Request) setCookie(w http.ResponseWriter, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// Whoever forges this header only keeps its own cookie from coming back.
		Secure: r.origin.TLS != 0 || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func startLogin(w http.ResponseWriter, r *Request) error {
	var given struct {
		Username string `json:"username"`
		Password string `json:"password"`
	}
	if err := r.readJSON(&given, maxLoginBytes); err != nil {
		return err
	}
	if given.Username == "" || given.Password == "" {
		return Errorf(http.StatusBadRequest, `a login needs a "username" and a "password"`)
	}
	r.login.User, r.login.Password = given.Username, given.Password
	value := base64.RawURLEncoding.EncodeToString([]byte(given.Username)) + "." + rand.Text()
	if err := r.door.Gate.StartToken(r.Context(), r.origin, r.login, commands.HashSecret([]byte(value))); err != nil {
		return r.explain(err)
	}
	r.setCookie(w, value, int(commands.TokenLifetime.Seconds()))
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func showLogin(w http.ResponseWriter, r *Request) error {
	type user struct {
		Name      string   `json:"name"`
		Roles     []string `json:"role"`
		Mechanism string   `json:"authenticationMechanism"`
	}
	u := user{Name: r.User, Roles: []string{"MQWebUser"}, Mechanism: r.mechanism()}
	if r.Caller.IsAdministrator() {
		u.Roles = append(u.Roles, "MQWebAdmin")
	}
	return WriteJSON(w, http.StatusOK, map[string][]user{"user": {u}})
}

func (r *Request) mechanism() string {
	switch {
	case r.origin.Bindings || r.door.Gate.NeedsNoLogin(r.origin):
		return "noSecurity"
	case r.hasCookie():
		return "form"
	case r.login.Password != "":
		return "basic"
	default:
		return "clientCertificate"
	}
}

func endLogin(w http.ResponseWriter, r *Request) error {
	// The cookie ends even if Basic let the request in.
	if user, token := r.cookie(); token != (commands.SecretHash{}) {
		origin := r.origin
		origin.Token = token
		if err := r.door.Gate.EndToken(r.Context(), origin, user); err != nil {
			return err
		}
	}
	r.setCookie(w, "", -1)
	w.WriteHeader(http.StatusNoContent)
	return nil
}
