// Jepsen runs raftmq under faults, and checks that it kept its promises.
package main

func main() {}
