#include "check/rule.h"

#include "base/gzip.h"
#include "kube/config_data.h"
#include "kube/hook.h"
#include "kube/marks.h"
#include "value/json.h"

#define RULE "size-limit"

enum {
    ANNOTATION_BYTES = 256 * 1024,
    DATA_BYTES = 1024 * 1024,
    ETCD_BYTES = 1536 * 1024,
    // JSON's longest escape.
    MOST_GROWTH = 6,
};

static bool is_near(size_t size, size_t limit) {
    return size * 10 >= limit * 9;
}

static const char *relation(size_t size, size_t limit) {
    return size > limit ? "over" : "close to";
}

static Severity severity_of(size_t size, size_t limit) {
    return size > limit ? SEVERITY_ERROR : SEVERITY_WARNING;
}

// Of its JSON without escapes, at most. It spares nearly every object from being encoded.
static size_t rough_size(const Value *value) {
    size_t size = value_text(value).length + sizeof("-1234567890,");
    for (size_t index = 0; index < value_length(value); index++) {
        size += rough_size(value->items[index]);
    }
    for (size_t index = 0; index < value_member_count(value); index++) {
        size += value->members[index].key.length + rough_size(value->members[index].value);
    }
    return size;
}

static Text go_json(Arena *arena, const Value *value) {
    Buffer json = {.arena = arena};
    json_write(&json, value, (JsonStyle){.escape_html = true});
    return buffer_text(&json);
}

static size_t entries_size(const Value *map, bool with_keys) {
    size_t size = 0;
    for (size_t index = 0; index < value_member_count(map); index++) {
        size +=
            value_text(map->members[index].value).length + (with_keys ? map->members[index].key.length : 0);
    }
    return size;
}

static bool check_part(const Object *object, const char *path, const char *noun, size_t size, size_t limit,
                       Findings *findings) {
    if (!is_near(size, limit)) {
        return false;
    }
    Finding *finding = findings_add_about(
        findings, RULE, severity_of(size, limit), object, value_at(object->value, path),
        "has %zu bytes of %s, %s the limit of %zu", size, noun, relation(size, limit), limit);
    finding_set_fix(finding, "split the content over several objects, compress it, or put it in an image");
    return true;
}

static bool check_server_limits(Arena *scratch, const Object *object, Findings *findings) {
    size_t annotations = entries_size(value_at(object->value, "metadata.annotations"), true);
    size_t data =
        object_is(object, "ConfigMap Secret") ? entries_size(config_data(scratch, object->value), false) : 0;
    if (check_part(object, "metadata.annotations", "annotations", annotations, ANNOTATION_BYTES, findings) ||
        check_part(object, "data", "data", data, DATA_BYTES, findings)) {
        return true;
    }
    // Built-in kinds are stored as protocol buffers, which are smaller, and etcd's limit can be raised.
    size_t size = data ? 0 : json_text(scratch, object->value).length;
    if (size > ETCD_BYTES) {
        finding_set_fix(findings_add_about(findings, RULE, SEVERITY_WARNING, object, NULL,
                                           "has %zu bytes, over etcd's default limit of %d", size,
                                           ETCD_BYTES),
                        "split it, or strip the descriptions from a CRD");
    }
    return size > ETCD_BYTES;
}

// Client-side apply keeps a copy of the whole object in an annotation.
static size_t applied_size(Arena *scratch, const Object *object) {
    return go_json(scratch, object->value).length + strlen(LAST_APPLIED) +
           entries_size(value_at(object->value, "metadata.annotations"), true);
}

static void check_client_side(Arena *scratch, const Change *change, Finding **first, Findings *findings) {
    size_t size = applied_size(scratch, change->wanted);
    Text options = object_annotation(change->wanted->value, "argocd.argoproj.io/sync-options");
    if (!is_near(size, ANNOTATION_BYTES) || text_contains(options, TEXT("ServerSideApply=true")) ||
        text_contains(options, TEXT("Replace=true"))) {
        return;
    }
    if (*first) {
        finding_add_also(*first, change->id);
        return;
    }
    *first = findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted, NULL,
                                "has %zu bytes, %s the %d that client-side kubectl apply can write", size,
                                relation(size, ANNOTATION_BYTES), ANNOTATION_BYTES);
    finding_set_fix(*first, "deploy with kubectl apply --server-side or refit apply, and tell your users so");
}

// Whoever installed an object that was too large already does not use client-side apply.
static bool may_apply_client_side(const Facts *facts) {
    if (facts->deployer != DEPLOYER_ANY || facts->new_release->format == RELEASE_CHART) {
        return false;
    }
    for (size_t index = 0; facts->old_release && index < facts->old_release->objects.count; index++) {
        const Object *object = facts->old_release->objects.items[index];
        SCRATCH(scratch);
        if (rough_size(object->value) * MOST_GROWTH > ANNOTATION_BYTES &&
            applied_size(scratch, object) > ANNOTATION_BYTES) {
            return false;
        }
    }
    return true;
}

// The parts of Helm's record that have any size.
static Value *helm_record(Arena *arena, const Release *release) {
    Value *record = value_new_list(arena);
    value_push(arena, record, value_new_string(arena, release->notes));
    value_push(arena, record, release->chart ? release->chart : value_new_null(arena));
    value_push(arena, record, release->config ? release->config : value_new_null(arena));
    value_push(arena, record, value_new_string(arena, release->manifest));
    for (size_t index = 0; index < release->objects.count; index++) {
        const Hook *hook = release->objects.items[index]->hook;
        if (hook) {
            value_push(arena, record, value_new_string(arena, hook->manifest));
        }
    }
    return record;
}

static void check_helm_record(const Release *release, Findings *findings) {
    SCRATCH(scratch);
    Text json = go_json(scratch, helm_record(scratch, release));
    // In base64.
    size_t size =
        (is_near(json.length / 3 * 4, DATA_BYTES) ? gzip_compress(scratch, json) : json).length / 3 * 4;
    if (!is_near(size, DATA_BYTES)) {
        return;
    }
    // Helm's compressor differs from ours by a few in a hundred.
    Finding *finding =
        findings_add(findings, RULE, severity_of(size, DATA_BYTES + DATA_BYTES / 50),
                     "Helm's record of the release would have about %zu bytes, %s the limit of %d", size,
                     relation(size, DATA_BYTES), DATA_BYTES);
    finding_set_fix(finding, "list stray files in .helmignore, or ship large CRDs in a chart of their own");
}

static void check(const Facts *facts, Findings *findings) {
    bool client_side = may_apply_client_side(facts);
    Finding *first = NULL;
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (!facts_send(facts, change) ||
            !is_near(rough_size(change->wanted->value) * MOST_GROWTH, ANNOTATION_BYTES)) {
            continue;
        }
        SCRATCH(scratch);
        if (!check_server_limits(scratch, change->wanted, findings) && client_side) {
            check_client_side(scratch, change, &first, findings);
        }
    }
    if (facts->deployer == DEPLOYER_ANY && facts->new_release->format == RELEASE_CHART) {
        check_helm_record(facts->new_release, findings);
    }
}

const Rule size_limit_rule = {
    .id = RULE,
    .summary = "an object or Helm's record is too large to store",
    .explanation =
        "A ConfigMap or Secret holds at most 1 MiB of data, and any object 256 KiB of annotations. Client-side "
        "`kubectl apply` copies the whole object into an annotation, so it fails on large CRDs; `check` warns of "
        "that unless the old release was too large already. Helm stores the chart, its files and the manifest "
        "compressed in one Secret of 1 MiB. Each limit gives a warning from 90 percent. `refit apply` is bound "
        "by neither of the last two.",
    .example = "A CRD grows to 300 KB, and `kubectl apply` fails with \"metadata.annotations: Too long\".",
    .remedy =
        "Split the data. Use server-side apply for large objects. Keep stray files out of a chart with "
        "`.helmignore`; before moving CRDs to another chart, mark them `helm.sh/resource-policy: keep`.",
    .check = check,
};
