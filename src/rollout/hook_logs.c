#include "rollout/hook_logs.h"

#include "kube/selector.h"
#include "net/api_list.h"

#define LAST_LINES_PATIENCE SECONDS(1)

enum {
    LONGEST_LINE = 1000
};

struct HookLogs {
    Arena *arena;
    Arena *watches; // NULL once it has ended
    Run *run;
    const ApiKind *pods;
    Table started; // by pod, container and restart
    size_t open;
    bool synced;
};

typedef struct Stream {
    HookLogs *logs;
    Text prefix;
} Stream;

static void on_line(Text line, void *context) {
    SCRATCH(scratch);
    const Stream *stream = context;
    Run *run = stream->logs->run;
    // Cutting first could leave half of a secret.
    line = text_slice(redact_text(scratch, run->redactor, line), 0, LONGEST_LINE);
    run_say(run, "  %s | %.*s", stream->prefix.data, TEXT_ARG(line));
}

static void on_end(const ApiResponse *response, void *context) {
    (void)response;
    ((const Stream *)context)->logs->open--;
}

static void follow_container(HookLogs *logs, const Value *pod, const Value *status) {
    SCRATCH(scratch);
    Text name = value_text_at(pod, "metadata.name");
    Text container = value_text_at(status, "name");
    Text key = text_format(scratch, "%.*s/%.*s/%d", TEXT_ARG(name), TEXT_ARG(container),
                           (int)value_integer_at(status, "restartCount", 0));
    if (!(value_at(status, "state.running") || value_at(status, "state.terminated")) ||
        table_get(&logs->started, key)) {
        return;
    }
    table_add(&logs->started, text_copy(logs->arena, key));
    Stream *stream = ARENA_NEW(logs->arena, Stream);
    *stream = (Stream){logs, text_format(logs->arena, "%.*s/%.*s", TEXT_ARG(name), TEXT_ARG(container))};
    Text path =
        text_format(scratch, "%s/log?follow=true&container=%.*s",
                    api_path(scratch, logs->pods, value_text_at(pod, "metadata.namespace"), name).data,
                    TEXT_ARG(http_escape(scratch, container)));
    logs->open++;
    api_stream(logs->run->api, logs->watches, &(ApiStream){path, on_line, on_end, stream});
}

static void on_pod(const Value *pod, void *context) {
    static const char *const lists[] = {"status.initContainerStatuses", "status.containerStatuses"};
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        const Value *statuses = value_at(pod, lists[list]);
        for (size_t index = 0; index < value_length(statuses); index++) {
            follow_container(context, pod, statuses->items[index]);
        }
    }
}

static void on_synced(const ApiResponse *refusal, void *context) {
    (void)refusal;
    ((HookLogs *)context)->synced = true;
}

static void stop(void *context) {
    HookLogs *logs = context;
    arena_free(logs->watches);
    logs->watches = NULL;
}

HookLogs *hook_logs_follow(Arena *arena, Run *run, const Object *hook) {
    ApiQuery query = {discovery_find(run->discovery, TEXT(""), TEXT("v1"), TEXT("Pod")), hook->id.namespace};
    if (object_is(hook, "Pod")) {
        query.fields = text_format(arena, "metadata.name=%.*s", TEXT_ARG(hook->id.name));
    } else if (object_is(hook, "Job.batch")) {
        query.labels = selector_format(arena, value_at(hook->value, "spec.selector"));
    }
    if (!query.kind || (!query.fields.length && !query.labels.length)) {
        return NULL;
    }
    HookLogs *logs = ARENA_NEW(arena, HookLogs);
    *logs = (HookLogs){arena, arena_new(), run, query.kind, {.arena = arena}};
    arena_defer(arena, stop, logs);
    api_watch(run->api, logs->watches,
              &(ApiWatch){.query = query, .changed = on_pod, .synced = on_synced, .context = logs});
    return logs;
}

void hook_logs_end(HookLogs *logs) {
    if (!logs || !logs->watches) {
        return;
    }
    Milliseconds deadline = clock_steady() + LAST_LINES_PATIENCE;
    while ((logs->open || !logs->synced) && clock_steady() < deadline) {
        api_poll(logs->run->api, LAST_LINES_PATIENCE / 10);
    }
    stop(logs);
}
