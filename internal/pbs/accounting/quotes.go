package accounting

import "strings"

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// quotedLength measures a value that begins with a quote, up to and with the closing one. It is 0
// if the value is in fact bare. It notes a quote that the next line might close.
func (r *Record) quotedLength(key, text string) int {
	if key == "account" && text[0] == '"' {
		end := accountLength(text)
		if end == 0 {
			r.openQuote = '"'
			r.inAccount = true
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
		key := rest[:keyLength(rest)]
		mayFollow := rest == "" || key == "jobname" || key == "queue" || isServerKey(key)
		if mayFollow && endsValue(text[end:]) {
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
