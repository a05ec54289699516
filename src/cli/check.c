#include "cli/check.h"

#include "cli/chart_flags.h"
#include "cli/commands.h"
#include "cli/image_flags.h"
#include "cli/source_flags.h"
#include "kube/schema.h"
#include "source/git.h"

static const FlagGroup check_flags = {
    "Comparing",
    (const Flag[]){
        {"from", 0, "OLD", "the release that is upgraded: a source, or git:REVISION for the same path then"},
        {"crds", 0, "PATH", "CRDs to hold custom resources to"},
        {0},
    },
};

static const Release *old_head(const Check *check) {
    return check->old_releases.count ? check->old_releases.items[check->old_releases.count - 1] : NULL;
}

// The old release's own faults are past, and matter only where they leave nothing to compare with.
static bool load_old(Check *check, const SourceRequest *request, Text from, Error *error) {
    Arena *arena = check->invocation->arena;
    Findings findings = {.arena = arena};
    if (!source_load_earlier(arena, request, from, &check->old_releases, &findings, error)) {
        return false;
    }
    bool incomplete = false;
    for (size_t index = 0; index < check->old_releases.count; index++) {
        incomplete |= check->old_releases.items[index]->incomplete;
    }
    for (size_t index = 0; incomplete && index < findings.count; index++) {
        Finding *finding = findings.items[index];
        if (finding->severity == SEVERITY_ERROR) {
            finding->message = text_format(arena, "in the old release, %.*s", TEXT_ARG(finding->message));
            VECTOR_PUSH(arena, &check->findings, finding);
        }
    }
    return true;
}

static bool load_definitions(Check *check, Error *error) {
    Arena *arena = check->invocation->arena;
    check->schemas = schemas_new(arena, check->minor, &check->new_releases, NULL);
    Texts paths = flag_texts(check->invocation, "crds");
    Releases releases = {0};
    for (size_t index = 0; index < paths.count; index++) {
        SourceRequest request = {.path = paths.items[index], .chart = &(ChartOptions){0}};
        if (!source_load(arena, &request, &releases, &check->findings, error)) {
            return false;
        }
    }
    for (size_t index = 0; index < releases.count; index++) {
        schemas_add_definitions(check->schemas, &releases.items[index]->objects);
    }
    return true;
}

bool check_load_new(Check *check, SourceRequest request, Error *error) {
    request.previous = old_head(check);
    request.previous_graph = &check->old_releases;
    request.revision = request.previous ? 2 : 1;
    request.probe = true;
    return source_load(check->invocation->arena, &request, &check->new_releases, &check->findings, error) &&
           load_definitions(check, error);
}

static bool load(Check *check, Error *error) {
    const Invocation *invocation = check->invocation;
    Text from = flag_text(invocation, "from");
    SourceRequest request;
    if (!cli_kube_minor(invocation, &check->minor, error) ||
        !cli_source_request(invocation, invocation->arguments.items[0], &request, error)) {
        return false;
    }
    if (text_is(from, "-") && text_is(request.path, "-")) {
        return error_set(error, "only one of the two releases can come from standard input");
    }
    return (!flag_given(invocation, "from") || load_old(check, &request, from, error)) &&
           check_load_new(check, request, error);
}

static const Release *old_of(const Check *check, const Release *release) {
    return release == check->new_releases.items[check->new_releases.count - 1]
               ? old_head(check)
               : releases_find(&check->old_releases, release->name, release->namespace, release->format);
}

static Facts *state_facts(Check *check, const Release *release, Redactor *redactor) {
    const Release *old = old_of(check, release);
    redactor_add_release(redactor, old);
    redactor_add_release(redactor, release);
    old = old && old->incomplete ? NULL : old;
    Facts *facts = ARENA_NEW(check->invocation->arena, Facts);
    *facts = (Facts){
        .operation = old ? OPERATION_UPGRADE : OPERATION_INSTALL,
        .deployer = release->bundle ? DEPLOYER_OLM : DEPLOYER_ANY,
        .old_release = old,
        .new_release = release,
        .graph = &check->new_releases,
        .old_graph = &check->old_releases,
        .changes = changes_between(check->invocation->arena, old, release),
        .kube_minor = check->minor,
        .schemas = check->schemas,
        .command = text_format(release->arena, "refit apply NAME %s",
                               text_shell_word(release->arena, release->source).data),
    };
    return facts;
}

// A member that has left the graph is uninstalled, which is an upgrade to an empty release.
static Releases with_leavers(const Check *check) {
    Arena *arena = check->invocation->arena;
    Releases releases = {0};
    for (size_t index = 0; index < check->new_releases.count; index++) {
        VECTOR_PUSH(arena, &releases, check->new_releases.items[index]);
    }
    const Release *head = check->new_releases.items[check->new_releases.count - 1];
    for (size_t index = 0; index + 1 < check->old_releases.count && !head->incomplete; index++) {
        const Release *old = check->old_releases.items[index];
        if (!releases_find(&check->new_releases, old->name, old->namespace, old->format)) {
            Release *nothing = release_new(arena, old->name, old->namespace, old->format);
            nothing->source = head->source;
            VECTOR_PUSH(arena, &releases, nothing);
        }
    }
    return releases;
}

bool check_run_rules(Check *check, Redactor *redactor, Error *error) {
    Arena *arena = check->invocation->arena;
    VECTOR(Facts *) facts = {0};
    Releases releases = with_leavers(check);
    for (size_t index = 0; index < releases.count; index++) {
        VECTOR_PUSH(arena, &facts, state_facts(check, releases.items[index], redactor));
    }
    ImageOptions images;
    if (!cli_image_options(check->invocation, false, &images, error) ||
        !image_lookup(arena, &images, NULL, NULL, facts.items, facts.count, error)) {
        return false;
    }
    for (size_t index = 0; index < facts.count; index++) {
        rules_check(facts.items[index], &check->findings);
    }
    return true;
}

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    Check check = {.invocation = invocation, .findings = {.arena = arena}};
    Redactor *redactor = redactor_new(arena);
    ReportStyle style;
    Verdict verdict;
    Error error;
    if (!cli_report_style(invocation, &style, &error) || !cli_read_verdict(invocation, &verdict, &error) ||
        !load(&check, &error) || !check_run_rules(&check, redactor, &error)) {
        return cli_fail(&error);
    }
    size_t count = 0;
    for (size_t index = 0; index < check.new_releases.count; index++) {
        count += check.new_releases.items[index]->objects.count;
    }
    bool passes = verdict_passes(&verdict, &check.findings);
    Buffer output = {.arena = arena};
    style.redactor = redactor;
    report_findings(&output, style, &check.findings, NULL);
    report_summary(&output, style, &check.findings,
                   text_format(arena, "Checked %zu object%s%s.", count, text_plural(count),
                               check.findings.count ? "" : ": no findings")
                       .data);
    cli_print(buffer_text(&output));
    return passes ? EXIT_CLEAN : EXIT_FOUND;
}

const Command check_command = {
    .name = "check",
    .usage = "SOURCE [--from OLD]",
    .summary = "find what will break, with no cluster",
    .description =
        "Finds what will break from the releases alone, whether Helm, kubectl or refit deploys them.\n"
        "With --from it also judges the upgrade from the old release to the new one.",
    .examples = "refit check manifests/\n"
                "refit check v2.yaml --from v1.yaml\n"
                "refit check ./chart --from git:main --kube-version 1.31 -o github",
    .least_arguments = 1,
    .most_arguments = 1,
    .groups = {&check_flags, &offline_flags, &verdict_flags, &image_flags, &mirror_flags, &chart_flags,
               &platform_flags, &kots_flags, &bundle_flags, &output_flags},
    .run = run,
};
