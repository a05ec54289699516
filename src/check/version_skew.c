#include "check/rule.h"

#include "kube/platform.h"

#include <inttypes.h>

#define RULE "version-skew"

// A component, or the cluster, as a rule sees it.
typedef struct Party {
    Text name;
    Text text;
    Semver version;
    bool is_cluster;
} Party;

typedef VECTOR(Party) Parties;

typedef struct Judgement {
    Arena *arena;
    const Facts *facts;
    Findings *findings;
    Table named; // the components that a finding is about
    bool lacks_cluster;
} Judgement;

static const char *field_of(const Value *rule) {
    return text_is(value_text_at(rule, "of"), "appVersion") ? "appVersion" : "version";
}

static Text running_version(const Facts *facts, const Value *component, const char *field) {
    return platform_version(platform_release(facts->old_graph, component), field);
}

static Text wanted_version(const Value *component, const char *field) {
    return text_or(value_text_at(component, field), value_text_at(component, "version"));
}

static void add_party(Judgement *judgement, const Value *rule, const Value *name, Parties *parties) {
    const Facts *facts = judgement->facts;
    const Value *component = platform_component(facts->new_release, value_text(name));
    bool is_status = facts->operation == OPERATION_STATUS;
    Party party = {value_text(name), .is_cluster = !component};
    if (component) {
        party.text = is_status ? running_version(facts, component, field_of(rule))
                               : wanted_version(component, field_of(rule));
    } else if (facts->kube_minor) {
        party.text = text_format(judgement->arena, "1.%d", facts->kube_minor);
    }
    judgement->lacks_cluster |= party.is_cluster && !facts->kube_minor;
    if (semver_parse(party.text, &party.version)) {
        VECTOR_PUSH(judgement->arena, parties, party);
    } else if (!is_status && value_true_at(component, "enabled") && !facts->new_release->incomplete) {
        Finding *finding = findings_add(judgement->findings, RULE, SEVERITY_WARNING,
                                        "the rule cannot judge %.*s, which has no version such as 1.2.3",
                                        TEXT_ARG(party.name));
        finding->location = value_location(name);
        finding_set_fix(finding, "give the component a version");
    }
}

static bool within(const Semver *left, const Semver *right, uint64_t minors) {
    return left->major == right->major &&
           (left->minor > right->minor ? left->minor - right->minor : right->minor - left->minor) <= minors;
}

// The cluster counts by its minor version alone.
static bool go_together(const Value *rule, const Party *left, const Party *right) {
    if (value_at(rule, "skew")) {
        return within(&left->version, &right->version, (uint64_t)value_integer_at(rule, "minors", 1));
    }
    return left->is_cluster || right->is_cluster ? within(&left->version, &right->version, 0)
                                                 : semver_compare(&left->version, &right->version) == 0;
}

static void report_apart(Judgement *judgement, const Value *rule, const Parties *parties) {
    Arena *arena = judgement->arena;
    bool is_status = judgement->facts->operation == OPERATION_STATUS;
    Texts states = {0};
    for (size_t index = 0; index < parties->count; index++) {
        const Party *party = &parties->items[index];
        table_add(&judgement->named, party->name);
        VECTOR_PUSH(arena, &states,
                    text_format(arena, "%s%.*s %s %.*s", party->is_cluster ? "the " : "",
                                TEXT_ARG(party->is_cluster ? TEXT("cluster") : party->name),
                                is_status ? "runs" : "is", TEXT_ARG(party->text)));
    }
    int64_t minors = value_integer_at(rule, "minors", 1);
    Text demand = value_at(rule, "same") ? TEXT("have the same version")
                  : minors ? text_format(arena, "be at most %" PRId64 " minor version%s apart", minors,
                                         text_plural((size_t)minors))
                           : TEXT("have the same minor version");
    Finding *finding = findings_add(judgement->findings, RULE, SEVERITY_ERROR, "%s, but they must %s",
                                    text_join(arena, &states, TEXT(" and ")).data, demand.data);
    finding->location = value_location(rule);
    finding_set_fix(finding, is_status ? "apply the platform again, in versions that go together"
                                       : "choose versions that go together, or wait until there are some");
}

static void check_together(Judgement *judgement, const Value *rule, const Parties *parties) {
    for (size_t index = 0; index < parties->count; index++) {
        for (size_t other = 0; other < index; other++) {
            if (!go_together(rule, &parties->items[index], &parties->items[other])) {
                report_apart(judgement, rule, parties);
                return;
            }
        }
    }
}

// The first version that an upgrade has to stop at, or the empty Text.
static Text skipped_step(Arena *arena, const Value *rule, const Semver *from, const Semver *target) {
    const Value *through = value_at(rule, "through");
    PlatformStep first = {0};
    Text skipped = {0};
    for (size_t index = 0; index < value_length(through); index++) {
        PlatformStep step;
        if (platform_step_parse(value_text(through->items[index]), &step) &&
            platform_step_compare(from, &step) < 0 && platform_step_compare(target, &step) > 0 &&
            (!skipped.length || semver_compare(&step.first, &first.first) < 0)) {
            first = step;
            skipped = value_text(through->items[index]);
        }
    }
    int64_t most = value_integer_at(rule, "minors", through ? -1 : 1);
    if (skipped.length || most < 0 || semver_compare(target, from) <= 0 ||
        within(from, target, (uint64_t)most)) {
        return skipped;
    }
    // Nothing tells which minor version was the last of its major one.
    if (target->major == from->major) {
        return text_format(arena, "%" PRIu64 ".%" PRIu64, from->major,
                           from->minor + (most ? (uint64_t)most : 1));
    }
    return target->major > from->major + 1 || target->minor >= (uint64_t)most
               ? text_format(arena, "%" PRIu64 ".0", from->major + 1)
               : skipped;
}

static void check_steps(Judgement *judgement, const Value *rule, const Party *party) {
    const Facts *facts = judgement->facts;
    Text running =
        running_version(facts, platform_component(facts->new_release, party->name), field_of(rule));
    Semver from;
    Text step = semver_parse(running, &from) ? skipped_step(judgement->arena, rule, &from, &party->version)
                                             : TEXT("");
    if (step.length) {
        Finding *finding = findings_add(
            judgement->findings, RULE, SEVERITY_ERROR, "%.*s cannot go from %.*s to %.*s: that skips %.*s",
            TEXT_ARG(party->name), TEXT_ARG(running), TEXT_ARG(party->text), TEXT_ARG(step));
        finding->location = value_location(rule);
        finding_set_fix(finding, "upgrade it to %.*s first", TEXT_ARG(step));
    }
}

static void check_strays(Judgement *judgement) {
    const Value *components = platform_components(judgement->facts->new_release);
    for (size_t index = 0; index < components->count; index++) {
        Member component = components->members[index];
        Text running = running_version(judgement->facts, component.value, "version");
        Text wanted = wanted_version(component.value, "version");
        if (running.length && wanted.length && !text_equal(running, wanted) &&
            !table_get(&judgement->named, component.key)) {
            Finding *finding = findings_add(judgement->findings, RULE, SEVERITY_ERROR,
                                            "%.*s runs %.*s, where the platform wants %.*s",
                                            TEXT_ARG(component.key), TEXT_ARG(running), TEXT_ARG(wanted));
            finding_set_fix(finding, "apply the platform again");
        }
    }
}

// A rollback returns to a set that has run before.
static void check(const Facts *facts, Findings *findings) {
    if (!platform_components(facts->new_release) || facts->operation == OPERATION_ROLLBACK) {
        return;
    }
    SCRATCH(scratch);
    Judgement judgement = {scratch, facts, findings, {.arena = scratch}};
    const Value *rules = platform_rules(facts->new_release);
    for (size_t index = 0; index < value_length(rules); index++) {
        const Value *rule = rules->items[index];
        const char *kind = platform_rule_kind(rule);
        const Value *names = kind ? value_at(rule, kind) : NULL;
        Parties parties = {0};
        for (size_t position = 0; position < value_length(names); position++) {
            add_party(&judgement, rule, names->items[position], &parties);
        }
        for (size_t position = 0; value_at(rule, "steps") && position < parties.count; position++) {
            check_steps(&judgement, rule, &parties.items[position]);
        }
        if (!value_at(rule, "steps")) {
            check_together(&judgement, rule, &parties);
        }
    }
    if (facts->operation == OPERATION_STATUS) {
        check_strays(&judgement);
    } else if (judgement.lacks_cluster) {
        finding_set_fix(findings_add(findings, RULE, SEVERITY_NOTE,
                                     "the rules about the cluster's version were not checked"),
                        "name that version with --kube-version");
    }
}

const Rule version_skew_rule = {
    .id = RULE,
    .summary = "versions that must go together do not",
    .explanation =
        "A chart's `kubeVersion` rules out the Kubernetes version that it is checked against: "
        "the cluster's, or `--kube-version`. In a platform: components break a rule under `versions`, an "
        "upgrade skips a required step, a component is not what the lock file pins, or `status` finds one "
        "running in another version than the platform wants.",
    .example = "# refit.yaml, with control-plane at 1.19.3 and addons at 1.19.4\n"
               "versions:\n"
               "  - same: [control-plane, addons]\n",
    .remedy =
        "Choose versions that go together, upgrading the cluster or passing through the required step first. "
        "`refit update` moves the pins.",
    .check = check,
};
