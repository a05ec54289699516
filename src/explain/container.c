#include "explain/container.h"

#include "explain/events.h"
#include "explain/kinds.h"
#include "value/path.h"

#include <inttypes.h>

// An init container that has run for this long is taken to wait for something.
#define SLOW_INIT SECONDS(30)

static const Value *init_spec(const Object *pod, Text name) {
    return value_find_item(value_at(pod->value, "spec.initContainers"), "name", name);
}

const Value *container_spec(const Object *pod, Text name) {
    const Value *spec = value_find_item(value_at(pod->value, "spec.containers"), "name", name);
    return spec ? spec : init_spec(pod, name);
}

bool container_is_init(const Object *pod, Text name) {
    return init_spec(pod, name) && !text_is(value_text_at(init_spec(pod, name), "restartPolicy"), "Always");
}

const char *container_name(Inquiry *inquiry, const Object *pod, Text name) {
    return inquiry_format(inquiry, "%scontainer %.*s of %s", init_spec(pod, name) ? "init " : "",
                          TEXT_ARG(name), inquiry_name(inquiry, workload_of(pod)));
}

const char *container_log_command(Inquiry *inquiry, const Object *pod, Text name, bool previous) {
    return inquiry_format(inquiry, "kubectl logs %s -c %s%s", inquiry_argument(inquiry, pod->id),
                          text_shell_word(inquiry->arena, name).data, previous ? " --previous" : "");
}

Text container_log(Inquiry *inquiry, const Object *pod, Text name, bool previous) {
    return inquiry_log(inquiry, (LogId){pod->id.namespace, pod->id.name, name, previous});
}

void container_add_log(Inquiry *inquiry, Finding *finding, const LogGist *gist) {
    for (size_t index = 0; index < gist->lines.count; index++) {
        finding_add_evidence(finding, "log: %s", inquiry_quote(inquiry, gist->lines.items[index]));
    }
}

Text container_runtime_words(Text message) {
    static const char *const wrappers[] = {
        "unable to start container process: ", "error during container init: ",
        "starting container process caused: "};
    for (size_t index = 0; index < COUNT_OF(wrappers); index++) {
        Text before;
        Text after;
        message = text_cut(message, text_of(wrappers[index]), &before, &after) ? after : message;
    }
    return text_without_suffix(message, TEXT(": unknown"));
}

static const char *describe_port(Inquiry *inquiry, const Value *handler) {
    const Value *port = value_at(handler, "port");
    return value_is(port, VALUE_STRING) ? inquiry_quote(inquiry, port->text)
                                        : inquiry_format(inquiry, "%" PRId64, value_integer(port, 0));
}

static const char *describe_probe(Inquiry *inquiry, const Value *probe) {
    const Value *http = value_at(probe, "httpGet");
    const Value *socket = value_at(probe, "tcpSocket");
    if (http) {
        return inquiry_format(inquiry, "GET %s on port %s", inquiry_quote_at(inquiry, http, "path"),
                              describe_port(inquiry, http));
    }
    if (socket || value_at(probe, "grpc")) {
        return inquiry_format(inquiry, "%s on port %s", socket ? "TCP" : "gRPC",
                              describe_port(inquiry, socket ? socket : value_at(probe, "grpc")));
    }
    Texts command = value_texts(inquiry->arena, value_at(probe, "exec.command"));
    return inquiry_quote(inquiry, text_join(inquiry->arena, &command, TEXT(" ")));
}

static const Value *probe_spec(Inquiry *inquiry, const Object *pod, Text name, const char *probe) {
    const char *field = inquiry_format(inquiry, "%sProbe", text_lower(inquiry->arena, text_of(probe)).data);
    return value_at(container_spec(pod, name), field);
}

// How long a container has to answer before the probe counts it out.
static Milliseconds probe_allowance(const Value *probe) {
    // The API server holds these to 32 bits, but a file need not.
    int64_t delay = (int32_t)value_integer_at(probe, "initialDelaySeconds", 0);
    int64_t period = (uint16_t)value_integer_at(probe, "periodSeconds", 10);
    return SECONDS(delay + period * (uint16_t)value_integer_at(probe, "failureThreshold", 3));
}

bool container_declares_port(const Value *container, const Value *wanted) {
    const Value *ports = value_at(container, "ports");
    for (size_t index = 0; index < value_length(ports); index++) {
        if (value_equal(value_at(ports->items[index], "name"), wanted) ||
            value_equal(value_at(ports->items[index], "containerPort"), wanted)) {
            return true;
        }
    }
    return false;
}

static void add_declared_ports(Inquiry *inquiry, Finding *finding, const Value *container,
                               const Value *probe) {
    Values probed = value_select(inquiry->arena, probe, "*.port");
    const Value *ports = value_at(container, "ports");
    if (!probed.count || container_declares_port(container, probed.items[0])) {
        return;
    }
    Texts declared = {0};
    for (size_t index = 0; index < value_length(ports); index++) {
        Text name = value_text_at(ports->items[index], "name");
        VECTOR_PUSH(inquiry->arena, &declared,
                    text_format(inquiry->arena, "%.*s%s%" PRId64, TEXT_ARG(name), name.length ? "=" : "",
                                value_integer_at(ports->items[index], "containerPort", 0)));
    }
    if (declared.count || value_is(probed.items[0], VALUE_STRING)) {
        finding_add_evidence(finding, "the container does not declare that port; it has %s",
                             declared.count ? inquiry_some(inquiry, &declared) : "none");
    }
}

Finding *container_blame_probe(Inquiry *inquiry, const Object *pod, Text name, const char *probe,
                               const Value *event, Blame blame) {
    const Value *spec = probe_spec(inquiry, pod, name, probe);
    bool kills = blame.outlook >= OUTLOOK_CRASHING;
    Text said = event_message(event);
    said = container_runtime_words(text_trim(text_from(said, text_find(said, TEXT(":")) + 1)));
    blame.rule = "probe-failing";
    Finding *finding = inquiry_blame(
        inquiry, blame, "%s %s its %s probe (%s)%s%s", container_name(inquiry, pod, name),
        kills ? "is killed for failing" : "fails", text_lower(inquiry->arena, text_of(probe)).data,
        describe_probe(inquiry, spec), said.length ? ": " : "", inquiry_quote(inquiry, said));
    event_add_evidence(inquiry, finding, event);
    add_declared_ports(inquiry, finding, container_spec(pod, name), spec);
    const char *command = container_log_command(inquiry, pod, name, kills);
    if (kills) {
        finding_add_evidence(finding, "the probe gives it %s to answer",
                             inquiry_duration(inquiry, probe_allowance(spec)));
        finding_set_fix(finding,
                        "if it is slow to start, give it a generous startupProbe; else correct the probe or "
                        "the program:\n%s",
                        command);
    } else {
        finding_set_fix(finding, "correct the probe's port, path or command, or see what it waits for:\n%s",
                        command);
    }
    return finding;
}

static bool explain_slow_init(Inquiry *inquiry, const Object *pod, Text name, Milliseconds age) {
    Blame blame = {"not-ready", age < SLOW_INIT ? OUTLOOK_UNKNOWN : OUTLOOK_OPEN, .mild = age < SLOW_INIT};
    if (inquiry_folds(inquiry, blame)) {
        return true;
    }
    LogGist gist = log_gist(inquiry->arena, container_log(inquiry, pod, name, false));
    if (explain_dependency(inquiry, pod, gist.headline)) {
        return true;
    }
    Finding *finding =
        inquiry_blame(inquiry, blame, "%s has not finished%s%s", container_name(inquiry, pod, name),
                      gist.headline.length ? ": " : "", inquiry_quote(inquiry, gist.headline));
    container_add_log(inquiry, finding, &gist);
    explain_unknown_host(inquiry, finding, pod, gist.headline);
    finding_add_evidence(finding, "it has run for %s", inquiry_duration(inquiry, age));
    finding_set_fix(finding, "see what it waits for: %s", container_log_command(inquiry, pod, name, false));
    return true;
}

bool explain_running(Inquiry *inquiry, const Object *pod, const Value *status) {
    Text name = value_text_at(status, "name");
    Milliseconds age = inquiry_age(inquiry, status, "state.running.startedAt");
    if (!value_at(status, "state.running") || value_true_at(status, "ready")) {
        return false;
    }
    if (container_is_init(pod, name)) {
        return explain_slow_init(inquiry, pod, name, age);
    }
    bool is_starting = !value_true_at(status, "started") && probe_spec(inquiry, pod, name, "Startup");
    const char *probe = is_starting ? "Startup" : "Readiness";
    const Value *spec = probe_spec(inquiry, pod, name, probe);
    const Value *event = event_of_container(inquiry, pod, name, "Unhealthy", probe);
    bool is_early = age < probe_allowance(spec);
    if (!spec || (!event && is_early)) {
        return false;
    }
    Blame blame = {"probe-failing", OUTLOOK_OPEN, .mild = is_early && is_starting};
    blame.key = inquiry_format(inquiry, "unready %s", container_name(inquiry, pod, name));
    if (inquiry_folds(inquiry, blame)) {
        return true;
    }
    Text log = container_log(inquiry, pod, name, false);
    LogGist gist = log_gist(inquiry->arena, log);
    if (explain_forbidden_log(inquiry, log, blame) ||
        (gist.weight > LOG_PLAIN && explain_dependency(inquiry, pod, gist.headline))) {
        return true;
    }
    container_add_log(inquiry, container_blame_probe(inquiry, pod, name, probe, event, blame), &gist);
    return true;
}
