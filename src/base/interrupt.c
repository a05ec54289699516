#include "base/interrupt.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t requested;

static void note(int number) {
    (void)number;
    requested = 1;
}

void interrupt_catch(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = note, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    for (size_t index = 0; index < sizeof(numbers) / sizeof(numbers[0]); index++) {
        struct sigaction before;
        // nohup has asked for a hang-up to be ignored.
        if (sigaction(numbers[index], NULL, &before) == 0 &&
            (numbers[index] != SIGHUP || before.sa_handler != SIG_IGN)) {
            sigaction(numbers[index], &action, NULL);
        }
    }
    (void)signal(SIGPIPE, SIG_IGN);
}

bool interrupt_requested(void) {
    return requested;
}
