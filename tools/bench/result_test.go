package bench

import (
	"strings"
	"testing"
	"time"
)

func TestReport(t *testing.T) {
	latency := recorder{whole: &window{latency: newHistogram()}}
	for took, count := range map[time.Duration]int{
		50 * time.Microsecond: 6000, 800 * time.Microsecond: 3500, 7 * time.Millisecond: 499, 2 * time.Second: 1,
	} {
		for range count {
			latency.record(took)
		}
	}
	latency.endRun()
	latency.whole.to = reading{4 * time.Second, time.Second, latency.operations}
	result := newResult(&Options{Workload: Workloads[0]}, latency.whole)

	var table, lines strings.Builder
	for _, report := range []Report{{To: &table}, {To: &lines, JSON: true}} {
		must(t, report.Add(result))
		must(t, report.Add(result))
	}
	const heading = "workload       shape     asked      rate       p50       p90       p99     p99.9       max generator\n"
	const row = "get          16 x 64         -    2.5k/s     50 µs    800 µs      7 ms      7 ms       2 s   25% CPU\n"
	if table.String() != heading+row+row {
		t.Errorf("got\n%swant\n%s", &table, heading+row+row)
	}
	const object = `{"workload":"get","sessions":16,"depth":64,"nodes":4096,"value_bytes":100,"watchers":0,` +
		`"seconds":4,"operations":10000,"per_second":2500,"latency_us":{"p50":50.0`
	if !strings.HasPrefix(lines.String(), object) || strings.Count(lines.String(), "}\n") != 2 {
		t.Errorf("got\n%swant two lines that start\n%s", &lines, object)
	}
	if read, err := ReadResults(strings.NewReader(lines.String())); err != nil || len(read) != 2 || read[1] != result {
		t.Errorf("read back %+v, %v", read, err)
	}
	for input, want := range map[string]string{
		"": "no results", "{}": "result 1 lacks", lines.String() + "workload": "result 3: invalid character",
	} {
		_, err := ReadResults(strings.NewReader(input))
		wantError(t, err, want)
	}
}
