// Package jepsen holds fault tests against real processes. Each builds the
// raftmq binary, runs a workload through it on a loopback cluster, injects
// faults, and checks what the queues hold against what was acknowledged.
package jepsen
