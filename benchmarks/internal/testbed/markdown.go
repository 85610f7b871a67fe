package testbed

import "strings"

// Markdown makes a table whose columns, but for the first, hold figures.
func Markdown(heading []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }
	rule := "|---" + strings.Repeat("|--:", len(heading)-1) + "|\n"
	table := "\n" + line(heading) + rule
	for _, row := range rows {
		table += line(row)
	}
	return table
}
