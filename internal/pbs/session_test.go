package pbs

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAStuckSessionIsReopened(t *testing.T) {
	hung := filepath.Join(t.TempDir(), "hung")
	client := standIn(t, "pbs_tclsh", fmt.Sprintf(`[ -e %[1]s ] || { touch %[1]s; exec sleep 600; }
while read -r verb _; do case $verb in connect|alter) echo 'qstream 0';; esac; done`, hung))
	session, err := client.NewSession()
	testenv.Must(t, err)
	defer session.Close()
	session.timeout = time.Second
	testenv.Equal(t, "the first result", ResultOf(session.Alter(t.Context(), "1", nil)), Unreachable)
	session.timeout = time.Minute
	testenv.Must(t, session.Alter(t.Context(), "1", nil))
}

func TestIDsReachTclAsData(t *testing.T) {
	out := filepath.Join(t.TempDir(), "ids")
	const script = `{ echo 'set pbs_errno 0; proc pbsconnect {} {}
proc pbsalterjob {id changes} { exec echo $id $changes >>%s }'; cat; } | %s`
	client := standIn(t, "pbs_tclsh", fmt.Sprintf(script, out, testenv.Tool(t, "tclsh")))
	session, err := client.NewSession()
	testenv.Must(t, err)
	defer session.Close()
	for _, id := range []string{"12[].h", "[exit]", "{$x;"} {
		testenv.Must(t, session.Alter(t.Context(), id, []Setting{{"r", 3}}))
	}
	testenv.Equal(t, "what pbsalterjob got", testenv.Read(t, out),
		"12[].h {Resource_List r 3}\n[exit] {Resource_List r 3}\n{$x; {Resource_List r 3}\n")
}

func TestASessionConnectsAgainWhenTheServerHasDroppedIt(t *testing.T) {
	client := standIn(t, "pbs_tclsh", `while read -r verb id _; do case "$verb $id" in
"connect ") dropped=; echo 'qstream 0';;
"alter 1") dropped=15031; echo 'qstream 0';;
"alter 2") echo "qstream ${dropped:-15015}";;
esac; done`)
	session, err := client.NewSession()
	testenv.Must(t, err)
	defer session.Close()
	testenv.Must(t, session.Alter(t.Context(), "1", nil))
	testenv.Equal(t, "the answer after connecting", ResultOf(session.Alter(t.Context(), "2", nil)), Started)
}
