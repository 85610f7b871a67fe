package bench

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const minRate, maxRate = 1, 1_000_000_000

func checkRate(rate float64) error {
	if rate >= minRate && rate <= maxRate { // and so not NaN
		return nil
	}
	return fmt.Errorf("the rate must be from %d to %d operations a second, not %v", minRate, maxRate, rate)
}

// ParseRates reads a list of operations a second, such as "500,20k,1.5M".
func ParseRates(text string) (rates []float64, err error) {
	for item := range strings.SplitSeq(text, ",") {
		rate, err := strconv.ParseFloat(strings.NewReplacer("k", "e3", "M", "e6").Replace(item), 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a rate such as 500, 20k or 1.5M", item)
		}
		if err := checkRate(rate); err != nil {
			return nil, err
		}
		rates = append(rates, rate)
	}
	return rates, nil
}

// SweepRates returns the fixed rates that trace latency up to a closed loop's rate. They lie closer together
// near it, where the curve bends.
func SweepRates(peak float64) (rates []float64) {
	for _, share := range []float64{0.05, 0.1, 0.25, 0.5, 0.7, 0.8, 0.9, 1} {
		rates = append(rates, max(math.Round(share*peak), minRate))
	}
	return rates
}
