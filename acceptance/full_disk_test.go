package acceptance_test

import (
	"os/exec"
	"testing"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

func TestAFullDiskUnderTheEmbeddedBrokerIsNamed(t *testing.T) {
	t.Parallel()
	unshare := testenv.Tool(t, "unshare")
	if out, err := exec.Command(unshare, "--map-root-user", "--mount", "true").CombinedOutput(); err != nil {
		t.Skipf("needs a mount namespace for a small disk of its own: %s", out)
	}
	const onSmallDisk = `mount -t tmpfs -o "size=$0" none "$TMPDIR" && exec "$@"`
	for _, c := range []struct{ when, size, once string }{
		{"at the start", "4k", "--once"},
		{"before the first line", "32k", "--once"},
		{"in a single pass", "64k", "--once"},
		{"as a service", "64k", "--once=false"},
	} {
		t.Run(c.when, func(t *testing.T) {
			s := newSite(t).set("logs", testenv.Root("examples", "logs"))
			disk := t.TempDir()
			s.variables["TMPDIR"] = disk
			p := s.launch(s.command(unshare, "--map-root-user", "--mount",
				"sh", "-c", onSmallDisk, c.size, testenv.Binary(t), "run", c.once))
			p.expect(1)
			testenv.Contains(t, p.stderr.String(), "scratch folder "+disk, "no space left on device", "set TMPDIR")
		})
	}
}
