#include "check/access.h"
#include "check/account_rights.h"
#include "check/admission.h"

#define RULE "rbac-gap"

static bool is_same_place(const Permission *left, const Permission *right) {
    return text_equal(left->resource, right->resource) && text_equal(left->id.group, right->id.group) &&
           text_equal(left->id.namespace, right->id.namespace);
}

static void report_denied(const AccessFacts *access, const Permission *denied, Findings *findings) {
    Arena *arena = findings->arena;
    Texts verbs = {0};
    for (size_t index = 0; index < access->denied.count; index++) {
        Text verb = text_of(access->denied.items[index].verb);
        if (is_same_place(&access->denied.items[index], denied) && !texts_contain(&verbs, verb)) {
            VECTOR_PUSH(arena, &verbs, verb);
        }
    }
    Text resource = qualified_resource(arena, denied->id.group, denied->resource);
    Text namespace = denied->id.namespace;
    Text lack = text_format(arena, "you may not %s %s%s%.*s", text_join(arena, &verbs, TEXT(" or ")).data,
                            resource.data, namespace.length ? " in the namespace " : "", TEXT_ARG(namespace));
    Finding *finding = denied->change
                           ? findings_add_about(findings, RULE, SEVERITY_ERROR, change_object(denied->change),
                                                NULL, "cannot be %s: %s",
                                                denied->change->wanted ? "written" : "deleted", lack.data)
                           : findings_add(findings, RULE, SEVERITY_ERROR,
                                          "the release's record cannot be kept: %s", lack.data);
    finding_set_fix(finding,
                    "have this role bound to you: kubectl create %s NAME%s%s --verb=%s --resource=%s",
                    namespace.length ? "role" : "clusterrole", namespace.length ? " -n " : "",
                    namespace.length ? text_shell_word(arena, namespace).data : "",
                    text_join(arena, &verbs, TEXT(",")).data, text_shell_word(arena, resource).data);
}

static void check_user(Future *future, Findings *findings) {
    const Facts *facts = future->facts;
    Table places = {.arena = future->arena};
    for (size_t index = 0; facts->access && index < facts->access->denied.count; index++) {
        const Permission *denied = &facts->access->denied.items[index];
        if (table_add(
                &places,
                object_id_key(future->arena,
                              (ObjectId){denied->id.group, denied->id.kind, denied->id.namespace, {0}}))) {
            report_denied(facts->access, denied, findings);
        }
    }
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (admission_refusal_cause(&change->refusal) == REFUSED_PERMISSION &&
            !object_table_get(&places,
                              (ObjectId){change->id.group, change->id.kind, change->id.namespace, {0}})) {
            Finding *finding = findings_add_about(
                findings, RULE, SEVERITY_ERROR, change_object(change), NULL, "cannot be written: %s",
                text_contains(change->refusal.message, TEXT("attempting to grant"))
                    ? "it grants rights that you do not hold yourself"
                    : "you lack a permission");
            finding_add_evidence(finding, "%.*s", TEXT_ARG(admission_refusal_reason(&change->refusal)));
            finding_set_fix(
                finding, "have exactly these rights granted to you, or have someone who holds them apply it");
        }
    }
    if (facts->access && facts->access->unread.count) {
        findings_add(findings, RULE, SEVERITY_NOTE, "some checks were left out, because you may not read %s",
                     texts_abridge(future->arena, &facts->access->unread).data);
    }
}

static void check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    Future *future = future_new(scratch, facts);
    check_user(future, findings);
    if (facts->operation != OPERATION_STATUS && !facts->new_release->incomplete) {
        account_rights_check(future, findings);
    }
}

const Rule rbac_gap_rule = {
    .id = RULE,
    .summary = "You, or a workload of the release, lack a permission.",
    .explanation =
        "Before the first write, refit asks the API server whether you may make each write and deletion, and keep the "
        "release's record in Secrets; what you may not read is one note. For the accounts that workloads run as, it warns "
        "of rights that the new release takes away, of a new CRD that the group's controller may not watch, and of a "
        "cluster-wide kind that is granted only within a namespace. What a new program needs is in no manifest: that "
        "shows at run time, where refit reads it from the refusal in the log.",
    .example = "A release brings a ClusterRole, and its installer has rights in one namespace only.",
    .remedy = "Grant exactly the missing rule, not cluster-admin.",
    .check = check,
};
