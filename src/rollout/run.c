#include "rollout/run.h"

#include "base/interrupt.h"
#include "rollout/waiter.h"
#include "rollout/writer.h"

#define TURN (SECONDS(1) / 20)

// More would only wait in the connection's queue, each with a copy of its object.
enum {
    MOST_IN_FLIGHT = 96
};

void run_say(Run *run, const char *format, ...) {
    SCRATCH(scratch);
    va_list arguments;
    va_start(arguments, format);
    Text line = text_format_list(scratch, format, arguments);
    va_end(arguments);
    run->progress->say(run->progress, redact_text(scratch, run->redactor, line));
}

void run_stop(Run *run, Text reason) {
    run->reason = run->stopped ? run->reason : text_copy(run->arena, reason);
    run->stopped = true;
}

static bool is_shown(const Step *step) {
    return step->kind == STEP_WRITE || step->kind == STEP_WAIT || step->kind == STEP_DELETE;
}

void run_step_done(Run *run, Step *step) {
    step->done = true;
    run->done += is_shown(step);
    for (size_t index = 0; index < step->later.count; index++) {
        if (--step->later.items[index]->pending == 0) {
            VECTOR_PUSH(run->arena, &run->ready, step->later.items[index]);
        }
    }
}

static void start(Run *run, Writer *writer, Step *step) {
    switch (step->kind) {
    case STEP_GATE:
        run_step_done(run, step);
        break;
    case STEP_CALL:
        if (step->call(run, step)) {
            run_step_done(run, step);
        } else {
            run_stop(run, TEXT(""));
        }
        break;
    case STEP_WAIT:
    case STEP_GONE:
        waiter_start(run->waiter, step);
        break;
    default:
        writer_start(writer, step);
    }
}

static void look_out(Run *run) {
    if (interrupt_requested()) {
        run_stop(run, TEXT("interrupted"));
    }
    for (size_t index = 0; !run->stopped && index < run->locks.count; index++) {
        if (lock_is_lost(run->locks.items[index])) {
            run_stop(run, api_outage(run->api) ? TEXT("the connection to the cluster was lost")
                                               : TEXT("another run has taken the release over"));
        }
    }
}

static void prepare(Run *run, const Steps *steps) {
    run->stopped = false;
    run->ready.count = 0;
    run->done = 0;
    run->total = 0;
    for (size_t index = 0; index < steps->count; index++) {
        run->total += is_shown(steps->items[index]);
        if (!steps->items[index]->pending) {
            VECTOR_PUSH(run->arena, &run->ready, steps->items[index]);
        }
    }
}

bool run_steps(Run *run, const Steps *steps) {
    SCRATCH(scratch);
    prepare(run, steps);
    run->waiter = waiter_new(scratch, run, steps);
    Writer *writer = writer_new(scratch, run);
    size_t next = 0;
    for (look_out(run); !run->stopped; look_out(run)) {
        if (next < run->ready.count && run->in_flight < MOST_IN_FLIGHT) {
            start(run, writer, run->ready.items[next++]);
            continue;
        }
        if (!run->in_flight && waiter_is_idle(run->waiter)) {
            break;
        }
        api_poll(run->api, TURN);
        writer_turn(writer);
        waiter_turn(run->waiter);
    }
    // What has been sent is seen through, so that the user learns what was written.
    writer_finish(writer);
    waiter_finish(run->waiter);
    run->waiter = NULL;
    return !run->stopped;
}
