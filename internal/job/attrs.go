package job

import "strconv"

// Attr is a key as logged, and its value without enclosing quotes. The value is valid UTF-8, and otherwise anything.
type Attr struct{ Key, Value string }

// Attrs is a list because building a map would cost more than the rest of parsing.
type Attrs []Attr

// Lookup returns the value of a key, and whether the key is there.
func (a Attrs) Lookup(key string) (string, bool) {
	for i := range a {
		if a[i].Key == key {
			return a[i].Value, true
		}
	}
	return "", false
}

// Get returns the value of a key, or "".
func (a Attrs) Get(key string) string {
	value, _ := a.Lookup(key)
	return value
}

// Int returns the value of a key if it is a whole number, or else 0.
func (a Attrs) Int(key string) int64 {
	text, ok := a.Lookup(key)
	if !ok {
		return 0
	}
	return WholeNumber(text)
}

// WholeNumber is 0 for a text that is not one.
func WholeNumber(text string) int64 {
	if n, isPlain := Digits(text); isPlain {
		return n
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0
	}
	return n
}

// Digits reads a number that has nothing but up to 15 digits, as nearly all in a log do. It is several times
// as quick as strconv, and a float holds the result exactly.
func Digits(text string) (n int64, isPlain bool) {
	if text == "" || len(text) > 15 {
		return 0, false
	}
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	return n, true
}
