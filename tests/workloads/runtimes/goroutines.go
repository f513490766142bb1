// Spins in a goroutine while the main one sleeps.
// Truth: runtime.goexit > main.worker > main.spin.
package main

import (
	"fmt"
	"os"
	"time"
)

var total int

//go:noinline
func spin() {
	for i := 0; i < 1000000; i++ {
		total += i
	}
}

func worker() {
	for {
		spin()
	}
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	go worker()
	fmt.Println("ready")
	time.Sleep(length)
}
