package monitor

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
)

// Login is the one that everybody shares. Without a password, none is asked for.
type Login struct{ Username, Password string }

// require refuses in the form of the API's errors.
func (l Login) require(next http.Handler) http.Handler {
	if l.Password == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		username, password, _ := r.BasicAuth()
		if l.equals(Login{username, password}) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="qstream", charset="UTF-8"`)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintln(w, `{"error":"this qstream asks for a password"}`)
	})
}

// equals compares digests, so that the time that it takes tells nothing of the password, not even its length.
func (l Login) equals(other Login) bool {
	own := sha256.Sum256([]byte(l.Username + ":" + l.Password))
	given := sha256.Sum256([]byte(other.Username + ":" + other.Password))
	return subtle.ConstantTimeCompare(own[:], given[:]) == 1
}
