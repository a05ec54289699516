#include "check/rule.h"

#include "kube/hook.h"
#include "kube/image.h"
#include "kube/platform.h"
#include "kube/pod.h"
#include "kube/reference.h"

#define RULE "new-component"

static Texts images_of(Arena *arena, const Object *workload) {
    Values containers = pod_containers(arena, pod_spec(workload));
    Table seen = {.arena = arena};
    Texts images = {0};
    for (size_t index = 0; index < containers.count; index++) {
        if (table_add(&seen, value_text_at(containers.items[index], "image"))) {
            VECTOR_PUSH(arena, &images, value_text_at(containers.items[index], "image"));
        }
    }
    return images;
}

// The same for a workload and its successor under another name.
static Text likeness(Arena *arena, const Object *workload) {
    Texts names = images_of(arena, workload);
    for (size_t index = 0; index < names.count; index++) {
        names.items[index] = image_written_name(names.items[index]);
    }
    texts_sort(&names);
    return text_join(arena, &names, TEXT(" "));
}

static Table departed_workloads(Arena *arena, const Facts *facts) {
    Table departed = {.arena = arena};
    for (size_t index = 0; index < facts->old_release->objects.count; index++) {
        const Object *object = facts->old_release->objects.items[index];
        if (pod_spec(object) && !release_find(facts->new_release, object->id)) {
            table_add(&departed, likeness(arena, object));
        }
    }
    return departed;
}

// The bindings of each account, as Objects.
static Table bindings_by_account(Arena *arena, const Release *release) {
    Table accounts = {.arena = arena};
    for (size_t index = 0; index < release->objects.count; index++) {
        Object *binding = release->objects.items[index];
        References subjects =
            value_at(binding->value, "roleRef") ? references_of(arena, binding) : (References){0};
        for (size_t subject = 0; subject < subjects.count; subject++) {
            Objects *bindings = object_table_get(&accounts, subjects.items[subject].target);
            bindings = bindings ? bindings : ARENA_NEW(arena, Objects);
            VECTOR_PUSH(arena, bindings, binding);
            object_table_put(&accounts, subjects.items[subject].target, bindings);
        }
    }
    return accounts;
}

static Text joined(Arena *arena, const Value *list) {
    Texts words = value_texts(arena, list);
    return text_join(arena, &words, TEXT(", "));
}

static void list_permissions(Arena *arena, const Release *release, const Object *binding, Finding *finding) {
    ObjectId id = {binding->id.group, value_text_at(binding->value, "roleRef.kind"),
                   .name = value_text_at(binding->value, "roleRef.name")};
    id.namespace = text_is(id.kind, "Role") ? binding->id.namespace : TEXT("");
    Text scope = text_or(binding->id.namespace, TEXT("the whole cluster"));
    const Object *role = release_find(release, id);
    const Value *rules = role ? value_at(role->value, "rules") : NULL;
    if (!value_length(rules)) {
        finding_add_case(finding, text_format(arena, "has the %.*s %.*s in %.*s", TEXT_ARG(id.kind),
                                              TEXT_ARG(id.name), TEXT_ARG(scope)));
    }
    for (size_t index = 0; index < value_length(rules); index++) {
        const Value *rule = rules->items[index];
        Text targets = text_or(joined(arena, value_at(rule, "resources")),
                               joined(arena, value_at(rule, "nonResourceURLs")));
        finding_add_case(finding,
                         text_format(arena, "may %s: %s in %.*s", joined(arena, value_at(rule, "verbs")).data,
                                     targets.data, TEXT_ARG(scope)));
    }
}

static void report(const Facts *facts, const Object *workload, const Table *accounts, Findings *findings) {
    SCRATCH(scratch);
    Texts images = images_of(scratch, workload);
    Finding *finding =
        findings_add_about(findings, RULE, SEVERITY_NOTE, workload, NULL, "is new, and runs %s",
                           text_join(scratch, &images, TEXT(", ")).data);
    const Objects *bindings = object_table_get(accounts, pod_account(workload));
    for (size_t index = 0; bindings && index < bindings->count; index++) {
        list_permissions(scratch, facts->new_release, bindings->items[index], finding);
    }
    finding_set_fix(finding, "see that the cluster can pull %s, or turn the component off",
                    images.count == 1 ? "the image" : "the images");
}

// A component that is a KOTS release also has the charts that it leads.
static Texts images_of_member(Arena *arena, const Facts *facts, const Release *member) {
    Releases releases = {0};
    for (size_t index = 0; index < facts->graph->count; index++) {
        Release *release = facts->graph->items[index];
        if (release == member || value_has_text(release_wish(member, "followers"),
                                                release_key(arena, release->namespace, release->name))) {
            VECTOR_PUSH(arena, &releases, release);
        }
    }
    Images images = images_of_releases(arena, &releases);
    Texts names = {0};
    for (size_t index = 0; index < images.count; index++) {
        VECTOR_PUSH(arena, &names, images.items[index]->name);
    }
    return names;
}

static void report_member(const Facts *facts, Text name, const Release *member, Findings *findings) {
    SCRATCH(scratch);
    Texts images = images_of_member(scratch, facts, member);
    Finding *finding =
        findings_add(findings, RULE, SEVERITY_NOTE, "the component %.*s is new, and runs %s", TEXT_ARG(name),
                     images.count ? text_join(scratch, &images, TEXT(", ")).data : "no image");
    for (size_t index = 0; index < member->objects.count; index++) {
        if (value_at(member->objects.items[index]->value, "roleRef")) {
            list_permissions(scratch, member, member->objects.items[index], finding);
        }
    }
    finding_set_fix(
        finding,
        "see that the cluster can pull its images, or if it is optional, leave it out with --without %.*s",
        TEXT_ARG(name));
}

static void check_platform(const Facts *facts, Findings *findings) {
    const Value *components =
        platform_components(facts->old_release) ? platform_components(facts->new_release) : NULL;
    for (size_t index = 0; index < value_member_count(components); index++) {
        Member component = components->members[index];
        const Release *member = platform_release(facts->graph, component.value);
        const Release *running = platform_release(facts->old_graph, component.value);
        if (member && value_true_at(component.value, "enabled") && (!running || running->incomplete) &&
            !value_true_at(platform_component(facts->old_release, component.key), "enabled")) {
            report_member(facts, component.key, member, findings);
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    if (facts->operation != OPERATION_UPGRADE || !facts->old_release) {
        return;
    }
    check_platform(facts, findings);
    SCRATCH(scratch);
    Table departed = departed_workloads(scratch, facts);
    Table accounts = {0};
    for (size_t index = 0; index < facts->new_release->objects.count; index++) {
        const Object *object = facts->new_release->objects.items[index];
        if (!pod_spec(object) || release_find(facts->old_release, object->id) ||
            hook_is_only_test(object->hook) || table_get(&departed, likeness(scratch, object))) {
            continue;
        }
        accounts = accounts.arena ? accounts : bindings_by_account(scratch, facts->new_release);
        report(facts, object, &accounts, findings);
    }
}

const Rule new_component_rule = {
    .id = RULE,
    .summary = "the new release runs something that the old one did not",
    .explanation =
        "A note for each new workload or hook, with its images and the permissions that the release "
        "gives it. A component that is turned on by default needs images that an air-gapped site "
        "may not have, and rights that no one has reviewed. A workload that only changes its name "
        "is not new. In a platform there is one note for each component that was off or not there.",
    .example = "Version 1.5 of a chart sets `autoProvisioning.enabled: true`, which adds a pre-upgrade Job.",
    .remedy = "Mirror the images and review the permissions, or turn the component off in the values.",
    .check = check,
};
