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

func (r *Record) parseAttrs(body string) error {
	if r.Attrs == nil {
		r.Attrs = make(job.Attrs, 0, 64)
	}
	var seen keySet
	rest := strings.TrimLeft(body, " ")
	searched, nextKey := 0, keyLength(rest)
	for count := 0; rest != ""; count++ {
		if count == maxAttrs {
			return errTooManyAttrs
		}
		key := rest[:nextKey]
		rest = rest[nextKey+1:]

		var value string
		if end := r.quotedLength(key, rest); end > 0 {
			value, rest = rest[1:end-1], strings.TrimLeft(rest[end:], " ")
			nextKey = keyLength(rest)
		} else {
			if rest != "" && isQuote(rest[0]) {
				if searched += len(rest); searched > maxRereading {
					return errTooManyQuotes
				}
			}
			end, nextKey = bareLength(key, rest)
			value, rest = strings.TrimRight(rest[:end], " "), rest[end:]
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
	word, bit := &s[hash/64], uint64(1)<<(hash%64)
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
	if text == "" || !isLetter(text[0]) && text[0] != '_' {
		return 0
	}
	n := 1
	for n < len(text) && keyBytes[text[n]] {
		n++
	}
	if n < len(text) && text[n] == '=' {
		return n
	}
	return 0
}

// bareLength measures an unquoted value with the blanks after it, and the key that follows. Torque quotes
// nothing, and PBS no string in resources_used, so a blank ends a value only if a key follows.
func bareLength(key, text string) (end, nextKey int) {
	// These can hold words like tasks=1, which are not keys of the record.
	freeText := text != "" && !isDigit(text[0]) && (strings.HasPrefix(key, Used) || strings.HasPrefix(key, "Resource_Request"))
	for {
		blank := strings.IndexByte(text[end:], ' ')
		if blank < 0 {
			return len(text), 0
		}
		end += blank + 1
		if n := keyLength(text[end:]); n > 0 && (!freeText || isServerKey(text[end:end+n])) {
			return end, n
		}
	}
}

func isServerKey(key string) bool {
	switch key {
	case "session", "end", "Exit_status", "run_count", "eligible_time", "resources_released", "alt_id", "account", "accounting_id",
		"total_execution_slots", "unique_node_count", "login_node", "exec_host", "exec_gpus", "owner":
		return true
	}
	return strings.Contains(key, ".")
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// quotedLength measures a value with its enclosing quotes. It is 0 for a bare value, which may
// also begin with a quote. It notes a quote that the next line might close.
func (r *Record) quotedLength(key, text string) int {
	if text == "" || !isQuote(text[0]) {
		return 0
	}
	if key == "account" && text[0] == '"' {
		end := accountLength(text)
		if end == 0 {
			r.openQuote, r.inAccount = '"', true
		}
		return end
	}
	quote := text[0]
	for end := 1; ; {
		next := strings.IndexByte(text[end:], quote)
		if next < 0 {
			if !strings.HasPrefix(key, Used) && r.mayGoOn(text) {
				r.openQuote = quote
			}
			return 0
		}
		end += next + 1
		switch {
		case endsValue(text[end:]) && r.hidesAmounts(text[:end], text[end:]):
			return 0
		case endsValue(text[end:]):
			return end
		case quote == '"' && key != "Account_Name":
			return 0 // the server would have used single quotes round a double one
		}
	}
}

// mayGoOn tells a quoted value that a newline has cut from a bare one that begins with a quote.
func (r *Record) mayGoOn(value string) bool {
	_, after, hasBlank := strings.Cut(value, " ")
	if hasBlank && after == "" {
		// This is how a whole Q ends, but not before its select.
		_, selected := r.Attrs.Lookup(Requested + "select")
		return !selected
	}
	return keyLength(after) == 0 // a bare value has no blank, so a key would follow its first word
}

// accountLength finds the quote that the server put after the account, whatever the account holds.
func accountLength(text string) int {
	first := strings.Index(text[1:], `" project=`)
	if first >= 0 {
		// A look-alike inside the account comes earlier, and one inside a resource later.
		own := text
		if resources := strings.Index(text[first:], " "+Requested); resources >= 0 {
			own = text[:first+resources]
		}
		return strings.LastIndex(own, `" project=`) + 1
	}
	// Older servers write no project.
	for end := 1; ; {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return 0
		}
		end += next + 1
		rest := strings.TrimLeft(text[end:], " ")
		if key := rest[:keyLength(rest)]; endsValue(text[end:]) && (rest == "" || key == "jobname" || key == "queue" || isServerKey(key)) {
			return end
		}
	}
}

// endsValue reports whether what follows a quote is the end of the record, or the next attribute.
func endsValue(after string) bool {
	rest := strings.TrimLeft(after, " ")
	return rest == "" || len(rest) < len(after) && keyLength(rest) > 0
}

// hidesAmounts catches two bare values, such as a="x and z=y", that would pass for one
// quoted value and so hide from the bill what the server always writes between them.
func (r *Record) hidesAmounts(quoted, after string) bool {
	if strings.IndexByte(quoted, ' ') < 0 {
		return false
	}
	keys := []string{Requested + "ncpus", Requested + "nodect", Requested + "select", "end"}
	switch r.Type {
	case 'a':
		return false
	case 'E', 'R':
	default:
		keys = keys[:3]
	}
	for _, key := range keys {
		if strings.Contains(quoted, " "+key+"=") && !strings.Contains(after, " "+key+"=") {
			if _, earlier := r.Attrs.Lookup(key); !earlier {
				return true
			}
		}
	}
	return false
}
