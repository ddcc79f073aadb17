package acceptance_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/qstream-hpc/qstream/internal/testenv"
)

// browser drives headless Chromium through the DevTools protocol, over the pipes that it offers for that.
type browser struct {
	t        testing.TB
	commands *os.File
	answers  *bufio.Reader
	session  string
	calls    int
}

func openBrowser(t testing.TB, url string) *browser {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	profile, err := os.MkdirTemp("", "qstream-browser-")
	testenv.Must(t, err)
	theirCommands, commands, err := os.Pipe()
	testenv.Must(t, err)
	answers, theirAnswers, err := os.Pipe()
	testenv.Must(t, err)
	cmd := exec.Command(testenv.Tool(t, "chromium"), append(args, "--user-data-dir="+profile)...)
	cmd.ExtraFiles = []*os.File{theirCommands, theirAnswers}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testenv.Must(t, cmd.Start())
	theirAnswers.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have ended
		_ = cmd.Wait()                                      // it was killed
		os.RemoveAll(profile)
	})
	b := &browser{t: t, commands: commands, answers: bufio.NewReader(answers)}
	target := b.call("Target.createTarget", map[string]any{"url": url})["targetId"]
	attached := b.call("Target.attachToTarget", map[string]any{"targetId": target, "flatten": true})
	b.session = attached["sessionId"].(string)
	return b
}

func (b *browser) call(method string, params map[string]any) map[string]any {
	b.calls++
	command, err := json.Marshal(struct {
		ID      int            `json:"id"`
		Method  string         `json:"method"`
		Params  map[string]any `json:"params"`
		Session string         `json:"sessionId,omitempty"`
	}{b.calls, method, params, b.session})
	testenv.Must(b.t, err)
	_, err = b.commands.Write(append(command, 0))
	testenv.Must(b.t, err)
	for {
		text, err := b.answers.ReadBytes(0)
		testenv.Must(b.t, err)
		var answer struct {
			ID     int
			Result map[string]any
		}
		testenv.Must(b.t, json.Unmarshal(text[:len(text)-1], &answer))
		if answer.ID == b.calls {
			return answer.Result
		}
	}
}

func (b *browser) evaluate(expression string) string {
	result, _ := b.call("Runtime.evaluate", map[string]any{"expression": expression})["result"].(map[string]any)
	return fmt.Sprint(result["value"])
}

func (b *browser) await(selector, text string) {
	b.t.Helper()
	testenv.Eventually(b.t, fmt.Sprintf("%q in %s", text, selector), func() bool {
		return strings.Contains(b.evaluate(fmt.Sprintf("document.querySelector(%q)?.textContent", selector)), text)
	})
}

func TestThePageIsLiveAndKeepsTextText(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	address := testenv.FreeAddress(t)
	s.writeLog("20261225", "")
	running := s.start("run", "--listen", address)
	running.awaitSaying("serving the page")
	page := openBrowser(t, "http://"+address+"/")
	page.await("#users", "No job is running")
	page.await("#status", "Healthy")
	page.evaluate("window.notReloaded = true")

	s.log("S 1 ada", "Q 2 ada", "Q 3 bob")
	page.await("#tiles dd", "1")
	page.await("#next tbody tr", "bob")
	s.log("S 3 bob")
	page.await("#tiles dd", "2")

	const name = "<img src=x onerror=alert(1)>"
	now := time.Now().Unix()
	stamp := time.Unix(now, 0).UTC().Format("01/02/2006 15:04:05")
	const ended = ";E;9.h;user=ada jobname=%q start=%d exec_host=n/0 " +
		"Resource_List.edh_application=%[1]q end=%[3]d\n"
	s.appendLog("20261225", stamp+fmt.Sprintf(ended, name, now-3600, now))
	page.await("#latest", name)
	page.await("#breakdowns", name)
	testenv.Equal(t, "reloaded", page.evaluate(`!window.notReloaded`), "false")
	testenv.Equal(t, "images", page.evaluate(`document.querySelectorAll("main img").length`), "0")
	testenv.Equal(t, "bars", page.evaluate(`!!document.querySelector("#chart path")`), "true")
	running.stop()
	page.await("#status", "No answer from qstream")
}
