package accounting

import (
	"errors"
	"fmt"
	"strings"

	"github.com/qstream-hpc/qstream/internal/job"
)

const (
	// maxAttrs is the most attributes that a record may have.
	maxAttrs = 10_000
	// An unbalanced quote, or a line that might end a record, costs another pass over it.
	// This many bytes of such passes keep one user's record from stalling the stream.
	maxRereading = 256 << 20
)

var (
	errTooManyAttrs  = fmt.Errorf("the record has more than %d attributes", maxAttrs)
	errTooManyQuotes = errors.New("the record has too many unbalanced quotes to read")
)

// parseAttrs reads key=value key="value" and so on. The body must begin with a key.
func (r *Record) parseAttrs(body string) error {
	if r.Attrs == nil {
		r.Attrs = make(job.Attrs, 0, min(strings.Count(body, "="), maxAttrs))
	}
	var seen keySet
	reread := 0
	rest := strings.TrimLeft(body, " ")
	keyEnd := keyLength(rest)
	for count := 0; rest != ""; count++ {
		if count == maxAttrs {
			return errTooManyAttrs
		}
		key := rest[:keyEnd]
		rest = rest[keyEnd+1:]

		quotedEnd := 0
		if rest != "" && isQuote(rest[0]) {
			quotedEnd = r.quotedLength(key, rest)
			if quotedEnd == 0 {
				reread += len(rest)
			}
			if reread > maxRereading {
				return errTooManyQuotes
			}
		}
		var value string
		if quotedEnd > 0 {
			value = rest[1 : quotedEnd-1]
			rest = strings.TrimLeft(rest[quotedEnd:], " ")
			keyEnd = keyLength(rest)
		} else {
			value, rest, keyEnd = cutBare(key, rest)
		}
		// The server writes user and group first, so a user's look-alike never replaces them.
		if seen.add(key, r.Attrs) {
			r.Attrs = append(r.Attrs, job.Attr{Key: key, Value: value})
		}
	}
	return nil
}

// keySet finds repeated keys without a map: a bit for each hash spares nearly every comparison.
type keySet [16]uint64

func (s *keySet) add(key string, earlier job.Attrs) (isNew bool) {
	n := uint(len(key))
	hash := (n*131 + uint(key[0])*31 + uint(key[n-1])*7 + uint(key[n*3/4])) % 1024
	word := &s[hash/64]
	bit := uint64(1) << (hash % 64)
	if *word&bit == 0 {
		*word |= bit
		return true
	}
	_, found := earlier.Lookup(key)
	return !found
}

var keyBytes = func() (table [256]bool) {
	for c := range table {
		table[c] = isLetter(byte(c)) || isDigit(byte(c)) || c == '_' || c == '.' || c == '-'
	}
	return table
}()

// keyLength is the length of the key if text begins with key=, or else 0.
func keyLength(text string) int {
	var n int
	switch {
	case isRequested(text): // these two are half of all the keys' bytes
		n = len(Requested)
	case isUsed(text):
		n = len(Used)
	case text == "" || !isLetter(text[0]) && text[0] != '_':
		return 0
	}
	for n < len(text) && keyBytes[text[n]] {
		n++
	}
	if n < len(text) && text[n] == '=' {
		return n
	}
	return 0
}

// isRequested and isUsed are strings.HasPrefix in the form that the compiler turns into two comparisons.
func isRequested(key string) bool {
	return len(key) >= len(Requested) && key[:len(Requested)] == Requested
}

func isUsed(key string) bool { return len(key) >= len(Used) && key[:len(Used)] == Used }

// cutBare takes an unquoted value off a text, and measures the key that follows. Torque quotes
// nothing, and PBS no string in resources_used, so a blank ends a value only if a key follows.
func cutBare(key, text string) (value, rest string, keyEnd int) {
	for end := 0; ; {
		blank := strings.IndexByte(text[end:], ' ')
		if blank < 0 {
			return trimBlanks(text), "", 0
		}
		end += blank + 1
		rest = text[end:]
		keyEnd = keyLength(rest)
		if keyEnd > 0 && (!isFreeText(key, text) || isServerKey(rest[:keyEnd])) {
			return trimBlanks(text[:end]), rest, keyEnd
		}
	}
}

// trimBlanks is strings.TrimRight, in a form that the compiler inlines.
func trimBlanks(text string) string {
	for text != "" && text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// isFreeText reports whether a value can hold words like tasks=1, which are not keys of the record.
func isFreeText(key, value string) bool {
	if isDigit(value[0]) || isRequested(key) {
		return false
	}
	return isUsed(key) || key[0] == 'R' && strings.HasPrefix(key, "Resource_Request")
}

func isServerKey(key string) bool {
	switch key {
	case "session", "end", "Exit_status", "run_count", "eligible_time", "resources_released", "alt_id",
		"account", "accounting_id", "total_execution_slots", "unique_node_count", "login_node",
		"exec_host", "exec_gpus", "owner":
		return true
	}
	return strings.Contains(key, ".")
}
