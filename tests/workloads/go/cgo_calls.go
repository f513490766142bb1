//go:build ignore

// Calls C, which calls back, twice over, and burns CPU time at each level.
// Truth: runtime.goexit > main.worker > c_outer > main.calledBack > c_inner > main.calledAgain, each with a callee
// c_burn or main.burn. A thread that C has made runs c_thread > main.calledAgain.
package main

/*
#include <pthread.h>

void calledBack(void);
void calledAgain(void);

static __attribute__((noipa)) void c_burn(void) {
	for (volatile int i = 0; i < 500000; i++);
}

static __attribute__((noipa)) void c_inner(void) {
	c_burn();
	calledAgain();
	__asm__ volatile("");
}

static __attribute__((noipa)) void c_outer(void) {
	c_burn();
	calledBack();
	__asm__ volatile("");
}

static void *c_thread(void *argument) {
	calledAgain();
	return argument;
}

static __attribute__((unused)) void c_run_thread(void) {
	pthread_t thread;
	pthread_create(&thread, 0, c_thread, 0);
	pthread_join(thread, 0);
}
*/
import "C"

import (
	"os"
	"time"
)

var total int

//go:noinline
func burn() {
	for i := 0; i < 1000000; i++ {
		total += i
	}
}

//export calledAgain
func calledAgain() {
	burn()
}

//export calledBack
func calledBack() {
	burn()
	C.c_inner()
}

func worker() {
	for {
		for i := 0; i < 10; i++ {
			C.c_outer()
		}
		C.c_run_thread()
	}
}

func main() {
	length, _ := time.ParseDuration(os.Args[1] + "s")
	go worker()
	os.Stdout.WriteString("ready\n")
	time.Sleep(length)
}
