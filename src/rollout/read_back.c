// Looks whether every object that a part has applied is still there.
#include "rollout/stages.h"

#include "rollout/run.h"

static bool has_to_exist(const Task *task) {
    const Object *wanted = task->change.wanted;
    return wanted && task->kind && !task_is_hook(task) &&
           !value_at(wanted->value, "spec.ttlSecondsAfterFinished");
}

bool read_back(Run *run, Step *step) {
    SCRATCH(scratch);
    const Tasks *tasks = &((const Part *)step->context)->tasks;
    Snapshot *snapshot = snapshot_new(scratch);
    snapshot->discovery = run->discovery;
    Reader *reader = reader_new(scratch, run->api, snapshot);
    reader_want_metadata(reader);
    for (size_t index = 0; index < tasks->count; index++) {
        const Task *task = tasks->items[index];
        if (has_to_exist(task)) {
            reader_get_as(reader, task->change.id, task->kind, task->selector);
        }
    }
    Error error;
    if (!reader_finish(reader, &error)) {
        run_stop(run, text_of(error.message));
        return false;
    }
    bool complete = true;
    for (size_t index = 0; index < tasks->count; index++) {
        const Change *change = &tasks->items[index]->change;
        const Object *live = snapshot_get(snapshot, change->id);
        if (has_to_exist(tasks->items[index]) &&
            (snapshot_presence(snapshot, change->id) == PRESENCE_ABSENT ||
             (live && value_at(live->value, "metadata.deletionTimestamp")))) {
            Finding *finding = findings_add_about(run->findings, "drift", SEVERITY_ERROR, change->wanted,
                                                  NULL, "was deleted while the release was being applied");
            finding_set_fix(
                finding,
                "find out what deleted it, such as a controller or its owner's deletion, and apply again");
            complete = false;
        }
    }
    return complete;
}
