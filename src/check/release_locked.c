#include "check/rule.h"

#include <inttypes.h>

#define RULE "release-locked"

static void check(const Facts *facts, Findings *findings) {
    const LockFacts *lock = &facts->lock;
    if (!lock->revision) {
        return;
    }
    bool reports = facts->operation == OPERATION_STATUS;
    Severity severity = lock->abandoned == reports ? SEVERITY_ERROR : SEVERITY_NOTE;
    Finding *finding =
        findings_add(findings, RULE, severity, "revision %" PRId64 " of %.*s has been %.*s for %s, %s %.*s%s",
                     lock->revision, TEXT_ARG(facts->new_release->name), TEXT_ARG(lock->status),
                     duration_format(findings->arena, lock->age).data, lock->abandoned ? "and" : "held by",
                     TEXT_ARG(text_or(lock->holder, TEXT("Helm"))), lock->abandoned ? " has stopped" : "");
    if (lock->abandoned) {
        finding_set_fix(
            finding, "none is needed: the next apply marks it failed, and finishes or removes what it wrote");
    } else if (lock->has_heartbeat || reports) {
        finding_set_fix(finding, "wait for that run to end, as apply does for up to --timeout");
    } else {
        finding_set_fix(
            finding,
            "Helm does not say whether it is still running. If you know that it is not:\n%.*s --allow " RULE,
            TEXT_ARG(facts->command));
    }
}

const Rule release_locked_rule = {
    .id = RULE,
    .summary = "another run has begun a revision and not ended it",
    .explanation =
        "A revision's record is pending while it is written, which keeps other runs out. refit renews a "
        "heartbeat on it, so the next run waits for a live one and takes over from a dead one within 15 seconds. "
        "Helm has no heartbeat: its pending revision is taken over only when that is allowed, or when it is "
        "over an hour old and none of its hooks is running.",
    .example = "A CI job that ran `helm upgrade --wait` was cancelled.",
    .remedy = "Make sure that nothing is running, and add `--allow release-locked`. Do not uninstall.",
    .check = check,
};
