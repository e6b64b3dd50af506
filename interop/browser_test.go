package interop

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

var chromium = newTool("Chromium", "apt-get install chromium", `command -v chromium`)

// browser is a tab of headless Chromium. Anything that the page writes to its console
// fails the test: an exception, a breach of its security policy, a failed request.
type browser struct {
	t   *testing.T
	tab context.Context

	mu       sync.Mutex
	expected []string // parts of the messages of requests that are meant to fail
}

func newBrowser(t *testing.T, program string) *browser {
	// chromedp adds --no-sandbox only for root, who cannot start Chromium without it.
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	tab, closeTab := chromedp.NewContext(allocator)
	b := &browser{t: t, tab: tab}
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		release()
		listening.Wait()
	})
	ok(t, chromedp.Do(tab))
	messages := chromedp.Console(tab)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return // the tab has closed
			}
			if !b.expects(message) {
				t.Errorf("the browser's console says: %s (%s)", message, message.URL)
			}
		}
	})
	return b
}

// expectFailure excuses the failed requests whose message or address has this in it.
func (b *browser) expectFailure(part string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = append(b.expected, part)
}

func (b *browser) expects(message chromedp.ConsoleMessage) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, part := range b.expected {
		if message.Source == "network" && strings.Contains(message.Text+message.URL, part) {
			return true
		}
	}
	return message.Type == chromedp.ConsoleDebug // Chromium's own hints
}

func (b *browser) do(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	ok(b.t, chromedp.Do(ctx, action))
}

// until evaluates a script until it is true. Each %s in it is one of the strings, quoted.
// An error is only a "not yet", since the page may be between two documents.
func (b *browser) until(script string, strings ...string) {
	b.t.Helper()
	quoted := make([]any, len(strings))
	for i, text := range strings {
		literal, err := json.Marshal(text)
		ok(b.t, err)
		quoted[i] = literal
	}
	script = fmt.Sprintf(script, quoted...)
	ctx, cancel := context.WithTimeout(b.tab, patience)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) {
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+script+")"))
		if holds {
			return
		}
		if ctx.Err() != nil {
			last, cancel := context.WithTimeout(b.tab, patience)
			page, _ := chromedp.Run(last, chromedp.Evaluate[string]("location.href + '\\n' + document.body.innerText")) // only for the report
			cancel()
			b.t.Fatalf("gave up waiting until %s (%v), at %s", script, err, page)
		}
	}
}

const findByText = `[...document.querySelectorAll(%s)].find((e) => e.checkVisibility() && e.innerText.includes(%s))`

// sees waits until an element that fits the selector shows the text.
func (b *browser) sees(selector, text string) {
	b.t.Helper()
	b.until(findByText, selector, text)
}

// press gives such an element the focus and presses Enter, which proves that it works
// by keyboard.
func (b *browser) press(selector, text string) {
	b.t.Helper()
	b.until(`((e) => (e.focus(), e === document.activeElement))(`+findByText+`)`, selector, text)
	b.keys("\r")
}

// fill types into a field.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.until(`((e) => (e.select(), e.focus(), e === document.activeElement))(document.querySelector(%s))`, selector)
	b.keys(text)
}

func (b *browser) keys(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}
