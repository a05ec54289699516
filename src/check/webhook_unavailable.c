#include "check/admission.h"

#include "base/codec.h"
#include "check/producers.h"
#include "kube/api_versions.h"
#include "kube/endpoints.h"
#include "kube/pod.h"

#define RULE "webhook-unavailable"

// One webhook, of a configuration or a CRD that will exist.
typedef struct Subject {
    Future *future;
    Findings *findings;
    const Object *holder;
    const Value *webhook;
    Text title; // "the webhook NAME of KIND NAME"
    ObjectId backend;
    Objects servers; // the planned workloads behind the backend
} Subject;

typedef struct Fault {
    Text detail; // empty where there is none
    bool is_caused_now;
} Fault;

static bool serves_port(const Object *service, int64_t port) {
    const Value *ports = value_at(service->value, "spec.ports");
    for (size_t index = 0; index < value_length(ports); index++) {
        if (value_integer_at(ports->items[index], "port", 0) == port) {
            return true;
        }
    }
    return text_is(value_text_at(service->value, "spec.type"), "ExternalName");
}

static bool loses_server(const Subject *subject, const Object *service) {
    const Changes *changes = &subject->future->facts->changes;
    for (size_t index = 0; !subject->servers.count && index < changes->count; index++) {
        if (changes->items[index]->action == ACTION_DELETE && pod_replicas(changes->items[index]->previous) &&
            service_selects(service, changes->items[index]->previous)) {
            return true;
        }
    }
    return false;
}

// Whether the plan starts, mends or moves the backend, so that its state today says nothing.
static bool is_being_mended(const Subject *subject) {
    for (size_t index = 0; index < subject->servers.count; index++) {
        const Change *change = future_change(subject->future, subject->servers.items[index]->id);
        if (!change || change_writes(change)) {
            return true;
        }
    }
    return future_writes(subject->future, subject->backend);
}

static Fault backend_fault(const Subject *subject) {
    Future *future = subject->future;
    const char *name = object_id_describe(future->arena, subject->backend).data;
    const Object *service = future_get(future, subject->backend);
    bool is_written = future_writes(future, subject->holder->id);
    if (future_removes(future, subject->backend)) {
        return (Fault){text_format(future->arena, "the upgrade deletes %s", name), true};
    }
    if (!service) {
        return future_lacks(future, subject->backend)
                   ? (Fault){text_format(future->arena, "%s does not exist", name), is_written}
                   : (Fault){0};
    }
    int64_t port = webhook_backend_port(subject->webhook);
    if (!serves_port(service, port)) {
        return (Fault){text_format(future->arena, "%s has no port %lld", name, (long long)port),
                       is_written || future_writes(future, subject->backend)};
    }
    if (loses_server(subject, service)) {
        return (Fault){text_format(future->arena, "the upgrade deletes the pods behind %s", name), true};
    }
    if (value_at(service->value, "spec.selector") && !is_being_mended(subject) &&
        service_ready_endpoints(future->facts->cluster, subject->backend) == 0) {
        return (Fault){text_format(future->arena, "%s has no ready pod", name), is_written};
    }
    return (Fault){0};
}

static void advise(const Subject *subject, Finding *finding) {
    Arena *arena = finding->arena;
    if (future_removes(subject->future, subject->backend)) {
        finding_set_fix(finding,
                        "keep the backend, or remove the webhook with it (see: kubectl get %s -o yaml)",
                        object_id_argument(arena, subject->holder->id).data);
        return;
    }
    finding_set_fix(finding,
                    "correct the webhook's Service and port, or bring its backend up first: refit why -n %s",
                    text_shell_word(arena, subject->backend.namespace).data);
}

// Whether the server has just shown that it gets past the webhook, whatever we make of its backend.
static bool is_disproved(const Subject *subject, const Intercepted *found) {
    return !future_writes(subject->future, subject->holder->id) &&
           (found->is_pod ? found->change->admitted_pod != NULL : found->change->accepted);
}

static bool check_backend(const Subject *subject) {
    Fault fault = backend_fault(subject);
    if (!fault.detail.length) {
        return false;
    }
    Finding *finding = NULL;
    if (fault.is_caused_now) {
        // A configuration that a controller made may be removed by it too, and pods may be on their way.
        bool is_ours = future_planned(subject->future, subject->holder->id) ||
                       future_change(subject->future, subject->holder->id);
        // An operator may make the Service of its own webhook.
        bool may_come = !future_get(subject->future, subject->backend) &&
                        !future_removes(subject->future, subject->backend) &&
                        producers_make(producers_new(subject->future), subject->backend) != PRODUCED_NEVER;
        finding = findings_add_about(
            subject->findings, RULE, is_ours && !may_come ? SEVERITY_ERROR : SEVERITY_WARNING,
            subject->holder, value_at(subject->webhook, "clientConfig.service"),
            "will refuse every request that needs %s: %s", subject->title.data, fault.detail.data);
    } else {
        Intercepted found = admission_first_intercepted(subject->future, subject->holder, subject->webhook);
        if (found.certainty == INTERCEPTS_NEVER || is_disproved(subject, &found)) {
            return false;
        }
        finding = findings_add_about(
            subject->findings, RULE, found.certainty == INTERCEPTS_SURELY ? SEVERITY_ERROR : SEVERITY_WARNING,
            change_object(found.change), NULL, "%s %s of %s cannot answer: %s",
            found.is_pod ? "will get no pods, because" : "will be refused, because", subject->title.data,
            object_id_describe(subject->future->arena, subject->holder->id).data, fault.detail.data);
    }
    advise(subject, finding);
    return true;
}

static void check_own_pods(const Subject *subject) {
    for (size_t index = 0; index < subject->servers.count; index++) {
        const Object *server = subject->servers.items[index];
        AdmissionRequest request = admission_of_pod(subject->future, server);
        if (webhook_intercepts(subject->holder, subject->webhook, &request) != INTERCEPTS_SURELY ||
            !(future_writes(subject->future, server->id) ||
              future_writes(subject->future, subject->holder->id))) {
            continue;
        }
        const Change *change = future_change(subject->future, server->id);
        bool all_stop = change && change->action == ACTION_UPDATE && change_starts_pods(change) &&
                        text_is(value_text_at(server->value, "spec.strategy.type"), "Recreate");
        Finding *finding = findings_add_about(
            subject->findings, RULE, all_stop ? SEVERITY_ERROR : SEVERITY_WARNING, subject->holder,
            subject->webhook,
            "intercepts the pods of its own backend, %s: once they are down, none can start",
            object_id_describe(subject->future->arena, server->id).data);
        finding_set_fix(finding,
                        "leave the backend's pods out with a namespaceSelector or an objectSelector");
        return;
    }
}

// Helm writes custom resources after webhook configurations; kubectl keeps the order of the files.
static void check_race(const Subject *subject) {
    const Facts *facts = subject->future->facts;
    const Change *server =
        subject->servers.count ? future_change(subject->future, subject->servers.items[0]->id) : NULL;
    if (facts->deployer != DEPLOYER_ANY || !server || server->action != ACTION_CREATE) {
        return;
    }
    bool is_registered = false;
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        is_registered = is_registered || change->wanted == subject->holder;
        bool is_later = facts->new_release->format == RELEASE_CHART ? !api_group_is_built_in(change->id.group)
                                                                    : is_registered;
        AdmissionRequest request;
        if (is_later && change != server && change->wanted && !change->wanted->hook &&
            admission_of_change(subject->future, change, &request) &&
            webhook_intercepts(subject->holder, subject->webhook, &request) == INTERCEPTS_SURELY) {
            Finding *finding =
                findings_add_about(subject->findings, RULE, SEVERITY_WARNING, change->wanted, NULL,
                                   "may be refused: %s intercepts it, and its backend is only just starting",
                                   subject->title.data);
            finding_set_fix(finding, "install the backend first and wait for it, as `refit apply` does");
            return;
        }
    }
}

static Text trusted_bundle(Arena *arena, const Value *webhook) {
    Text bytes = {0};
    return base64_decode(arena, value_text_at(webhook, "clientConfig.caBundle"), &bytes) ? text_trim(bytes)
                                                                                         : TEXT("");
}

static const Value *same_webhook(const Object *holder, const Value *webhook) {
    return holder
               ? value_find_item(value_at(holder->value, "webhooks"), "name", value_text_at(webhook, "name"))
               : NULL;
}

static bool check_bundle(const Subject *subject) {
    Arena *arena = subject->future->arena;
    const Change *change = future_change(subject->future, subject->holder->id);
    if (!change || change->action != ACTION_UPDATE) {
        return false;
    }
    Text wanted = trusted_bundle(arena, subject->webhook);
    Text current = trusted_bundle(arena, same_webhook(change_before(change), subject->webhook));
    if (!value_text_at(subject->webhook, "clientConfig.caBundle").length || !current.length ||
        text_contains(wanted, current)) {
        return false;
    }
    bool is_injected =
        !text_equal(current, trusted_bundle(arena, same_webhook(change->previous, subject->webhook)));
    const Change *server =
        subject->servers.count ? future_change(subject->future, subject->servers.items[0]->id) : NULL;
    if (!is_injected && (!server || change_starts_pods(server))) {
        return false;
    }
    Finding *finding = findings_add_about(
        subject->findings, RULE, SEVERITY_WARNING, subject->holder,
        value_at(subject->webhook, "clientConfig.caBundle"), "%s, so calls to it may fail",
        is_injected ? "overwrites the caBundle that was put there while it ran"
                    : "gets a new caBundle while its backend keeps running with the old certificate");
    finding_set_fix(
        finding, is_injected
                     ? "leave caBundle out of the manifest"
                     : "keep the certificates stable, or put their checksum on the backend's pod template");
    return true;
}

static Subject subject_of(Future *future, const Object *holder, const Value *webhook, Findings *findings) {
    Subject subject = {
        future, findings, holder, webhook, TEXT("its conversion webhook"), webhook_backend(webhook), {0}};
    if (value_at(webhook, "name")) {
        subject.title =
            text_format(future->arena, "the webhook %.*s", TEXT_ARG(value_text_at(webhook, "name")));
    }
    const Object *service = future_get(future, subject.backend);
    if (service) {
        subject.servers =
            future_workloads(future, subject.backend.namespace, value_at(service->value, "spec.selector"));
    }
    return subject;
}

// `spoken` holds the names of the webhooks whose failing dry runs need no other word.
static void check_configuration(Future *future, const Object *configuration, Table *backends, Table *spoken,
                                Findings *findings) {
    const Value *webhooks = value_at(configuration->value, "webhooks");
    size_t count = findings->count;
    for (size_t index = 0; index < value_length(webhooks); index++) {
        const Value *webhook = webhooks->items[index];
        if (!webhook_fails_closed(configuration, webhook) || !webhook_backend(webhook).name.length ||
            !value_length(value_at(webhook, "rules"))) {
            continue;
        }
        Subject subject = subject_of(future, configuration, webhook, findings);
        bool is_reported = object_table_get(backends, subject.backend) || check_backend(&subject);
        if (is_reported) {
            object_table_put(backends, subject.backend, backends);
        }
        if (is_reported || is_being_mended(&subject)) {
            table_add(spoken, value_text_at(webhook, "name"));
        }
        if (!is_reported && findings->count == count && !check_bundle(&subject)) {
            check_own_pods(&subject);
            check_race(&subject);
        }
    }
}

static void check_conversion(Future *future, const Object *definition, Table *backends, Findings *findings) {
    const Value *webhook = definition_conversion_webhook(definition->value);
    if (!webhook_backend(webhook).name.length ||
        value_length(value_at(definition->value, "spec.versions")) < 2 ||
        object_table_get(backends, webhook_backend(webhook))) {
        return;
    }
    Subject subject = subject_of(future, definition, webhook, findings);
    if (backend_fault(&subject).is_caused_now && check_backend(&subject)) {
        object_table_put(backends, subject.backend, backends);
        // CRDs are often installed ahead of their operator, and only a second version calls the webhook.
        if (!future_removes(future, subject.backend)) {
            findings->items[findings->count - 1]->severity = SEVERITY_WARNING;
        }
    }
}

static void check_refusal(const Change *change, const Refusal *refusal, Table *spoken, Findings *findings) {
    if (admission_refusal_cause(refusal) != REFUSED_WEBHOOK_DOWN) {
        return;
    }
    Text name = change->id.kind;
    Text before;
    Text rest;
    if (text_cut(refusal->message, TEXT("failed calling webhook \""), &before, &rest)) {
        text_cut(rest, TEXT("\""), &name, &rest);
    }
    if (!table_add(spoken, name)) {
        return;
    }
    Finding *finding = findings_add_about(
        findings, RULE, SEVERITY_ERROR, change->wanted, NULL, "%s, because a webhook does not answer: %.*s",
        refusal == &change->refusal ? "is refused" : "will get no pods", TEXT_ARG(name));
    finding_add_evidence(finding, "%.*s", TEXT_ARG(refusal->message));
    finding_set_fix(
        finding,
        "repair the webhook's backend or certificate, or delete its configuration if it is orphaned: "
        "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations");
}

// A webhook that this release rewrites or removes will not be the one that failed.
static void pass_over_changed(const Facts *facts, Table *spoken) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        const Value *webhooks = object_is(change->live, KIND_WEBHOOKS) && change_writes(change)
                                    ? value_at(change->live->value, "webhooks")
                                    : NULL;
        for (size_t item = 0; item < value_length(webhooks); item++) {
            table_add(spoken, value_text_at(webhooks->items[item], "name"));
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    if (facts->operation == OPERATION_STATUS) {
        return;
    }
    SCRATCH(scratch);
    Future *future = future_new(scratch, facts);
    Table backends = {.arena = scratch};
    Table spoken = {.arena = scratch};
    Objects configurations = admission_configurations(future);
    for (size_t index = 0; index < configurations.count; index++) {
        check_configuration(future, configurations.items[index], &backends, &spoken, findings);
    }
    Objects definitions = future_list(
        future, OBJECT_ID("apiextensions.k8s.io", "CustomResourceDefinition", TEXT(""), TEXT("")));
    for (size_t index = 0; index < definitions.count; index++) {
        check_conversion(future, definitions.items[index], &backends, findings);
    }
    pass_over_changed(facts, &spoken);
    for (size_t index = 0; facts->cluster && index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (change->wanted) {
            check_refusal(change, &change->refusal, &spoken, findings);
            check_refusal(change, &change->pod_refusal, &spoken, findings);
        }
    }
}

const Rule webhook_unavailable_rule = {
    .id = RULE,
    .summary = "A webhook that must answer cannot.",
    .explanation =
        "A webhook with failurePolicy: Fail refuses every request that it matches while its Service is missing, lacks "
        "the port or has no ready pod; so does a CRD's conversion webhook. The rule looks at the webhooks that "
        "intercept the release's writes and pods, and at those that the release installs or takes the backend from. "
        "It warns of a webhook that intercepts its own backend's pods, and of a caBundle that changes under a running "
        "server. `check` also warns of objects that are written while their webhook's backend first starts; "
        "`refit apply` waits for it.",
    .example =
        "An ingress controller was uninstalled, but its ValidatingWebhookConfiguration was left, and now refuses every Ingress.",
    .remedy =
        "Bring the backend up first, correct the Service reference, or delete an orphaned configuration. "
        "failurePolicy: Ignore gets past it, but turns the webhook's enforcement off.",
    .check = check,
};
