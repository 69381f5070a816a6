// Clocks a Verilated module for `cyclestack cosim`. Standard input brings batches: a count of
// cycles, and then the words of each cycle's inputs. Standard output takes each cycle's outputs,
// in which bit 1 says that an assertion failed.
// The one argument is the time limit in seconds.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <unistd.h>
#include <vector>

#include "Vcosim.h"

int main(int, char** arguments) {
    const unsigned seconds = std::atoi(arguments[1]);
    // The module gets no input of ours, and what it prints goes to standard error.
    FILE* requests = fdopen(dup(STDIN_FILENO), "rb");
    FILE* replies = fdopen(dup(STDOUT_FILENO), "wb");
    const int nowhere = open("/dev/null", O_RDWR);
    dup2(nowhere, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setvbuf(stdout, nullptr, _IOLBF, 0);

    // Registers power up with random bits, the same in every run.
    VerilatedContext context;
    context.randReset(2);
    context.randSeed(1);
    context.threads(1);
    context.fatalOnError(false);
    Vcosim top{&context};

    constexpr size_t IN = sizeof top.cosim_inputs, OUT = sizeof top.cosim_outputs;
    std::vector<char> inputs, outputs;
    for (uint32_t cycles; fread(&cycles, sizeof cycles, 1, requests) == 1;) {
        inputs.resize(cycles * IN);
        outputs.resize(cycles * OUT);
        if (fread(inputs.data(), IN, cycles, requests) != cycles) return 1;
        for (size_t cycle = 0; cycle < cycles; cycle++) {
            // The alarm ends a module that hangs, even if cyclestack is gone by then.
            if (cycle % 64 == 0) alarm(seconds);
            std::memcpy(&top.cosim_inputs, &inputs[cycle * IN], IN);
            // In a reset, the registers and the other inputs may hold anything.
            context.assertOn(!(inputs[cycle * IN] & 1));
            top.cosim_clock = 0;
            top.eval();
            std::memcpy(&outputs[cycle * OUT], &top.cosim_outputs, OUT);
            top.cosim_clock = 1;
            top.eval();
            if (context.gotError()) {
                outputs[cycle * OUT] |= 2;
                context.gotError(false);
                context.gotFinish(false);
                // The failure comes again and again while it is shrunk.
                dup2(nowhere, STDOUT_FILENO);
            }
            if (context.gotFinish()) return 1;
        }
        alarm(0);
        fwrite(outputs.data(), OUT, cycles, replies);
        fflush(replies);
    }
    alarm(seconds);
    top.final();
}
