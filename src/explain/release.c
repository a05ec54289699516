#include "explain/release.h"

// Helm's own timeout: a revision that is pending for longer has probably lost its run.
#define USUAL_RUN SECONDS(300)

static bool is_marked(const Object *object, Text name, Text namespace) {
    Text marked = text_or(object_annotation(object->value, "refit.dev/release-name"),
                          object_annotation(object->value, "meta.helm.sh/release-name"));
    Text home = text_or(object_annotation(object->value, "refit.dev/release-namespace"),
                        object_annotation(object->value, "meta.helm.sh/release-namespace"));
    // A ReplicaSet inherits the annotations of its Deployment.
    return text_equal(marked, name) && (!namespace.length || text_equal(home, namespace)) &&
           !object_controller(object->value);
}

ObjectIds summary_objects(Arena *arena, const Value *summary, const Snapshot *snapshot) {
    const Value *listed = value_at(summary, "objects");
    ObjectIds ids = {0};
    for (size_t index = 0; index < value_length(listed); index++) {
        VECTOR_PUSH(arena, &ids, object_id_from_value(listed->items[index]));
    }
    Objects all = listed ? (Objects){0} : snapshot_all(arena, snapshot);
    for (size_t index = 0; index < all.count; index++) {
        if (is_marked(all.items[index], value_text_at(summary, "releaseName"),
                      value_text_at(summary, "namespace"))) {
            VECTOR_PUSH(arena, &ids, all.items[index]->id);
        }
    }
    return ids;
}

static const char *command(Arena *arena, const Value *summary, const char *verb) {
    return text_format(arena, "refit %s %s -n %s", verb,
                       text_shell_word(arena, value_text_at(summary, "releaseName")).data,
                       text_shell_word(arena, value_text_at(summary, "namespace")).data)
        .data;
}

static void report_missing(const Value *summary, const Snapshot *snapshot, Findings *findings) {
    const Value *listed = value_at(summary, "objects");
    for (size_t index = 0; index < value_length(listed); index++) {
        ObjectId id = object_id_from_value(listed->items[index]);
        if (!value_true_at(listed->items[index], "hook") &&
            snapshot_presence(snapshot, id) == PRESENCE_ABSENT && !object_id_is(id, "Job.batch")) {
            Finding *finding = findings_add(findings, "drift", SEVERITY_ERROR,
                                            "%s is in the release, but not in the cluster",
                                            object_id_describe(findings->arena, id).data);
            finding->object = id;
            VECTOR_PUSH(findings->arena, &finding->chain, id);
            finding_set_fix(finding, "apply the release again; for all that differs: %s",
                            command(findings->arena, summary, "status"));
        }
    }
}

static bool is_reported(const Findings *findings, const Value *kept) {
    for (size_t index = 0; index < findings->count; index++) {
        const Finding *finding = findings->items[index];
        if (text_is(value_text_at(kept, "rule"), finding->rule) &&
            text_equal(value_text_at(kept, "message"), finding->message)) {
            return true;
        }
    }
    return false;
}

// After a rollback the failure is history, and nothing is wrong now.
static void report_failure(const Value *summary, const Value *revision, Severity severity,
                           Findings *findings) {
    Text number = value_text_at(revision, "revision");
    const Value *kept = value_at(revision, "findings");
    bool is_explained = severity == SEVERITY_ERROR && findings_count(findings, SEVERITY_ERROR);
    for (size_t index = 0; index < value_length(kept); index++) {
        const Value *entry = kept->items[index];
        if (value_true_at(entry, "allowed") || !text_is(value_text_at(entry, "severity"), "error")) {
            continue;
        }
        is_explained = true;
        if (!is_reported(findings, entry)) {
            Finding *finding = finding_from_value(findings, entry);
            finding->severity = severity;
            finding->message = text_format(findings->arena, "revision %.*s failed: %.*s", TEXT_ARG(number),
                                           TEXT_ARG(finding->message));
        }
    }
    if (!is_explained) {
        Text said = text_or(value_text_at(revision, "description"), TEXT("no cause was recorded"));
        Finding *finding = findings_add(findings, "not-ready", severity, "revision %.*s failed: %.*s",
                                        TEXT_ARG(number), TEXT_ARG(said));
        finding_set_fix(finding, "%s", command(findings->arena, summary, "history"));
    }
}

static void report_pending(const Value *summary, const Value *revision, Milliseconds now,
                           Findings *findings) {
    Milliseconds began = time_parse(value_text_at(revision, "date"));
    if (value_at(revision, "alive") ? !value_true_at(revision, "alive") : began && now - began > USUAL_RUN) {
        Finding *finding = findings_add(
            findings, "release-locked", SEVERITY_WARNING, "revision %.*s has been %.*s for %s",
            TEXT_ARG(value_text_at(revision, "revision")), TEXT_ARG(value_text_at(revision, "status")),
            duration_format(findings->arena, now - began).data);
        finding_set_fix(finding, "%s: %s",
                        value_at(revision, "alive") ? "its run has died; apply the release again, or go back"
                                                    : "if nothing is running any more",
                        command(findings->arena, summary, "rollback"));
    }
}

void summary_explain(const Value *summary, const Snapshot *snapshot, Findings *findings) {
    const Value *history = value_at(summary, "releaseHistory");
    const Value *last = value_item(history, value_length(history) - 1);
    const Value *before = value_item(history, value_length(history) - 2);
    Text status = value_text_at(last, "status");
    if (text_is(status, "deployed")) {
        report_missing(summary, snapshot, findings);
    }
    if (text_starts_with(status, TEXT("pending-"))) {
        report_pending(summary, last, snapshot->time, findings);
    } else if (text_is(status, "failed") ||
               (text_is(status, "uninstalled") && value_length(value_at(last, "findings")))) {
        report_failure(summary, last, SEVERITY_ERROR, findings);
    } else if (text_is(value_text_at(before, "status"), "failed") &&
               text_starts_with(value_text_at(last, "description"), TEXT("Roll"))) {
        report_failure(summary, before, SEVERITY_NOTE, findings);
    }
}
