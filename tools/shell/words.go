package shell

import (
	"fmt"
	"strings"
)

const blanks = " \t\r\n"

// split cuts a line into words by zkCli's rule: a quote counts only at the start of a word, and nothing escapes
// it. So JSON such as {"a":"b"} and backslashes pass untouched. Where zkCli would drop or misplace text, split fails.
func split(line string) (words []string, err error) {
	for {
		if line = strings.TrimLeft(line, blanks); line == "" {
			return words, nil
		}
		quote := line[:1]
		if quote != `"` && quote != "'" {
			end := strings.IndexAny(line, blanks)
			if end < 0 {
				end = len(line)
			}
			words, line = append(words, line[:end]), line[end:]
			continue
		}
		word, rest, closed := strings.Cut(line[1:], quote)
		if !closed {
			return nil, fmt.Errorf("the quote %s that opens word %d is never closed", quote, len(words)+1)
		}
		if rest != "" && !strings.ContainsAny(rest[:1], blanks) {
			return nil, fmt.Errorf("text follows the quote that closes word %d: to keep a %s, use the other kind of quote around it",
				len(words)+1, quote)
		}
		words, line = append(words, word), rest
	}
}
