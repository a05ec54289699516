#include "explain/kinds.h"
#include "explain/phrases.h"

typedef struct Denial {
    Text user;
    Text verb;
    Text resource;
    Text group;
    Text namespace; // empty at the cluster scope
} Denial;

static bool parse(Arena *arena, Text text, Denial *denial) {
    // Structured logs escape the quotes, some of them twice.
    text =
        text_replace(arena, text_from(text, text_find(text, TEXT("forbidden: User"))), TEXT("\\"), TEXT(""));
    *denial = (Denial){
        .user = phrase_between(text, "User \"", "\""),
        .verb = phrase_between(text, "\" cannot ", " "),
        .resource = phrase_between(text, " resource \"", "\""),
        .group = phrase_between(text, "in API group \"", "\""),
        .namespace = phrase_between(text, "in the namespace \"", "\""),
    };
    return denial->user.length && denial->verb.length && denial->resource.length;
}

static void suggest_grant(Inquiry *inquiry, Finding *finding, const Denial *denial) {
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
    finding_set_fix(
        finding,
        "add the rule {apiGroups: [\"%s\"], resources: [\"%s\"], verbs: [\"%s\"]} to its %s, or:\n"
        "kubectl create %s %s --verb=%s --resource=%s%s\n"
        "kubectl create %sbinding %s --%s=%s --%s=%s%s",
        inquiry_quote(inquiry, denial->group), inquiry_quote(inquiry, denial->resource),
        inquiry_quote(inquiry, denial->verb), denial->namespace.length ? "Role" : "ClusterRole", kind,
        role.data, text_shell_word(arena, denial->verb).data, text_shell_word(arena, target).data, place,
        kind, role.data, kind, role.data, account.length < denial->user.length ? "serviceaccount" : "user",
        text_shell_word(arena, account).data, place);
}

Finding *explain_forbidden(Inquiry *inquiry, Text text, Blame blame) {
    Denial denial;
    if (!parse(inquiry->arena, text, &denial)) {
        return NULL;
    }
    blame.rule = "rbac-gap";
    Finding *finding =
        inquiry_blame(inquiry, blame, "%s may not %s %s%s%s %s%s", inquiry_quote(inquiry, denial.user),
                      inquiry_quote(inquiry, denial.verb), inquiry_quote(inquiry, denial.resource),
                      denial.group.length ? "." : "", inquiry_quote(inquiry, denial.group),
                      denial.namespace.length ? "in namespace " : "across the cluster",
                      inquiry_quote(inquiry, denial.namespace));
    finding_add_evidence(finding, "%s", inquiry_quote(inquiry, text));
    suggest_grant(inquiry, finding, &denial);
    return finding;
}
