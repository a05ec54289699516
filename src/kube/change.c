#include "kube/change.h"

#include "kube/pod.h"

bool refusal_says(const Refusal *refusal, const char *phrases) {
    Text rest = text_of(phrases);
    for (Text phrase; text_next(&rest, '|', &phrase);) {
        if (text_contains(refusal->message, phrase)) {
            return true;
        }
    }
    return false;
}

bool refusal_is_about_content(const Refusal *refusal) {
    bool invalid = refusal->status == 400 || refusal->status == 413 || refusal->status == 422 ||
                   refusal_says(refusal, "failed to create typed patch|too large");
    return invalid &&
           !refusal_says(refusal, "webhook \"|conversion webhook|AdmissionPolicy '|already allocated");
}

static Change *add_change(Arena *arena, Changes *changes, const Release *release, const Object *object) {
    Change *change = ARENA_NEW(arena, Change);
    change->id = object->id;
    change->release = release;
    VECTOR_PUSH(arena, changes, change);
    return change;
}

static Action action_for(const Object *previous, const Object *wanted) {
    if (!previous || wanted->role == ROLE_HOOK) {
        return ACTION_CREATE;
    }
    return value_equal(previous->value, wanted->value) ? ACTION_UNCHANGED : ACTION_UPDATE;
}

Changes changes_between(Arena *arena, const Release *old_release, const Release *new_release) {
    Changes changes = {0};
    for (size_t index = 0; index < new_release->objects.count; index++) {
        const Object *wanted = new_release->objects.items[index];
        Change *change = add_change(arena, &changes, new_release, wanted);
        change->wanted = wanted;
        change->previous = release_find(old_release, wanted->id);
        change->action = action_for(change->previous, wanted);
    }
    for (size_t index = 0; old_release && !new_release->incomplete && index < old_release->objects.count;
         index++) {
        const Object *previous = old_release->objects.items[index];
        // An object that becomes a hook, or moves to crds/, leaves the manifest that deployers prune by.
        const Object *successor = release_find(new_release, previous->id);
        if (previous->role == ROLE_MAIN && (!successor || successor->role != ROLE_MAIN)) {
            Change *change = add_change(arena, &changes, new_release, previous);
            change->previous = previous;
            change->action = change_keep_annotated(previous->value) ? ACTION_KEEP : ACTION_DELETE;
        }
    }
    return changes;
}

const Object *change_object(const Change *change) {
    return change->wanted ? change->wanted : change->previous;
}

const Object *change_before(const Change *change) {
    if (change->live) {
        return change->live;
    }
    return change->action == ACTION_CREATE ? NULL : change->previous;
}

bool change_writes(const Change *change) {
    return change->action == ACTION_CREATE || change->action == ACTION_UPDATE ||
           change->action == ACTION_REPLACE;
}

bool change_deletes(const Change *change) {
    return change->action == ACTION_DELETE || change->action == ACTION_REPLACE;
}

bool change_starts_pods(const Change *change) {
    const Value *template = change_writes(change) ? pod_template(change->wanted) : NULL;
    if (!template || change->action != ACTION_UPDATE || change->restarts) {
        return template != NULL;
    }
    // A CronJob has no pods to restart.
    bool server_knows = change->live && !object_is(change->wanted, "CronJob.batch");
    return !server_knows && !(change->previous && value_equal(template, pod_template(change->previous)));
}

bool change_keep_annotated(const Value *object) {
    Text argo = object_annotation(object, "argocd.argoproj.io/sync-options");
    return text_is(object_annotation(object, "refit.dev/keep"), "true") ||
           text_equal_fold(text_trim(object_annotation(object, "helm.sh/resource-policy")), TEXT("keep")) ||
           text_is(object_annotation(object, "kots.io/keep"), "true") ||
           text_is(object_annotation(object, "kustomize.toolkit.fluxcd.io/prune"), "disabled") ||
           text_contains(argo, TEXT("Prune=false")) || text_contains(argo, TEXT("Delete=false"));
}

const char *action_name(Action action) {
    static const char *const names[] = {"unchanged", "create", "update", "replace", "delete", "keep"};
    return names[action];
}
