#include "check/rule.h"
#include "kube/config_data.h"
#include "kube/hook.h"
#include "kube/pod.h"
#include "kube/probes.h"
#include "kube/reference.h"
#include "value/path.h"

static bool is_written_on_upgrade(const Object *secret) {
    return !secret->hook || texts_contain(&secret->hook->events, TEXT("pre-upgrade")) ||
           texts_contain(&secret->hook->events, TEXT("post-upgrade"));
}

static bool has_storage(Arena *arena, const Object *workload) {
    return value_length(value_at(workload->value, "spec.volumeClaimTemplates")) ||
           value_select(arena, pod_spec(workload), "volumes[*].persistentVolumeClaim").count;
}

// A workload that reads one of the keys, and has a volume on which the old value may be stored.
static const Object *stateful_consumer(Arena *arena, const Release *release, ObjectId secret,
                                       const Texts *keys) {
    for (size_t index = 0; index < release->objects.count; index++) {
        const Object *object = release->objects.items[index];
        References references = has_storage(arena, object) ? references_of(arena, object) : (References){0};
        for (size_t position = 0; position < references.count; position++) {
            const Reference *reference = &references.items[position];
            if (object_id_equal(reference->target, secret) &&
                (!reference->key.length || texts_contain(keys, reference->key))) {
                return object;
            }
        }
    }
    return NULL;
}

static bool encrypts(Arena *arena, Text keys) {
    Text names = text_lower(arena, keys);
    return text_contains(names, TEXT("encrypt")) || text_contains(names, TEXT("fernet"));
}

static void report(const Facts *facts, const Object *secret, const Texts *keys, bool certificates,
                   Findings *findings) {
    SCRATCH(scratch);
    Text names = text_join(scratch, keys, TEXT(", "));
    const Object *consumer =
        certificates ? NULL : stateful_consumer(scratch, facts->new_release, secret->id, keys);
    Severity severity = consumer || encrypts(scratch, names) ? SEVERITY_ERROR : SEVERITY_WARNING;
    const Value *node = value_get(value_at(secret->value, "data"), keys->items[0]);
    node = node ? node : value_get(value_at(secret->value, "stringData"), keys->items[0]);
    Finding *finding =
        findings_add_about(findings, "secret-regenerated", certificates ? SEVERITY_NOTE : severity, secret,
                           node, "gets a new random %s for %.*s at every upgrade",
                           certificates ? "certificate" : "value", TEXT_ARG(names));
    if (consumer) {
        finding_add_evidence(finding, "%.*s reads it, and its volume may still hold the old value",
                             TEXT_ARG(object_id_describe(scratch, consumer->id)));
    }
    finding_set_fix(finding,
                    "give the chart the present value, or a Secret that it does not manage;\n"
                    "read it with: kubectl get secret %s -n %s -o yaml",
                    text_shell_word(scratch, secret->id.name).data,
                    text_shell_word(scratch, secret->id.namespace).data);
}

static void check_secret(const Facts *facts, const Change *change, const GeneratedKeys *generated,
                         Findings *findings) {
    SCRATCH(scratch);
    const Value *before = config_data(scratch, change_before(change)->value);
    const Value *after = config_data(scratch, change->wanted->value);
    Texts keys[2] = {0}; // by whether they are certificates
    for (size_t index = 0; index < generated->count; index++) {
        GeneratedKey key = generated->items[index];
        const Value *old = value_get(before, key.key);
        if (old && !value_equal(old, value_get(after, key.key))) {
            VECTOR_PUSH(scratch, &keys[key.certificate], key.key);
        }
    }
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        if (keys[index].count) {
            report(facts, change->wanted, &keys[index], index, findings);
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    const ReleaseProbes *probes = facts->new_release->probes;
    for (size_t index = 0; probes && probes->generated.count && index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        const GeneratedKeys *generated = object_table_get(&probes->generated, change->id);
        if (generated && change->wanted && change_before(change) && is_written_on_upgrade(change->wanted)) {
            check_secret(facts, change, generated, findings);
        }
    }
}

const Rule secret_regenerated_rule = {
    .id = "secret-regenerated",
    .summary = "the upgrade replaces a generated password or key",
    .explanation =
        "The chart makes a Secret's value at random and does not `lookup` the one that is there, so each upgrade "
        "replaces it. It is an error where a workload with a persistent volume reads the key, or the key "
        "encrypts data: a database keeps the password that it was started with. Generated certificates are a "
        "note. Salted hashes of a fixed password, and hooks that run only on install, are no fault.",
    .example = "# templates/secret.yaml\n"
               "data:\n"
               "  password: {{ randAlphaNum 24 | b64enc }}\n",
    .remedy =
        "Give the chart the present value, or point it at a Secret that it does not manage. If the value "
        "is already lost, `helm get manifest --revision` still has it. As a chart's author, keep it with `lookup`.",
    .check = check,
};
