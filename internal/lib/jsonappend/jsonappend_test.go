package jsonappend

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestEveryByteInEveryPlaceIsReadBackAsItWas(t *testing.T) {
	for c := range 256 {
		for place := range 19 {
			text := []byte("a plain text, long!")
			text[place] = byte(c)
			isPlain := c >= ' ' && c < 0x80 && c != '"' && c != '\\'
			if IsPlain(string(text)) != isPlain {
				t.Errorf("%q: IsPlain is %v", text, !isPlain)
			}
			var got string
			err := json.Unmarshal(String(nil, string(text)), &got)
			if err != nil || got != strings.ToValidUTF8(string(text), "\ufffd") {
				t.Errorf("%q came back as %q, with error %v", text, got, err)
			}
		}
	}
}
