#include "rollout/inquest.h"

#include "explain/release.h"
#include "store/summary.h"

// The newest, and the failure that it may have rolled back.
#define TELLING_REVISIONS 2

static Inquest *inquest_new(Arena *arena, Bundle bundle) {
    Inquest *inquest = ARENA_NEW(arena, Inquest);
    *inquest = (Inquest){arena, bundle, redactor_new(arena), .findings = {.arena = arena}};
    return inquest;
}

Inquest *inquest_of_cluster(Arena *arena, Api *api, const Discovery *discovery, bool whole) {
    Inquest *inquest = inquest_new(arena, (Bundle){snapshot_new(arena), .releases = value_new_list(arena)});
    inquest->bundle.snapshot->discovery = discovery;
    inquest->observer = observer_new(arena, api, inquest->bundle.snapshot, inquest->redactor, whole);
    inquest->bundle.failures = observer_failures(inquest->observer);
    inquest->api = api;
    inquest->histories = histories_new(arena, api, discovery);
    return inquest;
}

Inquest *inquest_of_bundle(Arena *arena, const Bundle *bundle) {
    Inquest *inquest = inquest_new(arena, *bundle);
    // Ours has been redacted already.
    Objects all = bundle->is_foreign ? snapshot_all(arena, bundle->snapshot) : (Objects){0};
    for (size_t index = 0; index < all.count; index++) {
        redactor_learn(inquest->redactor, all.items[index]);
    }
    return inquest;
}

bool inquest_read_release(Inquest *inquest, Text name, Text namespace, size_t revisions,
                          const Value **summary, Error *error) {
    Value *releases = inquest->bundle.releases;
    for (size_t index = 0; index < value_length(releases); index++) {
        *summary = releases->items[index];
        if (text_equal(value_text_at(*summary, "releaseName"), name) &&
            (!namespace.length || text_equal(value_text_at(*summary, "namespace"), namespace))) {
            return true;
        }
    }
    *summary = NULL;
    if (!inquest->histories || !release_name_check(name, error)) {
        return true;
    }
    History *history = histories_find(inquest->histories, name, namespace, error);
    if (!history || !history->records.count) {
        return history != NULL;
    }
    Value *read = history_summary(inquest->histories, history, revisions, inquest->redactor, error);
    if (read) {
        value_push(inquest->arena, releases, read);
    }
    *summary = read;
    return read != NULL;
}

static bool fetch(Inquest *inquest, const ObjectIds *ids, Error *error) {
    Wants wants = {0};
    for (size_t index = 0; index < ids->count; index++) {
        VECTOR_PUSH(inquest->arena, &wants, (Want){WANT_OBJECTS, ids->items[index]});
    }
    return !inquest->observer || observer_read(inquest->observer, &wants, error);
}

// Adds what KIND/NAME means for each of the kinds, which are separated by spaces.
static bool find_objects(Inquest *inquest, Text kinds, Text name, Text namespace, Error *error) {
    Arena *arena = inquest->arena;
    const Snapshot *snapshot = inquest->bundle.snapshot;
    Text word;
    while (text_next(&kinds, ' ', &word)) {
        const ApiKind *kind = discovery_lookup(snapshot->discovery, word);
        if (!kind && inquest->observer) {
            return error_set(error, "the cluster has no kind \"%.*s\"", TEXT_ARG(word));
        }
        ObjectId id = kind
                          ? (ObjectId){kind->group, kind->kind, kind->namespaced ? namespace : TEXT(""), name}
                          : (ObjectId){0};
        if (!fetch(inquest, &(ObjectIds){&id, 1}, error)) {
            return false;
        }
        Text argument = text_format(arena, "%.*s/%.*s", TEXT_ARG(kind ? kind->kind : word), TEXT_ARG(name));
        Objects candidates = kind ? snapshot_list(arena, snapshot, id) : snapshot_all(arena, snapshot);
        for (size_t index = 0; index < candidates.count; index++) {
            ObjectId found = candidates.items[index]->id;
            if (object_id_matches(found, argument) &&
                (!namespace.length || !found.namespace.length || text_equal(found.namespace, namespace))) {
                VECTOR_PUSH(arena, &inquest->objects, found);
            }
        }
    }
    return true;
}

static bool answer(Inquest *inquest, Question *question, Error *error) {
    question->stuck_after = inquest->stuck_after;
    Explanation explanation;
    if (!inquest->observer) {
        explanation = explain(inquest->arena, inquest->bundle.snapshot, inquest->redactor, question);
    } else if (!observer_explain(inquest->observer, question, &explanation, error)) {
        return false;
    }
    inquest->examined = explanation.examined;
    for (size_t index = 0; index < explanation.causes.count; index++) {
        VECTOR_PUSH(inquest->arena, &inquest->findings, explanation.causes.items[index]->finding);
    }
    return true;
}

static bool answer_for_objects(Inquest *inquest, Error *error) {
    return answer(inquest, &(Question){inquest->objects.items, inquest->objects.count}, error);
}

static const char *place(Inquest *inquest, Text namespace) {
    if (!inquest->observer) {
        return "in this file";
    }
    return text_format(inquest->arena, "in namespace %.*s", TEXT_ARG(namespace)).data;
}

// Fails with the first refusal, if there was one, since then absence proves nothing.
static bool refuse(Inquest *inquest, Text what, const char *where, Error *error) {
    Text refusal = value_text_at(value_item(inquest->bundle.failures, 0), "message");
    if (inquest->observer && refusal.length) {
        return error_set(error, "cannot read %.*s: %.*s", TEXT_ARG(what), TEXT_ARG(refusal));
    }
    return error_set(error, "there is no %.*s %s", TEXT_ARG(what), where);
}

static bool ask_about_namespace(Inquest *inquest, Text namespace, Error *error) {
    const Snapshot *snapshot = inquest->bundle.snapshot;
    inquest->subject = namespace.length ? text_format(inquest->arena, "namespace %.*s", TEXT_ARG(namespace))
                                        : text_of(inquest->observer ? "the cluster" : "this file");
    if (!answer(inquest, &(Question){.survey = true, .namespace = namespace}, error)) {
        return false;
    }
    if (namespace.length &&
        snapshot_presence(snapshot, OBJECT_ID("", "Namespace", TEXT(""), namespace)) == PRESENCE_ABSENT) {
        return error_set(error, "there is no %s", inquest->subject.data);
    }
    // With no pod and no workload to look at, "nothing is wrong" would be a guess.
    bool is_blind =
        snapshot_presence(snapshot, OBJECT_ID("", "Pod", namespace, TEXT(""))) != PRESENCE_ABSENT &&
        inquest->examined <= (inquest->observer ? 1 : 0);
    return !is_blind || inquest->findings.count || (!namespace.length && !inquest->observer) ||
           refuse(inquest, inquest->subject, "in this file", error);
}

static bool ask_about_object(Inquest *inquest, Text target, Text namespace, Error *error) {
    Text kind;
    Text name;
    text_cut(target, TEXT("/"), &kind, &name);
    if (!kind.length || !name.length || text_contains(kind, TEXT(" "))) {
        return error_set(error, "expected NAME or KIND/NAME, not \"%.*s\"", TEXT_ARG(target));
    }
    if (object_id_matches(OBJECT_ID("", "Namespace", TEXT(""), name), target)) {
        return ask_about_namespace(inquest, name, error);
    }
    if (!find_objects(inquest, kind, name, namespace, error)) {
        return false;
    }
    if (!inquest->objects.count) {
        return refuse(inquest, target, place(inquest, namespace), error);
    }
    inquest->subject = object_id_describe(inquest->arena, inquest->objects.items[0]);
    return answer_for_objects(inquest, error);
}

static bool ask_about_name(Inquest *inquest, Text name, Text namespace, Error *error) {
    Arena *arena = inquest->arena;
    const Value *summary = NULL;
    Error unreadable;
    bool is_read = inquest_read_release(inquest, name, namespace, TELLING_REVISIONS, &summary, &unreadable);
    Value *bare = value_new_map(arena);
    value_set_text(arena, bare, "releaseName", name);
    value_set_text(arena, bare, "namespace", namespace);
    inquest->objects = summary_objects(arena, summary ? summary : bare, inquest->bundle.snapshot);
    inquest->subject = text_format(arena, "release %.*s", TEXT_ARG(name));
    if (!summary && !inquest->objects.count) {
        if (!find_objects(inquest, TEXT("deployment statefulset daemonset cronjob job pod"), name, namespace,
                          error)) {
            return false;
        }
        if (!inquest->objects.count) {
            *error = is_read ? *error : unreadable;
            Text what = text_format(arena, "release or workload named %.*s", TEXT_ARG(name));
            return is_read && refuse(inquest, what, place(inquest, namespace), error);
        }
        inquest->subject = object_id_describe(arena, inquest->objects.items[0]);
    }
    if (!answer_for_objects(inquest, error)) {
        return false;
    }
    summary_explain(summary, inquest->bundle.snapshot, &inquest->findings);
    return true;
}

bool inquest_ask(Inquest *inquest, Text target, Text namespace, Error *error) {
    if (!target.length) {
        return ask_about_namespace(inquest, namespace, error);
    }
    return text_contains(target, TEXT("/")) ? ask_about_object(inquest, target, namespace, error)
                                            : ask_about_name(inquest, target, namespace, error);
}
