// Package interop has only tests. They run other people's clients, and the programs
// in examples/, against real node processes.
//
// A test that needs a program which is not installed skips, or fails when
// RAFTMQ_REQUIRE_TOOLS is 1. The script .ci/tools installs them all.
package interop
