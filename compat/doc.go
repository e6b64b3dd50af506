// Package compat has only tests. They hold this build to what earlier releases
// wrote and exported, and its imports to the design. CONTRIBUTING.md says how to
// add to what they keep.
package compat
