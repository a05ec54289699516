#include "base/process.h"

#include "base/buffer.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static char **string_array(Arena *arena, const Texts *texts) {
    char **strings = arena_allocate(arena, texts->count + 1, sizeof(char *));
    for (size_t index = 0; index < texts->count; index++) {
        Buffer copy = {.arena = arena};
        buffer_add(&copy, texts->items[index]);
        buffer_text(&copy);
        strings[index] = copy.data;
    }
    return strings;
}

static bool is_overridden(const Texts *overrides, Text variable) {
    Text name = text_slice(variable, 0, text_find(variable, TEXT("=")) + 1);
    for (size_t index = 0; index < overrides->count; index++) {
        if (text_starts_with(overrides->items[index], name)) {
            return true;
        }
    }
    return false;
}

static char **merged_environment(Arena *arena, const Texts *overrides) {
    Texts merged = {0};
    for (char **variable = environ; *variable; variable++) {
        if (!is_overridden(overrides, text_of(*variable))) {
            VECTOR_PUSH(arena, &merged, text_of(*variable));
        }
    }
    for (size_t index = 0; index < overrides->count; index++) {
        VECTOR_PUSH(arena, &merged, overrides->items[index]);
    }
    return string_array(arena, &merged);
}

static void close_descriptor(void *descriptor) {
    close(*(int *)descriptor);
}

static int owned(Arena *arena, int descriptor) {
    int *kept = ARENA_NEW(arena, int);
    *kept = descriptor;
    arena_defer(arena, close_descriptor, kept);
    return descriptor;
}

// Input and errors are files in memory, so that only one pipe is in play and nothing can deadlock.
static int memory_file(Arena *arena, Text content) {
    int descriptor = owned(arena, memfd_create("refit", MFD_CLOEXEC));
    return pwrite(descriptor, text_data(content), content.length, 0) == (ssize_t)content.length ? descriptor
                                                                                                : -1;
}

static int spawn(Arena *arena, const Process *process, const int streams[3], pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream < 3; stream++) {
        if (stream == STDOUT_FILENO || !process->interactive) {
            posix_spawn_file_actions_adddup2(&actions, streams[stream], stream);
        }
    }
    char **arguments = string_array(arena, &process->arguments);
    int failure = posix_spawnp(child, text_string(arena, process->arguments.items[0]), &actions, NULL,
                               arguments, merged_environment(arena, &process->environment));
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool explain_exit(Arena *arena, Text program, int status, int errors, Error *error) {
    Text complaint = {0};
    if (lseek(errors, 0, SEEK_SET) == 0) {
        (void)file_read_descriptor(arena, errors, &complaint, error);
    }
    complaint = text_trim(complaint);
    return error_set(error, "%.*s %s %d%s%.*s", TEXT_ARG(program),
                     WIFEXITED(status) ? "exited with status" : "was ended by signal",
                     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), complaint.length ? ": " : "",
                     TEXT_ARG(complaint));
}

bool process_run(Arena *arena, const Process *process, Text *output, Error *error) {
    SCRATCH(scratch);
    Text program = process->arguments.items[0];
    int streams[3] = {memory_file(scratch, process->input), -1, memory_file(scratch, TEXT(""))};
    int ends[2];
    if (streams[0] < 0 || streams[2] < 0 || pipe2(ends, O_CLOEXEC) != 0) {
        return error_set(error, "cannot run %.*s: %s", TEXT_ARG(program), strerror(errno));
    }
    owned(scratch, ends[0]);
    streams[1] = ends[1];
    pid_t child = 0;
    int failure = spawn(scratch, process, streams, &child);
    close(ends[1]);
    if (failure) {
        return error_set(error, "cannot run %.*s: %s", TEXT_ARG(program), strerror(failure));
    }
    bool complete = file_read_descriptor(arena, ends[0], output, error);
    if (!complete) {
        kill(child, SIGKILL);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (!complete) {
        return error_wrap(error, "cannot read the output of %.*s", TEXT_ARG(program));
    }
    return status == 0 || explain_exit(scratch, program, status, streams[2], error);
}

bool process_on_path(const char *program) {
    SCRATCH(scratch);
    Text folders = text_of(getenv("PATH"));
    Text folder;
    while (text_next(&folders, ':', &folder)) {
        Text path = path_join(scratch, folder, text_of(program));
        if (file_kind(path) == FILE_REGULAR && access(path.data, X_OK) == 0) {
            return true;
        }
    }
    return false;
}
