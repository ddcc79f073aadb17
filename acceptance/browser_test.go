package acceptance_test

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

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
	b.call("Emulation.setTimezoneOverride", map[string]any{"timezoneId": "Pacific/Auckland"}) // which no site here has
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

// text is what can be seen of the elements that a selector finds, with single blanks between the words.
func (b *browser) text(selector string) string {
	seen := b.evaluate(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.innerText).join(" ")`, selector))
	return strings.Join(strings.Fields(seen), " ")
}

func (b *browser) await(selector string, parts ...string) {
	b.t.Helper()
	var seen string
	defer func() { testenv.Contains(b.t, seen, parts...) }()
	testenv.Eventually(b.t, fmt.Sprintf("%q in %s", parts, selector), func() bool {
		seen = b.text(selector)
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(seen, part) })
	})
}

func (b *browser) lacks(selector, text string) {
	b.t.Helper()
	if seen := b.text(selector); strings.Contains(seen, text) {
		b.t.Errorf("%s has %q: %s", selector, text, seen)
	}
}

func (b *browser) visit(url string) { b.call("Page.navigate", map[string]any{"url": url}) }

// click takes the link or button that has some text.
func (b *browser) click(within, text string) {
	b.t.Helper()
	b.await(within, text)
	const script = `[...document.querySelectorAll(":is(%s) :is(a, button)")].find((e) => e.textContent === %q).click()`
	b.evaluate(fmt.Sprintf(script, within, text))
}

// enter gives a control a value, as a user would.
func (b *browser) enter(selector, value string) {
	const script = `{ const e = document.querySelector(%q); e.value = %q; e.dispatchEvent(new Event("change")) }`
	b.evaluate(fmt.Sprintf(script, selector, value))
}

// resize also chooses the colour scheme.
func (b *browser) resize(width int, scheme string) {
	b.call("Emulation.setDeviceMetricsOverride",
		map[string]any{"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false})
	feature := map[string]string{"name": "prefers-color-scheme", "value": scheme}
	b.call("Emulation.setEmulatedMedia", map[string]any{"features": []any{feature}})
}

// shoot keeps a picture in the folder that SCREENSHOTS names, if any.
func (b *browser) shoot(name string) {
	folder := os.Getenv("SCREENSHOTS")
	if folder == "" {
		return
	}
	encoded, _ := b.call("Page.captureScreenshot", map[string]any{"captureBeyondViewport": true})["data"].(string)
	picture, err := base64.StdEncoding.DecodeString(encoded)
	testenv.Must(b.t, err)
	testenv.Must(b.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o644))
}
