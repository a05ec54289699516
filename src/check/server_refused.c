#include "check/rule.h"

#define RULE "server-refused"

enum {
    LONGEST_MESSAGE = 600,
    FIRST_NODE_PORT = 30000,
    LAST_NODE_PORT = 32767
};

static const struct {
    const char *phrases;
    const char *rule;
    const char *fix;
} reasons[] = {
    {"failed calling webhook|conversion webhook", "webhook-unavailable",
     "bring the webhook's backend up; `refit why -A` says what holds it back"},
    {"exceeded quota|failed quota", "quota", "raise the quota, or ask for less"},
    {"violates PodSecurity", "pod-admission", "set the fields that the message names"},
    {"\" cannot |attempting to grant RBAC", "rbac-gap",
     "ask for that permission, or use credentials that have it"},
    {"does not serve", RULE,
     "install its CustomResourceDefinition first, or correct its apiVersion and kind"},
    {"field not declared in schema|unknown field", "schema", "correct the field's name, or remove it"},
    {"denied the request|denied request", RULE, "change the object so that the cluster's policy admits it"},
    {"", RULE, "correct it as the API server says"},
};

// An apply names the field in its message alone: "...): .spec.replica: field not declared in schema".
static Text field_in_message(Text message) {
    Text before;
    Text field;
    if (!text_cut(message, TEXT(" ."), &before, &field) || !text_contains(before, TEXT("typed patch"))) {
        return TEXT("");
    }
    return text_slice(field, 0, text_find(field, TEXT(": ")));
}

// The server quotes the value that it refuses, and for a Secret that is the secret.
static Text without_value(Arena *arena, const Change *change, Text message) {
    static const char *const openings[] = {", got ", "Invalid value: ", "cannot unmarshal", "patch: Invalid"};
    for (size_t index = 0; object_id_is(change->id, "Secret") && index < COUNT_OF(openings); index++) {
        size_t start = text_find(message, text_of(openings[index]));
        size_t end = text_find_last(message, TEXT("\": "));
        if (start != TEXT_NOT_FOUND) {
            Text reason =
                index == 1 && end != TEXT_NOT_FOUND && end > start ? text_from(message, end + 3) : TEXT("");
            return text_format(arena, "%.*s%s%.*s", TEXT_ARG(text_slice(message, 0, start)),
                               index ? "invalid value " : "", TEXT_ARG(reason));
        }
    }
    return message;
}

// A refused value can be a whole template, and the reason comes after it.
static Text shortened(Arena *arena, Text message) {
    if (message.length <= LONGEST_MESSAGE) {
        return message;
    }
    size_t value = text_find(message, TEXT("Invalid value: "));
    size_t reason = text_find_last(message, TEXT("}: "));
    if (value == TEXT_NOT_FOUND || reason == TEXT_NOT_FOUND || reason < value) {
        return message;
    }
    return text_format(arena, "%.*sInvalid value%.*s", TEXT_ARG(text_slice(message, 0, value)),
                       TEXT_ARG(text_from(message, reason + 1)));
}

static void report(const Change *change, Text field, Text message, Findings *findings) {
    size_t reason = 0;
    while (reason + 1 < COUNT_OF(reasons) && !refusal_says(&change->refusal, reasons[reason].phrases)) {
        reason++;
    }
    message = shortened(findings->arena, without_value(findings->arena, change, message));
    const char *what = change->wanted ? "is refused" : "cannot be deleted";
    Finding *finding = findings_add_about(findings, reasons[reason].rule, SEVERITY_ERROR,
                                          change_object(change), NULL, "%s: %.*s", what, TEXT_ARG(message));
    // The server speaks of the list that it has made of the one address.
    if (text_starts_with(field, TEXT("spec.clusterIPs")) &&
        !value_at(change_object(change)->value, "spec.clusterIPs")) {
        field = TEXT("spec.clusterIP");
    }
    if (field.length) {
        finding_place_path(finding, change_object(change), field);
    }
    finding_set_fix(finding, "%s", reasons[reason].fix);
}

void server_refused_report(const Change *change, Findings *findings) {
    const Refusal *refusal = &change->refusal;
    size_t reported = 0;
    for (size_t index = 0; refusal->status == 422 && index < value_length(refusal->causes); index++) {
        const Value *cause = refusal->causes->items[index];
        Text field = value_text_at(cause, "field");
        if (field.length && !text_is(field, "<nil>")) {
            reported++;
            report(change, field,
                   text_format(findings->arena, "%.*s: %.*s", TEXT_ARG(field),
                               TEXT_ARG(value_text_at(cause, "message"))),
                   findings);
        }
    }
    if (!reported) {
        report(change, field_in_message(refusal->message), refusal->message, findings);
    }
}

// One dead webhook or missing right refuses many objects, and is one finding.
static bool is_told(const Change *change, const Findings *findings) {
    Text message = change->refusal.message;
    Text before;
    Text name;
    if (!text_cut(message, TEXT("failed calling webhook \""), &before, &name)) {
        return false;
    }
    name = text_slice(name, 0, text_find(name, TEXT("\"")));
    for (size_t index = 0; index < findings->count; index++) {
        const Finding *finding = findings->items[index];
        if (finding->severity == SEVERITY_ERROR && text_is(text_of(finding->rule), "webhook-unavailable") &&
            text_contains(finding->message, name)) {
            return true;
        }
    }
    return false;
}

// stale-apiservice has said why the object's group is not served.
static bool is_stale(const Facts *facts, const Change *change, Findings *findings) {
    SCRATCH(scratch);
    Text name = qualified_resource(scratch, change->id.group,
                                   api_version_version(change_object(change)->api_version));
    return discovery_group_failed(facts->cluster->discovery, change->id.group) &&
           findings_fault(findings, OBJECT_ID("apiregistration.k8s.io", "APIService", TEXT(""), name));
}

static bool is_unusual_port(const Value *port) {
    int64_t number = value_integer(port, 0);
    return number && (number < FIRST_NODE_PORT || number > LAST_NODE_PORT);
}

// The one thing about a Service that a dry run does not look at, and the API does not tell the range.
static void check_node_ports(const Change *change, Findings *findings) {
    const Object *before = change_before(change);
    const Value *held = before ? value_at(before->value, "spec.ports") : NULL;
    for (size_t index = 0; index < value_length(held); index++) {
        if (is_unusual_port(value_at(held->items[index], "nodePort"))) {
            return;
        }
    }
    const Value *ports = value_at(change->wanted->value, "spec.ports");
    for (size_t index = 0; index < value_length(ports); index++) {
        const Value *port = value_at(ports->items[index], "nodePort");
        if (is_unusual_port(port)) {
            Finding *finding = findings_add_about(findings, RULE, SEVERITY_WARNING, change->wanted, port,
                                                  "asks for a node port outside the usual range, %d-%d",
                                                  FIRST_NODE_PORT, LAST_NODE_PORT);
            finding_set_fix(finding,
                            "choose one inside it, unless this cluster's --service-node-port-range is wider");
            return;
        }
    }
}

static void check(const Facts *facts, Findings *findings) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        if (change->refusal.status && !findings_fault(findings, change->id) && !is_told(change, findings) &&
            !is_stale(facts, change, findings)) {
            server_refused_report(change, findings);
        } else if (change_writes(change) && object_id_is(change->id, "Service") &&
                   !findings_fault(findings, change->id)) {
            check_node_ports(change, findings);
        }
    }
}

const Rule server_refused_rule = {
    .id = RULE,
    .summary = "the API server refuses an object, for a reason that no other rule names",
    .explanation =
        "Every object that changes gets a server-side dry run before anything is written, and all refusals are "
        "collected with their file and line. An object for a namespace that does not exist yet is tried in "
        "another. A dry run that depends on an earlier step, such as a new CRD, role, account or webhook, is "
        "deferred until that step is done; `plan` lists those, and if one then fails, refit says what it had "
        "already written. `--no-server-check` leaves the dry runs out.",
    .example = "kind: Service\n"
               "spec:\n"
               "  clusterIP: 192.0.2.1   # outside the cluster's range\n",
    .remedy = "Correct the field that the server names.",
    .check = check,
};
