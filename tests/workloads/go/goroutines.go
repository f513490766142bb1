//go:build ignore

// Works in a goroutine while the main one sleeps.
// Truth: runtime.goexit > main.worker > one of these, which take turns:
//
//	main.spin > main.add, which is inlined;
//	main.clock > time.Now, which reads the vDSO on the system stack;
//	main.allocate > runtime.mallocgc, which goes to the system stack for large objects;
//	main.grow, which starts a goroutine whose stack must grow under main.descend.
package main

import (
	"os"
	"time"
)

var total int
var kept []byte

func add(sum, number int) int {
	return sum*31 + number*number/7 // The line of add.
}

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		total = add(total, i) // The line of spin.
	}
}

//go:noinline
func clock() {
	for i := 0; i < 10000; i++ {
		total += time.Now().Nanosecond()
	}
}

//go:noinline
func allocate() {
	for i := 0; i < 100; i++ {
		kept = make([]byte, 40000)
	}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return total
	}
	return descend(depth-1) + 1
}

//go:noinline
func grow() {
	done := make(chan int)
	for i := 0; i < 20; i++ {
		go func() { done <- descend(400) }()
		total += <-done
	}
}

func worker() {
	for {
		spin()
		clock()
		allocate()
		grow()
	}
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	go worker()
	os.Stdout.WriteString("ready\n")
	time.Sleep(length)
}
