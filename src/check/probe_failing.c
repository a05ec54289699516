#include "check/rule.h"

#include "kube/pod.h"

// A probe that waits this long was written with a slow start in mind.
enum {
    AMPLE_SECONDS = 300
};

static bool mentions_migration(Arena *scratch, Text text) {
    Text lower = text_lower(scratch, text);
    return (text_contains(lower, TEXT("migrat")) || text_contains(lower, TEXT("db upgrade")) ||
            text_contains(lower, TEXT("alembic upgrade"))) &&
           !text_contains(lower, TEXT("skip")) && !text_contains(lower, TEXT("disable")) &&
           !text_contains(lower, TEXT("no-migrat")) && !text_ends_with(lower, TEXT("=false"));
}

static bool migrates_at_start(Arena *scratch, const Value *container) {
    Texts words[] = {value_texts(scratch, value_at(container, "command")),
                     value_texts(scratch, value_at(container, "args"))};
    for (size_t list = 0; list < COUNT_OF(words); list++) {
        for (size_t index = 0; index < words[list].count; index++) {
            if (mentions_migration(scratch, words[list].items[index])) {
                return true;
            }
        }
    }
    const Value *variables = value_at(container, "env");
    for (size_t index = 0; index < value_length(variables); index++) {
        if (text_among(value_text_at(variables->items[index], "value"), "true True TRUE yes on 1 auto") &&
            mentions_migration(scratch, value_text_at(variables->items[index], "name"))) {
            return true;
        }
    }
    return false;
}

static int64_t setting(const Value *probe, const char *name, int32_t fallback) {
    int32_t number = (int32_t)value_integer_at(probe, name, 0);
    return number > 0 ? number : fallback;
}

static void check_container(const Change *change, const Value *container, Findings *findings) {
    const Value *probe = value_at(container, "livenessProbe");
    if (value_is_empty(probe) || !value_is_empty(value_at(container, "startupProbe"))) {
        return;
    }
    SCRATCH(scratch);
    Text name = value_text_at(container, "name");
    const Value *before =
        value_find_item(value_at(pod_spec(change_before(change)), "containers"), "name", name);
    int64_t seconds = setting(probe, "initialDelaySeconds", 0) +
                      setting(probe, "periodSeconds", 10) * setting(probe, "failureThreshold", 3);
    if (!before || value_equal(value_at(before, "image"), value_at(container, "image")) ||
        seconds >= AMPLE_SECONDS || !migrates_at_start(scratch, container)) {
        return;
    }
    Finding *finding = findings_add_about(
        findings, "probe-failing", SEVERITY_WARNING, change->wanted, probe,
        "migrates when the new image of %.*s starts, and its liveness probe kills it after %lld s",
        TEXT_ARG(name), (long long)seconds);
    finding_set_fix(finding, "add a startupProbe that allows for the longest migration, or migrate in a Job");
}

static void check(const Facts *facts, Findings *findings) {
    for (size_t index = 0; index < facts->changes.count; index++) {
        const Change *change = facts->changes.items[index];
        bool is_updated = change_writes(change) && change_before(change);
        const Value *containers = is_updated ? value_at(pod_spec(change->wanted), "containers") : NULL;
        for (size_t container = 0; container < value_length(containers); container++) {
            check_container(change, containers->items[container], findings);
        }
    }
}

const Rule probe_failing_rule = {
    .id = "probe-failing",
    .summary = "a probe keeps a container unready, or kills it",
    .explanation =
        "A readiness probe or gate that fails keeps the pod out of service; a liveness or "
        "startup probe that fails makes the kubelet restart it. The finding has the probe, the "
        "kubelet's words, the time that the probe allows, and the log. Beforehand it is a warning where a container that migrates at its start gets a new image, and has a liveness probe but no startup probe.",
    .example = "livenessProbe:\n"
               "  httpGet: {path: /healthz, port: 8080} # migrations take 2 minutes; this allows 30 s\n",
    .remedy = "Correct the probe's port, path or command. Give a slow start a generous `startupProbe`, or "
              "move migrations into a Job. Clear a migration lock only after checking the state of the "
              "schema.",
    .check = check,
};
