package main

import (
	"math"
	"slices"

	"github.com/dustin/go-humanize"
)

// samples are one system's values of one measure. Their statistics need at least one.
type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) least() float64 { return slices.Min(s) }
func (s samples) most() float64  { return slices.Max(s) }

func (s samples) total() (sum float64) {
	for _, value := range s {
		sum += value
	}
	return sum
}

// withRange gives the median, and the range if there is one.
func (s samples) withRange() string {
	if figure(s.least()) == figure(s.most()) {
		return figure(s.median())
	}
	return figure(s.median()) + " (" + figure(s.least()) + "–" + figure(s.most()) + ")"
}

// figure keeps a number's whole part, and enough decimals for three digits.
func figure(value float64) string {
	decimals := 0
	switch {
	case value < 1:
		decimals = 3
	case value < 10:
		decimals = 2
	case value < 100:
		decimals = 1
	}
	scale := math.Pow10(decimals)
	return humanize.Commaf(math.Round(value*scale) / scale)
}
