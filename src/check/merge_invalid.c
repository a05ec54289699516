#include "check/violation.h"

#include "kube/meaning.h"
#include "kube/pod.h"
#include "value/path.h"

#define RULE "merge-invalid"

Finding *merge_invalid_report(const Object *object, const Violation *violation, Findings *findings) {
    if (violation->kind != VIOLATION_REPEATED_KEY) {
        return NULL;
    }
    Text path = violation_path(findings->arena, object->value, violation);
    Finding *finding = findings_add_about(findings, RULE, SEVERITY_ERROR, object, violation->node,
                                          "lists %.*s twice in %.*s, which server-side apply refuses",
                                          TEXT_ARG(violation->key),
                                          TEXT_ARG(text_slice(path, 0, text_find_last(path, TEXT("[")))));
    finding_set_label(finding, "listed again here");
    finding->related = value_location(violation->other);
    finding->related_label = TEXT("first listed here");
    finding_set_fix(finding, "remove one of the two entries");
    return finding;
}

// A field that another manager set stays through an apply, and may rule out one that the release now sets.
static void check_leftovers(Arena *scratch, Validator *validator, const Facts *facts, const Change *change,
                            Findings *findings) {
    Schema schema = schemas_find(facts->schemas, change->wanted);
    const Value *merged = meaning_merge(scratch, schema, change->live->value, change->wanted->value,
                                        change->previous ? change->previous->value : NULL);
    Violations violations = validate(validator, schema, merged);
    for (size_t index = 0; index < violations.count; index++) {
        const Violation *violation = &violations.items[index];
        if (violation->kind != VIOLATION_EXCLUSIVE) {
            continue;
        }
        Text paths[] = {value_path_to(scratch, merged, violation->node),
                        value_path_to(scratch, merged, violation->other)};
        // `apply` clears a defaulted rollingUpdate by itself.
        if (text_ends_with(paths[0], TEXT(".rollingUpdate"))) {
            continue;
        }
        bool first_stays = value_nearest(change->live->value, paths[0]) == violation->node;
        Text leftover = paths[first_stays ? 0 : 1];
        Finding *finding = findings_add_about(
            findings, RULE, SEVERITY_ERROR, change->wanted, NULL,
            "cannot be updated: %.*s was set outside the release, and would stay beside %.*s",
            TEXT_ARG(leftover), TEXT_ARG(path_last_key(paths[first_stays ? 1 : 0])));
        finding_place_path(finding, change->wanted, paths[first_stays ? 1 : 0]);
        finding_set_fix(finding, "remove %.*s once, then apply again: kubectl edit %s -n %s",
                        TEXT_ARG(path_last_key(leftover)), object_id_argument(scratch, change->id).data,
                        text_shell_word(scratch, text_or(change->id.namespace, TEXT("default"))).data);
    }
}

// The server filled rollingUpdate in, so it belongs to no one and no apply removes it.
static void check_strategy(const Change *change, Findings *findings) {
    bool is_deployment = object_is(change->wanted, "Deployment.apps");
    const char *path = is_deployment ? "spec.strategy" : "spec.updateStrategy";
    const Value *before = value_at(change->previous->value, path);
    const Value *type = value_at(value_at(change->wanted->value, path), "type");
    Text old_type = value_text_at(before, "type");
    bool defaulted = value_is(value_at(before, "rollingUpdate"), VALUE_NULL) &&
                     (!old_type.length || (is_deployment && text_is(old_type, "RollingUpdate")));
    if (!defaulted || !text_among(value_text(type), "Recreate OnDelete") ||
        !object_is(change->wanted, "Deployment.apps StatefulSet.apps")) {
        return;
    }
    Finding *finding = findings_add_about(
        findings, RULE, SEVERITY_WARNING, change->wanted, type,
        "changes to %.*s, which server-side apply refuses: the defaulted rollingUpdate stays",
        TEXT_ARG(type->text));
    finding_set_fix(finding,
                    "deploy with refit apply, which clears it, or first run:\n"
                    "kubectl patch %s -p '{\"spec\":{\"%s\":{\"type\":\"%.*s\",\"rollingUpdate\":null}}}'",
                    object_id_argument(findings->arena, change->id).data, path + strlen("spec."),
                    TEXT_ARG(type->text));
}

// The items of a list under each value of `key`, as a client-side merge sees them.
static Table group_items(Arena *arena, const Value *list, const char *key) {
    Table groups = {.arena = arena};
    for (size_t index = 0; index < value_length(list); index++) {
        const Value *part = value_at(list->items[index], key);
        Text name = value_is(part, VALUE_STRING) || !part ? value_text(part) : json_text(arena, part);
        Value *group = table_get(&groups, name);
        group = group ? group : value_new_list(arena);
        value_push(arena, group, list->items[index]);
        table_put(&groups, name, group);
    }
    return groups;
}

// A client-side merge knows an item by one field, so it patches or deletes the wrong one of two that share
// it.
static void check_shared_keys(const Change *change, const Value *before, const Value *after, const char *key,
                              Findings *findings) {
    if (value_length(before) + value_length(after) < 3 || value_equal(before, after)) {
        return;
    }
    SCRATCH(scratch);
    Table old_groups = group_items(scratch, before, key);
    Table new_groups = group_items(scratch, after, key);
    for (size_t index = 0; index < new_groups.count; index++) {
        const Value *now = new_groups.entries[index].value;
        const Value *earlier = table_get(&old_groups, new_groups.entries[index].key);
        if (!earlier || (earlier->count == 1 && now->count == 1) || value_equal(earlier, now)) {
            continue;
        }
        Finding *finding = findings_add_about(
            findings, RULE, SEVERITY_WARNING, change->wanted, now->items[now->count - 1],
            "changes entries that share the %s %.*s; Helm 3 and client-side kubectl merge them wrongly", key,
            TEXT_ARG(new_groups.entries[index].key));
        finding_set_fix(finding,
                        "deploy with server-side apply, or check afterwards that the entry is there");
    }
}

static void check_client_side(const Change *change, Findings *findings) {
    if (object_is(change->wanted, "Service")) {
        check_shared_keys(change, value_at(change->previous->value, "spec.ports"),
                          value_at(change->wanted->value, "spec.ports"), "port", findings);
        return;
    }
    SCRATCH(scratch);
    Values containers = pod_containers(scratch, pod_spec(change->wanted));
    Table earlier = pod_containers_by_name(scratch, pod_spec(change->previous));
    for (size_t index = 0; index < containers.count; index++) {
        const Value *after = containers.items[index];
        const Value *before = table_get(&earlier, value_text_at(after, "name"));
        check_shared_keys(change, value_at(before, "env"), value_at(after, "env"), "name", findings);
        check_shared_keys(change, value_at(before, "ports"), value_at(after, "ports"), "containerPort",
                          findings);
    }
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Validator *validator = validator_new(scratch);
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (change->action != ACTION_UPDATE || change->accepted || findings_fault(findings, change->id)) {
            continue;
        }
        if (change->live) {
            check_leftovers(scratch, validator, facts, change, findings);
        } else if (facts->deployer == DEPLOYER_ANY && change->previous) {
            check_strategy(change, findings);
            check_client_side(change, findings);
        }
    }
}

const Rule merge_invalid_rule = {
    .id = RULE,
    .summary = "merging the new object into the old one gives an invalid or wrong object",
    .explanation =
        "Lists such as `env`, `ports` and `volumeMounts` are merged by key, and server-side apply refuses a key "
        "that stands twice. A field that someone else set stays through an apply, so a `value` from `kubectl "
        "set env` clashes with a new `valueFrom`, and likewise for probe handlers and volume sources. `check` "
        "also warns of what only some deployers get wrong: a switch to `Recreate` that leaves the defaulted "
        "`rollingUpdate` behind, and changes to entries that share a name or a port number.",
    .example = "env:\n"
               "  - {name: MODE, value: fast}\n"
               "  - {name: MODE, value: safe}\n",
    .remedy = "Remove the repeated entry, and check that the other is still in the live object. Remove a "
              "leftover field from the live object once.",
    .check = check,
};
