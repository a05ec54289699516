#include "explain/container.h"
#include "explain/events.h"
#include "explain/kinds.h"
#include "explain/phrases.h"

#include <inttypes.h>

#define RESTARTS_OF_A_LOOP 3

// After running for this long a container has recovered, as the kubelet's own back-off has it.
#define RECOVERY SECONDS(600)

typedef struct Exit {
    Inquiry *inquiry;
    const Object *pod;
    const Object *job;
    const Value *status;
    const Value *end; // the status's `terminated`
    Text name;
    int64_t code;
    int64_t restarts;
    const char *subject;
    Blame blame;
} Exit;

static bool was_killed_for_memory(const Exit *exit) {
    return text_is(value_text_at(exit->end, "reason"), "OOMKilled");
}

// With no readiness probe a container is "ready" between its crashes. It has recovered once it has
// outlived its last run.
static bool has_recovered(const Exit *exit) {
    const Inquiry *inquiry = exit->inquiry;
    if (!value_at(exit->status, "state.running")) {
        return false;
    }
    Milliseconds uptime = inquiry_age(inquiry, exit->status, "state.running.startedAt");
    Milliseconds lasted =
        inquiry_age(inquiry, exit->end, "startedAt") - inquiry_age(inquiry, exit->end, "finishedAt");
    if (was_killed_for_memory(exit)) {
        return uptime > RECOVERY;
    }
    Milliseconds margin = value_true_at(exit->status, "ready") ? SECONDS(1) : SECONDS(10);
    return lasted > RECOVERY || uptime > lasted + lasted / 4 + margin;
}

// Ending with 0 is a fault only in what is meant to keep running.
static bool is_fault(const Exit *exit) {
    bool must_run =
        text_is(text_or(value_text_at(exit->pod->value, "spec.restartPolicy"), TEXT("Always")), "Always") &&
        !container_is_init(exit->pod, exit->name);
    return exit->end && (exit->code || must_run || was_killed_for_memory(exit)) && !has_recovered(exit);
}

static Blame blame_for(const Exit *exit) {
    bool runs = value_at(exit->status, "state.running") != NULL;
    Blame blame = {exit->job ? "job-failed" : "container-crash", OUTLOOK_CRASHING};
    blame.key = inquiry_format(exit->inquiry, "exit %s", exit->subject);
    blame.tried = time_parse(value_text_at(exit->end, "startedAt"));
    if (blame.tried <= 0) {
        blame.tried = time_parse(value_text_at(exit->end, "finishedAt"));
    }
    blame.mild = value_true_at(exit->status, "ready") && exit->restarts < 2;
    if (exit->job) {
        blame.outlook = OUTLOOK_FINAL;
        blame.tried = 0;
    } else if (exit->restarts - runs >= RESTARTS_OF_A_LOOP) {
        blame.outlook = OUTLOOK_LOOPING;
    }
    return blame;
}

static const char *code_meaning(int64_t code) {
    switch (code) {
    case 0:
        return ", though it is meant to keep running";
    case 126:
        return " (not executable)";
    case 127:
        return " (command not found)";
    case 132:
        return " (illegal instruction)";
    case 134:
        return " (aborted)";
    case 137:
        return " (killed)";
    case 139:
        return " (segmentation fault)";
    case 143:
        return " (terminated)";
    default:
        return "";
    }
}

// The run that ended is the current one until the next starts, and that can happen between two reads.
static Text ended_log(const Exit *exit, bool *previous) {
    *previous = !value_at(exit->status, "state.terminated");
    Text log = container_log(exit->inquiry, exit->pod, exit->name, *previous);
    Text other = exit->restarts || *previous ? container_log(exit->inquiry, exit->pod, exit->name, !*previous)
                                             : TEXT("");
    SCRATCH(scratch);
    if (!log.length || log_gist(scratch, other).weight > log_gist(scratch, log).weight) {
        return text_or(other, value_text_at(exit->end, "message"));
    }
    return log;
}

static Finding *blame_memory(Exit *exit) {
    Inquiry *inquiry = exit->inquiry;
    const Value *spec = container_spec(exit->pod, exit->name);
    const char *limit = inquiry_quote_at(inquiry, spec, "resources.limits.memory");
    exit->blame.rule = "out-of-memory";
    Finding *finding = inquiry_blame(inquiry, exit->blame, "%s is killed for want of memory (OOMKilled)%s%s",
                                     exit->subject, *limit ? " at its limit of " : "", limit);
    finding_set_fix(finding, *limit ? "raise resources.limits.memory, or make the program use less"
                                    : "it has no limit, so the node ran out: request what it really uses");
    return finding;
}

// A file on a volume may yet be put there.
static bool may_appear(const Exit *exit, Text command) {
    const Value *mounts = value_at(container_spec(exit->pod, exit->name), "volumeMounts");
    for (size_t index = 0; index < value_length(mounts); index++) {
        if (text_starts_with(command, value_text_at(mounts->items[index], "mountPath"))) {
            return true;
        }
    }
    return false;
}

static Finding *blame_start(Exit *exit) {
    Text message = value_text_at(exit->end, "message");
    size_t start = text_find(message, TEXT("exec: \""));
    if (start != TEXT_NOT_FOUND && !may_appear(exit, phrase_between(message, "exec: \"", "\""))) {
        exit->blame.outlook = OUTLOOK_FINAL;
    }
    Finding *finding = inquiry_blame(exit->inquiry, exit->blame, "%s cannot start: %s", exit->subject,
                                     inquiry_quote(exit->inquiry, container_runtime_words(message)));
    finding_set_fix(finding, start == TEXT_NOT_FOUND
                                 ? "correct the container's mounts, user, working directory or limits"
                                 : "correct the container's command, or use an image that has it");
    return finding;
}

// The probe that made the kubelet end this run, or NULL.
static const char *killing_probe(const Exit *exit) {
    const Value *event = event_of_container(exit->inquiry, exit->pod, exit->name, "Killing", "Container ");
    // Repeated events are thinned out, so an old one counts where a signal ended the run.
    bool is_current = event_time(event) >= time_parse(value_text_at(exit->end, "startedAt")) ||
                      exit->code == 137 || exit->code == 143 || exit->code == 0;
    if (!is_current || !has_phrase(event_message(event), "failed liveness|failed startup")) {
        return NULL;
    }
    return has_phrase(event_message(event), "failed liveness") ? "Liveness" : "Startup";
}

static const struct {
    const char *phrases;
    const char *advice;
} remedies[] = {
    {"exec format error",
     "the image is built for another architecture than the node's, or a script lacks its #! line"},
    {"ead-only file system",
     "mount an emptyDir where it writes, or take readOnly or readOnlyRootFilesystem off"},
    {"OutOfMemoryError|heap out of memory", "give the program a larger heap, within resources.limits.memory"},
    {"o space left on device", "enlarge the volume that it writes to, or free room on it"},
};

static const char *advice_for(const Exit *exit, const LogGist *gist) {
    if (!exit->code) {
        return "give it a command that stays in the foreground, or run it as a Job";
    }
    for (size_t index = 0; index < COUNT_OF(remedies); index++) {
        if (has_phrase(gist->headline, remedies[index].phrases)) {
            return remedies[index].advice;
        }
    }
    return gist->lines.count ? "correct what the log reports"
                             : "no log says why; check its command and settings";
}

// A refusal that the program survived is not why it ended. One that it logged with its last breath is.
static Finding *blame_refusal(const Exit *exit, Text log, const LogGist *gist) {
    enum {
        LAST_BREATH = 5
    };
    bool has_other_end = gist->weight == LOG_FATAL && !has_phrase(gist->headline, "orbidden|403|sync") &&
                         !log_last_with(log, TEXT(DENIAL), LAST_BREATH).length;
    Finding *finding = has_other_end ? NULL : explain_forbidden_log(exit->inquiry, log, exit->blame);
    if (finding && gist->weight == LOG_FATAL && !has_phrase(gist->headline, DENIAL)) {
        finding_add_evidence(finding, "log: %s", inquiry_quote(exit->inquiry, gist->headline));
    }
    return finding;
}

static Finding *blame_crash(Exit *exit, const LogGist *gist, bool previous) {
    Inquiry *inquiry = exit->inquiry;
    const Value *hook = event_of_container(inquiry, exit->pod, exit->name, "FailedPostStartHook", "");
    const char *how =
        hook ? "is killed because its postStart hook fails"
             : inquiry_format(inquiry, "exits with code %" PRId64 "%s", exit->code, code_meaning(exit->code));
    Text said = gist->weight > LOG_PLAIN || exit->code ? gist->headline : TEXT("");
    Finding *finding = inquiry_blame(inquiry, exit->blame, "%s %s%s%s", exit->subject, how,
                                     said.length ? ": " : "", inquiry_quote(inquiry, said));
    event_add_evidence(inquiry, finding, hook);
    finding_set_fix(finding, "%s:\n%s", advice_for(exit, gist),
                    container_log_command(inquiry, exit->pod, exit->name, previous));
    return finding;
}

// NULL where the fault lies in another object.
static Finding *blame_exit(Exit *exit) {
    Inquiry *inquiry = exit->inquiry;
    if (text_among(value_text_at(exit->end, "reason"), "StartError ContainerCannotRun")) {
        return blame_start(exit);
    }
    bool previous = false;
    Text log = ended_log(exit, &previous);
    LogGist gist = log_gist(inquiry->arena, log);
    const char *probe = killing_probe(exit);
    Finding *finding = NULL;
    if (was_killed_for_memory(exit)) {
        finding = blame_memory(exit);
    } else if (probe) {
        const Value *event = event_of_container(inquiry, exit->pod, exit->name, "Unhealthy", probe);
        finding = container_blame_probe(inquiry, exit->pod, exit->name, probe, event, exit->blame);
    } else {
        finding = blame_refusal(exit, log, &gist);
        if (finding || (!exit->job && explain_dependency(inquiry, exit->pod, gist.headline))) {
            return finding;
        }
        finding = blame_crash(exit, &gist, previous);
    }
    container_add_log(inquiry, finding, &gist);
    explain_unknown_host(inquiry, finding, exit->pod, gist.headline);
    return finding;
}

bool explain_exit(Inquiry *inquiry, const Object *pod, const Value *status, const Object *job) {
    Exit exit = {inquiry, pod, job, status, value_at(status, "state.terminated")};
    exit.end = exit.end ? exit.end : value_at(status, "lastState.terminated");
    exit.name = value_text_at(status, "name");
    exit.code = value_integer_at(exit.end, "exitCode", 0);
    exit.restarts = (int32_t)value_integer_at(status, "restartCount", 0);
    if (!is_fault(&exit)) {
        return false;
    }
    exit.subject = container_name(inquiry, pod, exit.name);
    exit.blame = blame_for(&exit);
    Finding *finding = inquiry_folds(inquiry, exit.blame) ? NULL : blame_exit(&exit);
    if (finding && exit.restarts) {
        finding_add_evidence(finding, "restarted %" PRId64 " time%s; the last exit code was %" PRId64,
                             exit.restarts, text_plural((size_t)exit.restarts), exit.code);
    }
    Text last_words = value_text_at(exit.end, "message");
    if (finding && last_words.length && exit.code != 128) {
        finding_add_evidence(finding, "termination message: %s",
                             inquiry_quote(inquiry, log_gist(inquiry->arena, last_words).headline));
    }
    return true;
}
