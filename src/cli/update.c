#include "base/file.h"
#include "cli/chart_flags.h"
#include "cli/check.h"
#include "cli/commands.h"
#include "cli/image_flags.h"
#include "cli/source_flags.h"
#include "kube/platform.h"
#include "source/platform/lock_file.h"
#include "source/platform/platform.h"

static const FlagGroup update_flags = {
    "Updating",
    (const Flag[]){
        {"only", 0, "COMPONENT", "move this one alone; may be repeated"},
        {"dry-run", 0, NULL, "show and check the changes, and leave the lock file as it is"},
        {0},
    },
};

typedef struct Update {
    Check check;
    Text lock_path;
    const Value *old_pins;
    Value *new_pins;
} Update;

// The faults of what was pinned are past, so they are not shown.
static bool load_former(Update *update, SourceRequest request, Error *error) {
    Check *check = &update->check;
    Arena *arena = check->invocation->arena;
    PlatformOptions *options = cli_platform_options(check->invocation);
    options->pinning = PINS_FORMER;
    request.platform = options;
    return !update->old_pins->count ||
           source_load(arena, &request, &check->old_releases, &(Findings){.arena = arena}, error);
}

static bool load(Update *update, Error *error) {
    const Invocation *invocation = update->check.invocation;
    Arena *arena = invocation->arena;
    Text given = invocation->arguments.count ? invocation->arguments.items[0] : TEXT(".");
    Text file = platform_file(arena, given);
    if (!file.length) {
        return error_set(error,
                         file_kind(given) == FILE_REGULAR ? "%.*s is not a platform's file"
                                                          : "there is no refit.yaml at %.*s",
                         TEXT_ARG(given));
    }
    update->lock_path = lock_file_path(arena, file);
    update->old_pins = lock_file_read(arena, update->lock_path, error);
    SourceRequest request;
    if (!update->old_pins || !cli_kube_minor(invocation, &update->check.minor, error) ||
        !cli_source_request(invocation, file, &request, error) || !load_former(update, request, error)) {
        return false;
    }
    PlatformOptions *options = cli_platform_options(invocation);
    options->pinning = PINS_MOVE;
    request.platform = options;
    return check_load_new(&update->check, request, error);
}

static void collect_pins(Update *update) {
    Arena *arena = update->check.invocation->arena;
    const Releases *releases = &update->check.new_releases;
    const Value *components = platform_components(releases->items[releases->count - 1]);
    update->new_pins = components ? value_new_map(arena) : (Value *)update->old_pins;
    for (size_t index = 0; index < value_member_count(components); index++) {
        Member component = components->members[index];
        Value *pin = lock_file_pin(arena, component.value);
        const Value *old_pin = value_get(update->old_pins, component.key);
        const Release *old = platform_release(&update->check.old_releases, component.value);
        value_put(arena, update->new_pins, component.key, pin);
        if (old && old->incomplete && value_true_at(component.value, "enabled") &&
            !value_equal(pin, old_pin)) {
            findings_add(&update->check.findings, "version-skew", SEVERITY_NOTE,
                         "%.*s was not compared with what was pinned, which can no longer be read",
                         TEXT_ARG(component.key));
        }
    }
}

static void add_move(Arena *arena, Value *moves, Text name, const Value *before, const Value *after) {
    if (value_equal(before, after)) {
        return;
    }
    Value *move = value_new_map(arena);
    value_set_text(arena, move, "component", name);
    value_set_text(arena, move, "action", !before ? TEXT("add") : !after ? TEXT("remove") : TEXT("change"));
    value_set_text(arena, move, "from", value_text_at(before, "version"));
    value_set_text(arena, move, "to", value_text_at(after, "version"));
    value_set_text(arena, move, "digest", value_text_at(after, "digest"));
    value_push(arena, moves, move);
}

static Value *list_moves(Arena *arena, const Value *old_pins, const Value *new_pins) {
    Value *moves = value_new_list(arena);
    for (size_t index = 0; index < new_pins->count; index++) {
        Member pin = new_pins->members[index];
        add_move(arena, moves, pin.key, value_get(old_pins, pin.key), pin.value);
    }
    for (size_t index = 0; index < old_pins->count; index++) {
        Member pin = old_pins->members[index];
        if (!value_get(new_pins, pin.key)) {
            add_move(arena, moves, pin.key, pin.value, NULL);
        }
    }
    return moves;
}

static Text remark_on(const Update *update, const Value *move) {
    const Value *before = value_get(update->old_pins, value_text_at(move, "component"));
    if (!text_is(value_text_at(move, "action"), "change")) {
        return before ? TEXT("removed") : TEXT("new");
    }
    if (!text_equal(value_text_at(move, "from"), value_text_at(move, "to"))) {
        return TEXT("");
    }
    return text_equal(value_text_at(before, "digest"), value_text_at(move, "digest"))
               ? TEXT("another source or channel")
               : TEXT("the same version with other content");
}

static void print_moves(Buffer *output, ReportStyle style, const Update *update, const Value *moves) {
    ReportRows rows = {0};
    const Text heading[] = {TEXT("COMPONENT"), TEXT("FROM"), TEXT("TO"), TEXT("NOTE")};
    report_add_row(output->arena, &rows, heading, COUNT_OF(heading));
    for (size_t index = 0; index < moves->count; index++) {
        const Value *move = moves->items[index];
        const Text cells[] = {value_text_at(move, "component"),
                              text_or(value_text_at(move, "from"), TEXT("-")),
                              text_or(value_text_at(move, "to"), TEXT("-")), remark_on(update, move)};
        report_add_row(output->arena, &rows, cells, COUNT_OF(cells));
    }
    report_table(output, style, &rows);
    buffer_add_byte(output, '\n');
}

static ExitStatus run(const Invocation *invocation) {
    Arena *arena = invocation->arena;
    Update update = {{.invocation = invocation, .findings = {.arena = arena}}};
    Findings *findings = &update.check.findings;
    Redactor *redactor = redactor_new(arena);
    ReportStyle style;
    Verdict verdict;
    Error error;
    if (!cli_report_style(invocation, &style, &error) || !cli_read_verdict(invocation, &verdict, &error) ||
        !load(&update, &error) || !check_run_rules(&update.check, redactor, &error)) {
        return cli_fail(&error);
    }
    collect_pins(&update);
    Value *moves = list_moves(arena, update.old_pins, update.new_pins);
    const Releases *releases = &update.check.new_releases;
    bool passes =
        verdict_passes(&verdict, findings) && platform_components(releases->items[releases->count - 1]);
    bool writes = passes && moves->count && !flag_on(invocation, "dry-run");
    if (writes && !lock_file_write(update.lock_path, update.new_pins, &error)) {
        return cli_fail(&error);
    }
    Buffer output = {.arena = arena};
    Value *more = value_new_map(arena);
    value_set(arena, more, "updates", moves);
    value_set(arena, more, "written", value_new_boolean(arena, writes));
    style.redactor = redactor;
    if (style.format == REPORT_TEXT && moves->count) {
        print_moves(&output, style, &update, moves);
    }
    report_findings(&output, style, findings, more);
    const char *outcome = passes && !moves->count ? "is up to date"
                          : writes                ? "was written"
                                                  : "was not changed";
    report_summary(&output, style, findings,
                   text_format(arena, "%s %s.", update.lock_path.data, outcome).data);
    cli_print(buffer_text(&output));
    return passes ? EXIT_CLEAN : EXIT_FOUND;
}

const Command update_command = {
    .name = "update",
    .usage = "[refit.yaml]",
    .summary = "move a platform's pinned versions along their channels",
    .description =
        "Finds the newest version in each component's channel, checks the upgrade from what is pinned, and\n"
        "writes refit.lock unless there is an error. It reads no cluster, and nothing else moves a version.",
    .examples = "refit update\n"
                "refit update platform/refit.yaml --only ingress --kube-version 1.34",
    .most_arguments = 1,
    .groups = {&update_flags, &offline_flags, &verdict_flags, &image_flags, &mirror_flags, &chart_flags,
               &platform_flags, &kots_flags, &output_flags},
    .run = run,
};
