#include "base/parallel.h"

#include "base/clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

enum {
    BYTES_PER_THREAD = 48 * 1024,
    MOST_THREADS = 8,
    TICK = 100,
};

typedef struct Crew {
    const Parallel *parallel;
    atomic_size_t next;
    atomic_bool failed;
    Error *error;
} Crew;

static void *work_through(void *context) {
    Crew *crew = context;
    const Parallel *parallel = crew->parallel;
    for (size_t index = crew->next++; index < parallel->count && !crew->failed; index = crew->next++) {
        Error error = {0};
        if (!parallel->work(index, parallel->context, &error) && !atomic_exchange(&crew->failed, true)) {
            *crew->error = error;
        }
    }
    return NULL;
}

static bool has_ended(pthread_t thread) {
    Milliseconds until = clock_now() + TICK;
    struct timespec deadline = {until / 1000, until % 1000 * 1000000};
    return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}

bool parallel_run(const Parallel *parallel, Error *error) {
    SCRATCH(scratch);
    Crew crew = {.parallel = parallel, .error = error};
    size_t wanted = parallel->count < parallel->threads ? parallel->count : parallel->threads;
    pthread_t *threads = arena_allocate(scratch, wanted, sizeof(pthread_t));
    // Unless it has to tick, this thread is one of them.
    size_t started = 0;
    while (started + !parallel->tick < wanted &&
           pthread_create(&threads[started], NULL, work_through, &crew) == 0) {
        started++;
    }
    if (!started || !parallel->tick) {
        work_through(&crew);
    }
    for (size_t index = 0; index < started; index++) {
        while (!has_ended(threads[index])) {
            if (parallel->tick) {
                parallel->tick(parallel->tick_context);
            }
        }
    }
    return !crew.failed;
}

typedef struct Job {
    size_t count;
    atomic_size_t next;
    ParallelWork *work;
    void *context;
    Arena *arenas[MOST_THREADS];
} Job;

static bool run_worker(size_t worker, void *context, Error *error) {
    (void)error;
    Job *job = context;
    for (size_t index = job->next++; index < job->count; index = job->next++) {
        job->work(job->arenas[worker], index, job->context);
    }
    return true;
}

static size_t smaller(size_t left, size_t right) {
    return left < right ? left : right;
}

size_t parallel_processors(void) {
    cpu_set_t processors;
    bool known = sched_getaffinity(0, sizeof(processors), &processors) == 0;
    return known ? smaller(MOST_THREADS, (size_t)CPU_COUNT(&processors)) : 1;
}

static size_t thread_count(size_t count, size_t bytes) {
    size_t wanted = smaller(count, bytes / BYTES_PER_THREAD);
    return wanted < 2 ? 1 : smaller(wanted, parallel_processors());
}

void parallel_for(Arena *arena, size_t count, size_t bytes, ParallelWork *work, void *context) {
    Job job = {.count = count, .work = work, .context = context, .arenas = {arena}};
    size_t threads = thread_count(count, bytes);
    for (size_t index = 1; index < threads; index++) {
        job.arenas[index] = arena_new();
        arena_adopt(arena, job.arenas[index]);
    }
    Error never;
    (void)parallel_run(&(Parallel){threads, threads, run_worker, &job}, &never);
}
