#include "explain/kinds.h"
#include "explain/phrases.h"
#include "kube/config_data.h"
#include "value/path.h"

static Blame blame_for(Inquiry *inquiry, ObjectId target, Text key) {
    return (Blame){"dangling-reference", OUTLOOK_OPEN,
                   inquiry_format(inquiry, "missing %s %.*s", inquiry_name(inquiry, target), TEXT_ARG(key))};
}

static Finding *blame_object(Inquiry *inquiry, const Object *object, ObjectId target) {
    Finding *finding =
        inquiry_blame(inquiry, blame_for(inquiry, target, TEXT("")), "%s needs %s, which does not exist",
                      inquiry_name(inquiry, workload_of(object)), inquiry_name(inquiry, target));
    finding_set_fix(finding, "create the %.*s, or correct the name%s", TEXT_ARG(target.kind),
                    finding->chain.count ? inquiry_suggest(inquiry, target) : "");
    return finding;
}

// `keys` are those that it has, where known.
static Finding *blame_key(Inquiry *inquiry, const Object *object, ObjectId target, Text key,
                          const Value *keys) {
    Finding *finding =
        inquiry_blame(inquiry, blame_for(inquiry, target, key), "%s needs the key %s, which %s does not have",
                      inquiry_name(inquiry, workload_of(object)), inquiry_quote(inquiry, key),
                      inquiry_name(inquiry, target));
    Texts names = {0};
    for (size_t index = 0; index < value_member_count(keys); index++) {
        VECTOR_PUSH(inquiry->arena, &names, keys->members[index].key);
    }
    if (names.count) {
        finding_add_evidence(finding, "its keys are %s", inquiry_some(inquiry, &names));
    }
    Text nearest = texts_nearest(&names, key);
    finding_set_fix(finding, "add the key, or correct its name%s%.*s%s",
                    nearest.length ? ": did you mean " : "", TEXT_ARG(nearest), nearest.length ? "?" : "");
    return finding;
}

static Finding *check_reference(Inquiry *inquiry, const Object *object, const Reference *reference) {
    if (inquiry_lacks(inquiry, reference->target)) {
        return blame_object(inquiry, object, reference->target);
    }
    const Object *target = inquiry_get(inquiry, reference->target);
    if (!reference->key.length || !object_is(target, "Secret ConfigMap")) {
        return NULL;
    }
    // Another tool's bundle may hold an object without its content.
    const Value *keys = config_data(inquiry->arena, target->value);
    bool lacks_key = value_member_count(keys) && !value_get(keys, reference->key);
    return lacks_key ? blame_key(inquiry, object, target->id, reference->key, keys) : NULL;
}

// A pod starts without its pull secret where the registry asks for none.
static bool is_needed(const Object *object, const Reference *reference) {
    const Value *secrets = value_at(object->value, "spec.imagePullSecrets");
    for (size_t index = 0; index < value_length(secrets); index++) {
        if (value_at(secrets->items[index], "name") == reference->node) {
            return false;
        }
    }
    return !reference->optional;
}

bool explain_missing(Inquiry *inquiry, const Object *object, const char *kinds) {
    References references = references_of(inquiry->arena, object);
    bool found = false;
    for (size_t index = 0; index < references.count; index++) {
        const Reference *reference = &references.items[index];
        Finding *finding = object_id_is(reference->target, kinds) && is_needed(object, reference)
                               ? check_reference(inquiry, object, reference)
                               : NULL;
        if (finding && finding->chain.count && !finding->field.length) {
            finding->field = value_path_to(inquiry->arena, object->value, reference->node);
            finding_add_evidence(finding, "it is named at %.*s", TEXT_ARG(finding->field));
        }
        found = found || finding;
    }
    return found;
}

// What stands before the name, and the kind that it means.
static const struct {
    const char *opening;
    const char *closing;
    const char *kind;
} absences[] = {
    {"secret \"", "\" not found", "Secret"},
    {"Secret \"", "\" not found", "Secret"},
    {"configmap \"", "\" not found", "ConfigMap"},
    {"serviceaccount \"", "\" not found", "ServiceAccount"},
    {"persistentvolumeclaim \"", "\" not found", "PersistentVolumeClaim"},
    {"no PriorityClass with name ", " was found", "PriorityClass.scheduling.k8s.io"},
    {"RuntimeClass \"", "\" not found", "RuntimeClass.node.k8s.io"},
};

static Finding *absent_object(Inquiry *inquiry, const Object *object, Text message) {
    for (size_t index = 0; index < COUNT_OF(absences); index++) {
        ObjectId target = {.name = phrase_between(message, absences[index].opening, absences[index].closing)};
        if (!text_cut(text_of(absences[index].kind), TEXT("."), &target.kind, &target.group)) {
            target.namespace = object->id.namespace;
        }
        if (target.name.length && has_phrase(message, absences[index].closing) &&
            !has_phrase(target.name, "\"") && !inquiry_get(inquiry, target)) {
            return blame_object(inquiry, object, target);
        }
    }
    return NULL;
}

// "couldn't find key K in Secret NAMESPACE/NAME", or for a volume "references non-existent secret key: K".
static Finding *absent_key(Inquiry *inquiry, const Object *object, Text message) {
    Text key =
        text_or(phrase_between(message, "couldn't find key ", " in "),
                has_phrase(message, "non-existent") ? phrase_between(message, " key: ", " ") : TEXT(""));
    References references = key.length ? references_of(inquiry->arena, object) : (References){0};
    for (size_t index = 0; index < references.count; index++) {
        ObjectId id = references.items[index].target;
        if (!text_equal(references.items[index].key, key) || references.items[index].optional) {
            continue;
        }
        const Object *target = inquiry_get(inquiry, id);
        if (!target || !value_get(config_data(inquiry->arena, target->value), key)) {
            return blame_key(inquiry, object, id, key, NULL);
        }
    }
    return NULL;
}

bool explain_missing_by_message(Inquiry *inquiry, const Object *object, Text message) {
    Finding *finding = absent_object(inquiry, object, message);
    finding = finding ? finding : absent_key(inquiry, object, message);
    if (finding) {
        finding_add_evidence(finding, "%s", inquiry_quote(inquiry, message));
    }
    return finding != NULL;
}
