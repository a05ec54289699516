// A StatefulSet that is replaced keeps its pods. They hold the names that its successor needs, so with a new
// selector it could neither adopt them nor make its own.
#include "rollout/stages.h"

#include "kube/selector.h"
#include "rollout/run.h"

bool relabel_pods(Run *run, Step *step) {
    SCRATCH(scratch);
    const Change *change = &((const Task *)step->context)->change;
    const Value *selector = value_at(change->body, "spec.selector");
    Snapshot *snapshot = snapshot_new(scratch);
    snapshot->discovery = run->discovery;
    Reader *reader = reader_new(scratch, run->api, snapshot);
    reader_want_metadata(reader);
    ObjectId scope = OBJECT_ID("", "Pod", change->id.namespace, TEXT(""));
    reader_list(reader, scope, selector_format(scratch, value_at(change->live->value, "spec.selector")),
                TEXT(""));
    Error error;
    bool succeeded = reader_finish(reader, &error);
    Value *patch = value_new_map(scratch);
    value_set(scratch, value_ensure_map(scratch, patch, "metadata"), "labels",
              value_at(change->body, "spec.template.metadata.labels"));
    const ApiKind *kind = discovery_find(run->discovery, TEXT(""), TEXT("v1"), TEXT("Pod"));
    Objects pods = snapshot_list(scratch, snapshot, scope);
    for (size_t index = 0; succeeded && index < pods.count; index++) {
        const Object *pod = pods.items[index];
        if (selector_matches(selector, value_at(pod->value, "metadata.labels")) ||
            !value_find_item(value_at(pod->value, "metadata.ownerReferences"), "name", change->id.name)) {
            continue;
        }
        ApiResponse response = api_call(
            run->api, scratch, task_write_request(scratch, task_new(scratch, kind, pod, patch, true)));
        succeeded = api_succeeded(&response) || response.status == 404 ||
                    error_set(&error, "cannot give the pod %.*s its new labels: %.*s", TEXT_ARG(pod->id.name),
                              TEXT_ARG(response.message));
    }
    if (!succeeded) {
        run_stop(run, text_of(error.message));
    }
    return succeeded;
}
