package table

import "testing"

func TestALongTextIsCutBetweenCharacters(t *testing.T) {
	for text, want := range map[string]string{"mesh": "mesh", "meshes": "mesh…", "café": "caf…"} {
		if got := Clip(text, 4); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestADurationCountsHoursBeyondADay(t *testing.T) {
	if got := Duration(100*3600 + 2*60 + 3); got != "100:02:03" {
		t.Errorf("got %s", got)
	}
}
