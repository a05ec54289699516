#include "base/buffer.h"
#include "check/rule.h"
#include "kube/probes.h"

#define MOST_NAMED 3

// "a, b, c and 4 more".
static const char *some_of(Arena *arena, const Texts *texts) {
    Buffer list = {.arena = arena};
    for (size_t index = 0; index < texts->count && index < MOST_NAMED; index++) {
        buffer_add_string(&list, !index ? "" : index + 1 == texts->count ? " and " : ", ");
        buffer_add(&list, texts->items[index]);
    }
    if (texts->count > MOST_NAMED) {
        buffer_format(&list, " and %zu more", texts->count - MOST_NAMED);
    }
    return buffer_text(&list).data;
}

static void describe(const ValuesDrift *drift, Finding *finding) {
    Arena *arena = finding->arena;
    const char *settings = some_of(arena, &drift->settings);
    const char *details = some_of(arena, &drift->details);
    switch (drift->kind) {
    case DRIFT_IGNORED:
        finding->message = text_format(arena, "the new chart ignores %s, which the old one used", settings);
        finding_set_fix(finding, "look in the chart's upgrade notes for what takes its place%s%s",
                        drift->details.count ? ": probably " : "", details);
        break;
    case DRIFT_DROPPED:
        finding->message =
            text_format(arena, "values were given, so the last revision's %s will be dropped", settings);
        finding_set_fix(
            finding, "keep them with --reset-then-reuse-values, or drop them on purpose with --reset-values");
        break;
    case DRIFT_HIDDEN_DEFAULT:
        finding->message =
            text_format(arena, "--reuse-values hides the new chart's defaults for %s", settings);
        finding_set_fix(finding, "use --reset-then-reuse-values, which keeps only your own values");
        break;
    case DRIFT_LOST:
        finding->message = text_format(arena, "the chart's new default for %s removes %s", settings, details);
        finding_set_fix(finding, "to keep things as they are, set %s in your values", settings);
        break;
    case DRIFT_PINNED:
        finding->message =
            text_format(arena, "%s stays pinned while the chart moves its application from %.*s to %.*s",
                        settings, TEXT_ARG(drift->details.items[0]), TEXT_ARG(drift->details.items[1]));
        finding_set_fix(finding, "move the tag with the chart, or take it out of your values");
        break;
    }
}

static void check(const Facts *facts, Findings *findings) {
    const ReleaseProbes *probes = facts->new_release->probes;
    for (size_t index = 0; probes && index < probes->drifts.count; index++) {
        const ValuesDrift *drift = &probes->drifts.items[index];
        Severity severity = drift->deliberate ? SEVERITY_NOTE : SEVERITY_WARNING;
        Finding *finding =
            findings_add(findings, "values-drift", drift->fatal ? SEVERITY_ERROR : severity, "%s", "");
        describe(drift, finding);
        finding->field = drift->settings.items[0];
        finding->location = drift->location;
    }
}

const Rule values_drift_rule = {
    .id = "values-drift",
    .summary = "the same values mean something else after the upgrade",
    .explanation =
        "Both charts are rendered again with single values changed. It is a warning where a setting of yours "
        "changed the old chart's output and changes nothing in the new one's; where a new default takes "
        "objects or mounts away; where `--reuse-values` hides new defaults; where giving some values drops "
        "the last revision's others; and where the application's image tag stays pinned while `appVersion` "
        "moves a minor or more. It is an error where the chart does not render because of it. A key that is "
        "merely absent from `values.yaml` is no fault.",
    .example = "# your values; the new chart reads persistence.size\n"
               "storageSize: 100Gi\n",
    .remedy = "Move the setting to its new key. Keep your values in a file, or upgrade with "
              "`--reset-then-reuse-values`. As a chart's author, call `fail` on keys that you retire.",
    .check = check,
};
