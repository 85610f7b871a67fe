package report

import (
	"encoding/xml"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/tools/bench"
)

func result(label, workload string, rate, perSecond float64) bench.Result {
	return bench.Result{
		Label: label, Workload: workload, Rate: rate, PerSecond: perSecond,
		Latency: bench.Latency{P50: 100, P90: 200, P99: 1000, P999: 2000, Max: 9000},
	}
}

func render(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPageComparesOnlyLikeWithLike(t *testing.T) {
	deeper := result("b", "get", 0, 7000)
	deeper.Depth = 2
	html := render(t, Page{Results: []bench.Result{
		result("a", "get", 0, 1000), result("a", "get", 100, 100), result("a", "get", 500, 500),
		result("b", "get", 0, 25_000), deeper, result("b", "set", 100, 100),
	}}.WriteHTML)
	for text, want := range map[string]int{
		"<h2>get</h2>": 2, "<h2>set</h2>": 1, ">25.0x<": 1, ">7.0x<": 0, ">Throughput of b over that of a<": 1,
		">Latency against throughput": 1, ">Latency by percentile<": 2, "percentile, asked for 100/s<": 1,
		"a: p99 1 ms at 500/s": 1,
	} {
		if got := strings.Count(html, text); got != want {
			t.Errorf("%q appears %d times, want %d", text, got, want)
		}
	}
	if outside := regexp.MustCompile(`<script|<link|\bsrc=|href=|url\(|@import`).FindString(html); outside != "" {
		t.Errorf("the page has %q", outside)
	}
}

func TestLabelsStayText(t *testing.T) {
	const markup = `"><i>&{{.}}`
	ratios := Ratios{markup, []Ratio{{markup, 0.5, 2}}}
	page := Page{
		Title: markup, Ratios: ratios, Tables: []Table{{[]string{markup}, [][]string{{markup}}}},
		Results: []bench.Result{result(markup, markup, 0, 1), result(markup, markup, 1, 1), result(markup, markup, 2, 2)},
	}
	if html := render(t, page.WriteHTML); strings.Contains(html, "<i>") || !strings.Contains(html, "&gt;&lt;i&gt;&amp;{{.}}") {
		t.Errorf("got %s", html)
	}
	var svg struct {
		XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
		Texts   []string `xml:"g>text"`
	}
	if err := xml.Unmarshal([]byte(render(t, ratios.WriteSVG)), &svg); err != nil || !slices.Contains(svg.Texts, markup) {
		t.Errorf("the SVG has the texts %q: %v", svg.Texts, err)
	}
}

func TestAddKeepsSourcesApart(t *testing.T) {
	var p Page
	p.Add("1.json", []bench.Result{result("a", "get", 0, 1), result("", "get", 0, 1)})
	p.Add("2.json", []bench.Result{result("a", "set", 0, 1)})
	p.Add("3.json", []bench.Result{result("a", "mix", 0, 1), result("a", "get", 0, 1)})
	for i, want := range []string{"a", "1.json", "a", "a (3.json)", "a (3.json)"} {
		if got := p.Results[i].Label; got != want {
			t.Errorf("result %d has the label %q, want %q", i, got, want)
		}
	}
}

func TestRatioBars(t *testing.T) {
	c := Ratios{Rows: []Ratio{{"", 4, 4}, {"", 2, 4}, {"", 0.5, 0}}}.chart(fullWidth)
	four, two, half := c.Bars[0], c.Bars[1], c.Bars[2]
	for what, gap := range map[string]float64{
		"4x is twice as long as 2x":   four.Width - 2*two.Width,
		"0.5x is as long as 2x":       half.Width - two.Width,
		"0.5x ends where 2x starts":   half.X + half.Width - two.X,
		"4x ends at the target of 4x": four.X + four.Width - c.Marks[0].From.X,
	} {
		if math.Abs(gap) > 1e-6 {
			t.Errorf("not so by %v pixels: %s", gap, what)
		}
	}
	if four.Colour != blue || two.Colour != rose || half.Colour != rose {
		t.Errorf("the bars are %v", c.Bars[:3])
	}
}

// FuzzSavedResults draws whatever the reader accepts. Every shape must have a place.
func FuzzSavedResults(f *testing.F) {
	f.Add(`{"workload":"get","per_second":1e308}{"workload":"get","label":"b","per_second":1e-308}`)
	f.Add(`{"workload":"get","rate":1,"per_second":1}{"workload":"get","rate":2,"per_second":1,"latency_us":{"p99":1e300}}`)
	nowhere := regexp.MustCompile(`\b(c?[xy][12]?|width|points)="[^"]*(NaN|Inf)`)
	f.Fuzz(func(t *testing.T, saved string) {
		results, err := bench.ReadResults(strings.NewReader(saved))
		if errors.Is(err, io.EOF) {
			t.Errorf("a bare %v", err)
		}
		if found := nowhere.FindString(render(t, Page{Results: results}.WriteHTML)); found != "" {
			t.Errorf("the page has %s", found)
		}
	})
}
