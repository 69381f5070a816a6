// Goroutines, the collector, timers, pipes, preemption and a recovered fault.
package main

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

func dereference(pointer *int) int {
	defer func() { fmt.Println(recover()) }()
	return *pointer
}

func main() {
	sums := make(chan int)
	for worker := 1; worker <= 4; worker++ {
		go func(worker int) {
			table := map[int][]byte{}
			for i := 0; i < 3000; i++ {
				table[i%(100*worker)] = make([]byte, 1000)
			}
			sums <- len(table)
		}(worker)
	}
	fmt.Println(<-sums + <-sums + <-sums + <-sums)

	reader, writer, _ := os.Pipe()
	time.AfterFunc(5*time.Millisecond, func() { writer.Write(make([]byte, 200000)); writer.Close() })
	fmt.Println(io.Copy(io.Discard, reader))

	// Only a signal can take the processor from this loop.
	var stop int32
	go func() {
		for atomic.LoadInt32(&stop) == 0 {
		}
	}()
	time.Sleep(time.Millisecond)
	runtime.GC()
	atomic.StoreInt32(&stop, 1)

	dereference(nil)
	os.Exit(7)
}
