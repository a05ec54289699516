#include "explain/container.h"
#include "explain/kinds.h"
#include "explain/phrases.h"
#include "kube/rbac.h"

// A refusal further from the end of a log is not what ails the container now.
#define RECENT_LINES 50

typedef struct Denial {
    Text user;
    Text verb;
    Text resource;
    Text group;
    Text namespace; // empty at the cluster scope
} Denial;

static bool parse(Arena *arena, Text text, Denial *denial) {
    // Structured logs escape the quotes, some of them twice.
    text = text_replace(arena, text_from(text, text_find(text, TEXT(DENIAL))), TEXT("\\"), TEXT(""));
    *denial = (Denial){
        .user = phrase_between(text, "User \"", "\""),
        .verb = phrase_between(text, "\" cannot ", " "),
        .resource = phrase_between(text, " resource \"", "\""),
        .group = phrase_between(text, "in API group \"", "\""),
        .namespace = phrase_between(text, "in the namespace \"", "\""),
    };
    return denial->user.length && denial->verb.length && denial->resource.length;
}

static Text account_user(Arena *arena, Text namespace, Text name) {
    return text_format(arena, "system:serviceaccount:%.*s:%.*s", TEXT_ARG(namespace), TEXT_ARG(name));
}

// A log may speak of any user, even one of another cluster. Only the pod's own gets a command to grant it.
static bool is_about_itself(Inquiry *inquiry, const Object *object, const Denial *denial) {
    Text account = text_or(value_text_at(object->value, "spec.serviceAccountName"), TEXT("default"));
    return !object_is(object, "Pod") ||
           text_equal(denial->user, account_user(inquiry->arena, object->id.namespace, account));
}

static const char *grant_commands(Inquiry *inquiry, const Denial *denial) {
    Arena *arena = inquiry->arena;
    Text account = text_without_prefix(denial->user, TEXT("system:serviceaccount:"));
    Text resource;
    Text subresource;
    bool is_part = text_cut(denial->resource, TEXT("/"), &resource, &subresource);
    Text target = text_format(arena, "%.*s%s%.*s%s%.*s", TEXT_ARG(resource), denial->group.length ? "." : "",
                              TEXT_ARG(denial->group), is_part ? "/" : "", TEXT_ARG(subresource));
    Text holder = text_from(account, text_find_last(account, TEXT(":")) + 1);
    Text role = text_shell_word(arena, text_format(arena, "%.*s-%.*s-%.*s", TEXT_ARG(holder),
                                                   TEXT_ARG(denial->verb), TEXT_ARG(resource)));
    const char *kind = denial->namespace.length ? "role" : "clusterrole";
    const char *place =
        denial->namespace.length
            ? inquiry_format(inquiry, " -n %s", text_shell_word(arena, denial->namespace).data)
            : "";
    return inquiry_format(inquiry,
                          ", or:\nkubectl create %s %s --verb=%s --resource=%s%s\n"
                          "kubectl create %sbinding %s --%s=%s --%s=%s%s",
                          kind, role.data, text_shell_word(arena, denial->verb).data,
                          text_shell_word(arena, target).data, place, kind, role.data, kind, role.data,
                          account.length < denial->user.length ? "serviceaccount" : "user",
                          text_shell_word(arena, account).data, place);
}

static bool binds(const Object *binding, const Denial *denial) {
    const Value *subjects = value_at(binding->value, "subjects");
    for (size_t index = 0; index < value_length(subjects); index++) {
        SCRATCH(scratch);
        const Value *subject = subjects->items[index];
        Text name = value_text_at(subject, "name");
        Text namespace = text_or(value_text_at(subject, "namespace"), binding->id.namespace);
        Text account = account_user(scratch, namespace, name);
        if (text_equal(text_is(value_text_at(subject, "kind"), "ServiceAccount") ? account : name,
                       denial->user)) {
            return true;
        }
    }
    return false;
}

static bool grants(Inquiry *inquiry, const Object *binding, const Denial *denial) {
    Text kind = value_text_at(binding->value, "roleRef.kind");
    const Object *role = inquiry_get(
        inquiry, (ObjectId){TEXT(RBAC), kind, text_is(kind, "Role") ? binding->id.namespace : TEXT(""),
                            value_text_at(binding->value, "roleRef.name")});
    const Value *rules = value_at(role ? role->value : NULL, "rules");
    for (size_t index = 0; index < value_length(rules); index++) {
        if (!value_at(rules->items[index], "resourceNames") &&
            rbac_rule_allows(rules->items[index], denial->verb, denial->group, denial->resource)) {
            return true;
        }
    }
    return false;
}

// A log keeps a refusal long after the right has been granted.
static bool is_granted(Inquiry *inquiry, const Denial *denial) {
    const ObjectId scopes[] = {SCOPE(RBAC, "ClusterRoleBinding", TEXT("")),
                               SCOPE(RBAC, "RoleBinding", denial->namespace)};
    for (size_t scope = 0; scope < (denial->namespace.length ? 2 : 1); scope++) {
        Objects bindings = inquiry_list(inquiry, scopes[scope]);
        for (size_t index = 0; index < bindings.count; index++) {
            if (binds(bindings.items[index], denial) && grants(inquiry, bindings.items[index], denial)) {
                return true;
            }
        }
    }
    return false;
}

// "list leases.coordination.k8s.io in namespace shop".
static Text describe(Inquiry *inquiry, const Denial *denial) {
    return text_format(inquiry->arena, "%s %s%s%s %s%s", inquiry_quote(inquiry, denial->verb),
                       inquiry_quote(inquiry, denial->resource), denial->group.length ? "." : "",
                       inquiry_quote(inquiry, denial->group),
                       denial->namespace.length ? "in namespace " : "across the cluster",
                       inquiry_quote(inquiry, denial->namespace));
}

Finding *explain_forbidden(Inquiry *inquiry, Text text, Blame blame) {
    Denial denial;
    if (!parse(inquiry->arena, text, &denial) || is_granted(inquiry, &denial)) {
        return NULL;
    }
    blame.rule = "rbac-gap";
    Finding *finding = inquiry_blame(inquiry, blame, "%s may not %s", inquiry_quote(inquiry, denial.user),
                                     describe(inquiry, &denial).data);
    finding_add_evidence(finding, "%s", inquiry_quote(inquiry, text));
    finding_set_fix(
        finding, "add the rule {apiGroups: [\"%s\"], resources: [\"%s\"], verbs: [\"%s\"]} to its %s%s",
        inquiry_quote(inquiry, denial.group), inquiry_quote(inquiry, denial.resource),
        inquiry_quote(inquiry, denial.verb), denial.namespace.length ? "Role" : "ClusterRole",
        is_about_itself(inquiry, inquiry_present(inquiry), &denial) ? grant_commands(inquiry, &denial) : "");
    return finding;
}

// Each right that is granted would otherwise only bring the next refusal to light.
static void add_other_denials(Inquiry *inquiry, Finding *finding, Text log, Text told) {
    enum {
        MOST_DENIALS = 8
    };
    Denial first;
    parse(inquiry->arena, told, &first);
    Texts seen = {0};
    VECTOR_PUSH(inquiry->arena, &seen, describe(inquiry, &first));
    for (size_t count = 0; count < RECENT_LINES && seen.count < MOST_DENIALS; count++) {
        log = text_slice(log, 0, (size_t)(told.data - log.data));
        told = log_last_with(log, TEXT(DENIAL), RECENT_LINES);
        Denial denial;
        if (!parse(inquiry->arena, told, &denial)) {
            return;
        }
        Text words = describe(inquiry, &denial);
        if (text_equal(denial.user, first.user) && !texts_contain(&seen, words) &&
            !is_granted(inquiry, &denial)) {
            VECTOR_PUSH(inquiry->arena, &seen, words);
            finding_add_evidence(finding, "nor may it %.*s", TEXT_ARG(words));
        }
    }
}

Finding *explain_forbidden_log(Inquiry *inquiry, Text log, Blame blame) {
    Text line = log_last_with(log, TEXT(DENIAL), RECENT_LINES);
    Finding *finding = explain_forbidden(inquiry, line, blame);
    if (finding) {
        add_other_denials(inquiry, finding, log, line);
    }
    return finding;
}

bool explain_forbidden_pod(Inquiry *inquiry, const Object *pod, Blame blame) {
    const Value *containers = value_at(pod->value, "spec.containers");
    for (size_t index = 0; index < value_length(containers); index++) {
        Text log = container_log(inquiry, pod, value_text_at(containers->items[index], "name"), false);
        if (explain_forbidden_log(inquiry, log, blame)) {
            return true;
        }
    }
    return false;
}
