package testenv

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// Records are lines of a day in December, one for each job. With one digit to a job, each has 42 bytes.
func Records(day int, jobs ...int) string {
	var text strings.Builder
	for _, number := range jobs {
		fmt.Fprintf(&text, "12/%02d/2026 10:00:00;D;%d.h;requestor=ada@h\n", day, number)
	}
	return text.String()
}

// Gzipped does not compress, so that a test can damage a chosen part of the text.
func Gzipped(t *testing.T, text string) string {
	t.Helper()
	var archive bytes.Buffer
	writer, err := gzip.NewWriterLevel(&archive, gzip.NoCompression)
	Must(t, err)
	_, err = io.WriteString(writer, text)
	Must(t, err)
	Must(t, writer.Close())
	return archive.String()
}

var longFraction = regexp.MustCompile(`\d+\.\d{7,}`)

// WithoutLastDigits cuts each long number to 12 digits. The later ones of a sum depend on the order of its terms.
func WithoutLastDigits(text string) string {
	return longFraction.ReplaceAllStringFunc(text, func(digits string) string {
		number, _ := strconv.ParseFloat(digits, 64) // the pattern has checked it
		return strconv.FormatFloat(number, 'g', 12, 64)
	})
}
