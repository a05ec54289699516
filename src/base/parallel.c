#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    BYTES_PER_THREAD = 48 * 1024,
    MOST_THREADS = 8,
};

typedef struct Job {
    size_t count;
    atomic_size_t next;
    ParallelWork *work;
    void *context;
} Job;

typedef struct Worker {
    Job *job;
    Arena *arena;
    pthread_t thread;
} Worker;

static void *run_worker(void *argument) {
    const Worker *worker = argument;
    Job *job = worker->job;
    for (size_t index = job->next++; index < job->count; index = job->next++) {
        job->work(worker->arena, index, job->context);
    }
    return NULL;
}

static size_t smaller(size_t left, size_t right) {
    return left < right ? left : right;
}

static size_t thread_count(size_t count, size_t bytes) {
    size_t wanted = smaller(smaller(count, MOST_THREADS), bytes / BYTES_PER_THREAD);
    cpu_set_t processors;
    if (wanted < 2 || sched_getaffinity(0, sizeof(processors), &processors) != 0) {
        return 1;
    }
    return smaller(wanted, (size_t)CPU_COUNT(&processors));
}

void parallel_for(Arena *arena, size_t count, size_t bytes, ParallelWork *work, void *context) {
    Job job = {.count = count, .work = work, .context = context};
    Worker helpers[MOST_THREADS];
    size_t started = 0;
    for (size_t wanted = thread_count(count, bytes); started + 1 < wanted; started++) {
        Worker *helper = &helpers[started];
        *helper = (Worker){&job, arena_new()};
        arena_adopt(arena, helper->arena);
        // Without more threads, this one does the rest.
        if (pthread_create(&helper->thread, NULL, run_worker, helper) != 0) {
            break;
        }
    }
    run_worker(&(Worker){&job, arena});
    for (size_t index = 0; index < started; index++) {
        pthread_join(helpers[index].thread, NULL);
    }
}
