#include "check/operator_owner.h"

#include "kube/operator.h"

#define RULE "ownership-conflict"

static const Object *find_manager(Arena *arena, const Facts *facts) {
    const ObjectId scopes[] = {OLM_ID("Subscription", TEXT(""), TEXT("")),
                               OBJECT_ID("olm.operatorframework.io", "ClusterExtension", TEXT(""), TEXT(""))};
    for (size_t which = 0; facts->new_release->bundle && which < COUNT_OF(scopes); which++) {
        Objects managers = snapshot_list(arena, facts->cluster, scopes[which]);
        for (size_t index = 0; index < managers.count; index++) {
            const Value *spec = value_at(managers.items[index]->value, "spec");
            Text package =
                text_or(value_text_at(spec, "name"), value_text_at(spec, "source.catalog.packageName"));
            if (text_equal(package, facts->new_release->bundle->package)) {
                return managers.items[index];
            }
        }
    }
    return NULL;
}

static void report_manager(Arena *arena, const Facts *facts, const Object *manager, Findings *findings) {
    Finding *finding = findings_add_about(findings, RULE, SEVERITY_ERROR, facts->new_release->bundle->csv,
                                          NULL, "is an operator that OLM manages here, through %s",
                                          object_id_describe(arena, manager->id).data);
    if (object_is(manager, KIND_SUBSCRIPTION)) {
        finding_set_fix(finding, "upgrade it through OLM: refit operator upgrade %s -n %s --channel NAME",
                        text_shell_word(arena, manager->id.name).data,
                        text_shell_word(arena, manager->id.namespace).data);
    } else {
        finding_set_fix(finding, "upgrade it through OLM, by changing the ClusterExtension");
    }
}

bool operator_owner_check(const Facts *facts, Findings *findings) {
    SCRATCH(scratch);
    const Object *manager = find_manager(scratch, facts);
    if (manager) {
        report_manager(scratch, facts, manager, findings);
        return true;
    }
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        const Value *live = change->live && change_writes(change) ? change->live->value : NULL;
        Text owner = text_or(object_label(live, "olm.owner"),
                             object_label(live, "olm.operatorframework.io/owner-name"));
        if (owner.length) {
            Finding *finding = findings_add_about(findings, RULE, SEVERITY_ERROR, change->wanted, NULL,
                                                  "is managed by OLM for %.*s, and OLM would undo the change",
                                                  TEXT_ARG(owner));
            finding_set_fix(finding,
                            "upgrade it through OLM, or remove it from OLM first; its CRDs can stay");
            return true;
        }
    }
    return false;
}
