// Package seam is what a node asks of its machine: the disk, the wall clock and
// connections to its peers.
//
// In a release build each function is the system's own. With the build tag
// "faults" they obey a control folder, which package control describes.
package seam
