#include "explain/kinds.h"
#include "explain/phrases.h"
#include "kube/placement.h"
#include "kube/pod.h"
#include "kube/quantity.h"

// From "requests.cpu=2,pods=1".
static long double amount_in(Inquiry *inquiry, Text amounts, Text resource) {
    Text entry;
    long double amount = 0;
    while (text_next(&amounts, ',', &entry)) {
        Text name;
        Text quantity;
        if (text_cut(entry, TEXT("="), &name, &quantity) && text_equal(name, resource)) {
            quantity_parse(value_new_string(inquiry->arena, quantity), &amount);
        }
    }
    return amount;
}

// "exceeded quota: NAME, requested: cpu=2, used: cpu=1, limited: cpu=2".
static const char *quota_shortfall(Inquiry *inquiry, Text message) {
    Arena *arena = inquiry->arena;
    Text requested = phrase_between(message, "requested: ", ", used");
    Text resource = text_slice(requested, 0, text_find(requested, TEXT("=")));
    long double wanted = amount_in(inquiry, requested, resource);
    long double used = amount_in(inquiry, phrase_between(message, "used: ", ", limited"), resource);
    long double most = amount_in(inquiry, phrase_between(message, "limited: ", " "), resource);
    return inquiry_format(inquiry, "ResourceQuota %s is %s short of %s (%s more wanted, %s of %s used)",
                          inquiry_quote(inquiry, phrase_between(message, "exceeded quota: ", ",")),
                          resource_format(arena, resource, wanted + used - most).data,
                          inquiry_quote(inquiry, resource), resource_format(arena, resource, wanted).data,
                          resource_format(arena, resource, used).data,
                          resource_format(arena, resource, most).data);
}

static ObjectId backend_of(const Object *configuration, Text name) {
    const Value *webhook =
        value_find_item(value_at(configuration ? configuration->value : NULL, "webhooks"), "name", name);
    const Value *backend = value_at(webhook, "clientConfig.service");
    return OBJECT_ID("", "Service", value_text_at(backend, "namespace"), value_text_at(backend, "name"));
}

// Two installations of one product have webhooks of one name; the address in the message tells them apart.
static const Object *find_webhooks(Inquiry *inquiry, Text name, Text message) {
    const ObjectId scopes[] = {
        SCOPE("admissionregistration.k8s.io", "MutatingWebhookConfiguration", TEXT("")),
        SCOPE("admissionregistration.k8s.io", "ValidatingWebhookConfiguration", TEXT(""))};
    const Object *found = NULL;
    for (size_t index = 0; index < COUNT_OF(scopes); index++) {
        Objects named = inquiry_find(inquiry, scopes[index], "webhooks[*].name", name);
        for (size_t item = 0; item < named.count; item++) {
            ObjectId service = backend_of(named.items[item], name);
            Text host = text_format(inquiry->arena, "//%.*s.%.*s.svc", TEXT_ARG(service.name),
                                    TEXT_ARG(service.namespace));
            found = !found || text_contains(message, host) ? named.items[item] : found;
        }
    }
    return found;
}

// `refusal` is the API server's error, or NULL where none has been seen.
static void explain_webhook(Inquiry *inquiry, const Object *configuration, Text name, const char *refusal) {
    ObjectId service = backend_of(configuration, name);
    const char *state = NULL;
    Causes causes = explain_backend(inquiry, service, &state);
    if (causes_are_known(causes)) {
        causes_add_symptom(causes,
                           inquiry_format(inquiry, "so the webhook %s refuses every write that it covers",
                                          inquiry_quote(inquiry, name)));
        return;
    }
    if (!state && !refusal) {
        return;
    }
    Blame blame = {
        "webhook-unavailable", OUTLOOK_OPEN,
        inquiry_format(inquiry, "webhook %.*s %s", TEXT_ARG(name), inquiry_name(inquiry, service))};
    const char *reason =
        state ? inquiry_format(inquiry, "its %s %s", inquiry_name(inquiry, service), state) : refusal;
    Finding *finding =
        inquiry_blame(inquiry, blame, "the webhook %s cannot be called, so writes are refused: %s",
                      inquiry_quote(inquiry, name), reason);
    if (state && refusal) {
        finding_add_evidence(finding, "%s", refusal);
    }
    if (has_phrase(text_of(refusal), "x509")) {
        finding_set_fix(finding, "make its caBundle match the certificate that it serves");
    } else if (configuration) {
        finding_set_fix(finding, "restore its backend, or if it is left over: kubectl delete %s",
                        inquiry_argument(inquiry, configuration->id));
    } else {
        finding_set_fix(finding, "restore its backend, or delete its configuration if that is left over");
    }
}

void explain_webhooks(Inquiry *inquiry, const Object *configuration) {
    const Value *webhooks = value_at(configuration->value, "webhooks");
    for (size_t index = 0; index < value_length(webhooks); index++) {
        if (!text_is(value_text_at(webhooks->items[index], "failurePolicy"), "Ignore")) {
            explain_webhook(inquiry, configuration, value_text_at(webhooks->items[index], "name"), NULL);
        }
    }
}

static bool explain_failed_call(Inquiry *inquiry, Text message) {
    Text name = phrase_between(message, "failed calling webhook \"", "\"");
    if (!name.length) {
        return false;
    }
    const Object *configuration = find_webhooks(inquiry, name, message);
    if (configuration) {
        inquiry_enter(inquiry, configuration);
    }
    explain_webhook(inquiry, configuration, name, inquiry_quote(inquiry, message));
    if (configuration) {
        inquiry_leave(inquiry);
    }
    return true;
}

static const struct {
    const char *phrases;
    const char *rule;
    Outlook outlook;
    const char *fix;
} refusals[] = {
    {"exceeded quota", "quota", OUTLOOK_OPEN,
     "raise the quota or ask for less; if only a rolling update's extra pod is too much, set maxSurge: 0"},
    {"failed quota|insufficient quota", "quota", OUTLOOK_OPEN,
     "give every container the requests and limits that the quota counts"},
    {"usage per Container|usage per Pod|usage per PersistentVolumeClaim|limit to request ratio", "quota",
     OUTLOOK_FINAL, "bring its resources within the namespace's LimitRange, or widen that"},
    {"violates PodSecurity", "pod-admission", OUTLOOK_FINAL,
     "set the fields that are named, or lower the namespace's pod-security.kubernetes.io/enforce level"},
    {"denied the request|denied request|security context constraint", "pod-admission", OUTLOOK_OPEN,
     "change the object to meet the policy, or have it exempted"},
    {" is invalid: ", "server-refused", OUTLOOK_FINAL, "correct the field that is named"},
};

// Without the name of the pod, which is new at every try.
static Text reason_in(Text message) {
    Text before;
    Text reason;
    bool is_cut = text_cut(message, TEXT("\" is forbidden: "), &before, &reason) ||
                  text_cut(message, TEXT("Error creating: "), &before, &reason);
    return is_cut ? reason : message;
}

bool explain_refusal(Inquiry *inquiry, const Object *object, Text message, Milliseconds tried) {
    if (explain_failed_call(inquiry, message) || explain_missing_by_message(inquiry, object, message) ||
        explain_forbidden(inquiry, message, (Blame){.outlook = OUTLOOK_OPEN})) {
        return true;
    }
    for (size_t index = 0; index < COUNT_OF(refusals); index++) {
        if (!has_phrase(message, refusals[index].phrases)) {
            continue;
        }
        bool is_short = has_phrase(message, "exceeded quota") && has_phrase(message, "limited: ");
        Finding *finding = inquiry_blame(
            inquiry, (Blame){refusals[index].rule, refusals[index].outlook, .tried = tried},
            "%s cannot create %s: %s", inquiry_name(inquiry, workload_of(object)),
            pod_template(object) ? "its pods" : "what it needs",
            is_short ? quota_shortfall(inquiry, message) : inquiry_quote(inquiry, reason_in(message)));
        if (is_short) {
            finding_add_evidence(finding, "%s", inquiry_quote(inquiry, reason_in(message)));
        }
        finding_set_fix(finding, "%s", refusals[index].fix);
        return true;
    }
    return false;
}
