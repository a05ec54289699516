#include "check/account_rights.h"

#include "check/grants.h"
#include "kube/api_versions.h"
#include "kube/pod.h"

#define RULE "rbac-gap"

// One ServiceAccount that a workload of the new release runs as.
typedef struct Subject {
    Future *future;
    const Object *workload;
    const Grants *before;
    const Grants *after;
} Subject;

// Each combination of a rule's groups, resources and verbs, by number. False past the last.
static bool rule_entry(const Value *rule, size_t number, Text *verb, Text *group, Text *resource) {
    const Value *verbs = value_at(rule, "verbs");
    const Value *resources = value_at(rule, "resources");
    const Value *groups = value_at(rule, "apiGroups");
    size_t per_group = value_length(verbs) * value_length(resources);
    if (!per_group || number / per_group >= value_length(groups)) {
        return false;
    }
    *verb = value_text(verbs->items[number % verbs->count]);
    *resource = value_text(resources->items[number % per_group / verbs->count]);
    *group = value_text(groups->items[number / per_group]);
    return true;
}

static bool gains_unknown_role(const Subject *subject) {
    for (size_t index = 0; subject->after && index < subject->after->unknown_roles.count; index++) {
        if (!subject->before ||
            !texts_contain(&subject->before->unknown_roles, subject->after->unknown_roles.items[index])) {
            return true;
        }
    }
    return false;
}

// To spell out a wildcard, or to narrow a right to one namespace, is tightening by design; a right to what no
// longer exists is no loss.
static bool is_lost(const Subject *subject, const Grant *grant, Text verb, Text group, Text resource) {
    Text namespace = text_or(grant->namespace, subject->workload->id.namespace);
    if (text_is(verb, "*") || text_is(group, "*") || text_is(resource, "*") || text_is(group, "extensions") ||
        text_is(resource, "podsecuritypolicies") ||
        grants_allow(subject->after, verb, group, resource, namespace)) {
        return false;
    }
    Text plural;
    Text subresource;
    text_cut(resource, TEXT("/"), &plural, &subresource);
    Text definition = qualified_resource(subject->future->arena, group, plural);
    return !future_removes(
        subject->future, OBJECT_ID("apiextensions.k8s.io", "CustomResourceDefinition", TEXT(""), definition));
}

static bool check_losses(const Subject *subject, Findings *findings) {
    Arena *arena = subject->future->arena;
    Texts lost = {0};
    Table seen = {.arena = arena};
    const Object *role = NULL;
    for (size_t index = 0; subject->before && index < subject->before->known.count; index++) {
        const Grant *grant = &subject->before->known.items[index];
        Text verb;
        Text group;
        Text resource;
        for (size_t number = 0; rule_entry(grant->rule, number, &verb, &group, &resource); number++) {
            Text right = is_lost(subject, grant, verb, group, resource)
                             ? text_format(arena, "%.*s %s", TEXT_ARG(verb),
                                           qualified_resource(arena, group, resource).data)
                             : TEXT("");
            if (right.length && table_add(&seen, right)) {
                VECTOR_PUSH(arena, &lost, right);
                role = role ? role : future_planned(subject->future, grant->role->id);
            }
        }
    }
    if (!lost.count) {
        return false;
    }
    Text account = object_id_describe(arena, pod_account(subject->workload));
    Finding *finding =
        role ? findings_add_about(findings, RULE, SEVERITY_WARNING, role, value_at(role->value, "rules"),
                                  "no longer lets %s %s", account.data, texts_abridge(arena, &lost).data)
             : findings_add_about(findings, RULE, SEVERITY_WARNING, subject->workload, NULL,
                                  "runs as %s, which may no longer %s", account.data,
                                  texts_abridge(arena, &lost).data);
    finding_set_fix(finding, "keep these rights, unless %s no longer uses them",
                    object_id_describe(arena, subject->workload->id).data);
    return true;
}

static bool is_cluster_wide(Text group, Text resource) {
    static const char *const resources[][2] = {
        {"", "nodes namespaces persistentvolumes"},
        {"storage.k8s.io", "storageclasses csinodes csidrivers volumeattachments"},
        {"networking.k8s.io", "ingressclasses"},
        {"apiextensions.k8s.io", "customresourcedefinitions"},
        {"admissionregistration.k8s.io", "validatingwebhookconfigurations mutatingwebhookconfigurations"},
        {"rbac.authorization.k8s.io", "clusterroles clusterrolebindings"},
    };
    for (size_t index = 0; index < COUNT_OF(resources); index++) {
        if (text_is(group, resources[index][0]) && text_among(resource, resources[index][1])) {
            return true;
        }
    }
    return false;
}

static bool defines_cluster_wide(const Subject *subject, Text group, Text resource) {
    Text name =
        api_group_is_built_in(group) ? TEXT("") : qualified_resource(subject->future->arena, group, resource);
    const Object *definition = future_planned(
        subject->future, OBJECT_ID("apiextensions.k8s.io", "CustomResourceDefinition", TEXT(""), name));
    return definition && text_is(value_text_at(definition->value, "spec.scope"), "Cluster");
}

static void check_scope(const Subject *subject, Findings *findings) {
    for (size_t index = 0; !subject->after->unknown_roles.count && index < subject->after->known.count;
         index++) {
        const Grant *grant = &subject->after->known.items[index];
        Text verb;
        Text group;
        Text resource;
        for (size_t number = 0;
             grant->namespace.length && rule_entry(grant->rule, number, &verb, &group, &resource); number++) {
            const Grant *old = text_among(verb, "list watch")
                                   ? grants_allow(subject->before, verb, group, resource, grant->namespace)
                                   : grant;
            if ((old && old->namespace.length) ||
                !(is_cluster_wide(group, resource) || defines_cluster_wide(subject, group, resource)) ||
                grants_allow(subject->after, verb, group, resource, TEXT(""))) {
                continue;
            }
            Finding *finding = findings_add_about(
                findings, RULE, SEVERITY_WARNING, grant->role, grant->rule,
                "cannot let %s %.*s %.*s: they are in no namespace, and it is bound only in %.*s",
                object_id_describe(findings->arena, pod_account(subject->workload)).data, TEXT_ARG(verb),
                TEXT_ARG(resource), TEXT_ARG(grant->namespace));
            finding_set_fix(
                finding,
                "move the rule to a ClusterRole with a ClusterRoleBinding, or drop it if it is not used");
            return;
        }
    }
}

static bool may_watch(const Subject *subject, const Grants *grants, const Object *definition) {
    Text group = value_text_at(definition->value, "spec.group");
    Text plural = value_text_at(definition->value, "spec.names.plural");
    return grants_allow(grants, TEXT("list"), group, plural, subject->workload->id.namespace) &&
           grants_allow(grants, TEXT("watch"), group, plural, subject->workload->id.namespace);
}

// Whether it watched every kind that the old release defined in the group, as their controller does.
static bool owns_group(const Subject *subject, const Objects *definitions, Text group) {
    size_t watched = 0;
    for (size_t index = 0; index < definitions->count; index++) {
        const Object *old = release_find(subject->future->facts->old_release, definitions->items[index]->id);
        if (old && text_equal(value_text_at(old->value, "spec.group"), group)) {
            if (!may_watch(subject, subject->before, old)) {
                return false;
            }
            watched++;
        }
    }
    return watched > 0;
}

static void check_definition(const Subject *subjects, size_t count, const Objects *definitions,
                             const Object *definition, Findings *findings) {
    const Subject *owner = NULL;
    for (size_t index = 0; index < count; index++) {
        if (may_watch(&subjects[index], subjects[index].after, definition) ||
            gains_unknown_role(&subjects[index])) {
            return;
        }
        if (!owner &&
            owns_group(&subjects[index], definitions, value_text_at(definition->value, "spec.group"))) {
            owner = &subjects[index];
        }
    }
    if (owner) {
        Finding *finding = findings_add_about(
            findings, RULE, SEVERITY_WARNING, definition, NULL,
            "is new, but %s, which watches the rest of its group, may not list and watch it",
            object_id_describe(findings->arena, pod_account(owner->workload)).data);
        finding_set_fix(finding, "add %.*s to the controller's role",
                        TEXT_ARG(value_text_at(definition->value, "spec.names.plural")));
    }
}

void account_rights_check(Future *future, Findings *findings) {
    const Facts *facts = future->facts;
    Table before = grants_of(future->arena, facts->old_release);
    Table after = grants_of(future->arena, facts->new_release);
    Table seen = {.arena = future->arena};
    VECTOR(Subject) subjects = {0};
    for (size_t index = 0; (before.count || after.count) && index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (!change->wanted || change->wanted->hook || !pod_template(change->wanted) ||
            !table_add(&seen, object_id_key(future->arena, pod_account(change->wanted)))) {
            continue;
        }
        Subject subject = {future, change->wanted,
                           change->previous ? object_table_get(&before, pod_account(change->previous)) : NULL,
                           object_table_get(&after, pod_account(change->wanted))};
        // An account from outside the release has its bindings outside too.
        bool is_foreign = !subject.after && !future_planned(future, pod_account(change->wanted)) &&
                          !text_is(pod_account(change->wanted).name, "default");
        if ((is_foreign || gains_unknown_role(&subject) || !check_losses(&subject, findings)) &&
            subject.after) {
            check_scope(&subject, findings);
        }
        VECTOR_PUSH(future->arena, &subjects, subject);
    }
    Objects definitions = before.count ? future_planned_list(future, KIND_DEFINITION) : (Objects){0};
    for (size_t index = 0; index < definitions.count; index++) {
        ObjectId id = definitions.items[index]->id;
        if (release_find(facts->new_release, id) && !release_find(facts->old_release, id)) {
            check_definition(subjects.items, subjects.count, &definitions, definitions.items[index],
                             findings);
        }
    }
}
