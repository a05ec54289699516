#include "cli/rollout_flags.h"

#include "cli/common.h"
#include "cli/image_flags.h"

#define DEFAULT_TIMEOUT SECONDS(300)
#define NO_FORCE "name each object that may be deleted and created anew with --recreate KIND/NAME"

enum {
    DEFAULT_HISTORY = 10
};

const FlagGroup planning_flags = {
    "Changes",
    (const Flag[]){
        {"recreate", 0, "KIND/NAME", "replace this object if an immutable field of it changes"},
        {"keep-data", 0, NULL, "leave claims, volumes, CRDs and namespaces that would be deleted"},
        {"force-conflicts", 0, NULL, "take fields that a controller manages"},
        {"take-ownership", 0, NULL, "take objects that belong to another release, or to none"},
        {"no-server-check", 0, NULL, "leave out the server-side dry run of each changed object"},
        {"disable-openapi-validation", 0, NULL, "drop unknown fields with a warning, as Helm 3 did"},
        {"server-side", 0, NULL, .choices = "auto"},
        {"hide-secret"},
        {"force", .refusal = NO_FORCE},
        {"force-replace", .refusal = NO_FORCE},
        {"recreate-pods", .refusal = "restart them afterwards with `kubectl rollout restart`"},
        {"debug", .refusal = "refit prints every step as it is; -o json has the whole plan"},
        {0},
    },
};

const FlagGroup running_flags = {
    "Running",
    (const Flag[]){
        {"timeout", 0, "DURATION",
         "how long to wait for any one object or lock (default: 5m; machines: 30m)"},
        {"no-wait", 0, NULL, "do not wait for objects to be ready or gone"},
        {"no-fail-fast", 0, NULL, "wait until the timeout, even for what will not heal"},
        {"dry-run", 0, NULL, "only plan", .choices = "client server none"},
        {"yes", 'y', NULL, "do not ask on a terminal"},
        {"description", 0, "TEXT", "what history says of this revision"},
        {"history-max", 0, "N", "how many revisions to keep; 0 is all (default: 10)"},
        {"cleanup-on-fail", 0, NULL, "after a failure, delete what this run created, but no data"},
        {"wait", 0, NULL, .choices = "watcher legacy hookOnly"},
        {"wait-for-jobs"},
        {0},
    },
};

const FlagGroup applying_flags = {
    "Applying",
    (const Flag[]){
        {"create-namespace", 0, NULL, "create the release's namespace if it is missing"},
        {"rollback-on-failure", 0, NULL, "after a failure, return to the last good revision", "atomic"},
        {"labels", 'l', "KEY=VALUE", "labels for the release's record; the value null removes one"},
        {"hide-notes", 0, NULL, "do not print the chart's notes"},
        {"install", 'i'},
        {"replace"},
        {0},
    },
};

const FlagGroup uninstall_flags = {
    "Uninstalling",
    (const Flag[]){
        {"keep-history", 0, NULL, "keep the release's revisions, so that it can be rolled back"},
        {"ignore-not-found", 0, NULL, "succeed if there is no such release"},
        {"cascade", 0, "POLICY",
         .refusal = "refit deletes in the background, and waits for each object to go"},
        {0},
    },
};

static bool read_labels(const Invocation *invocation, RolloutOptions *options, Error *error) {
    Texts lists = flag_texts(invocation, "labels");
    Value *labels = lists.count ? value_new_map(invocation->arena) : NULL;
    for (size_t index = 0; index < lists.count; index++) {
        for (Text pair; text_next(&lists.items[index], ',', &pair);) {
            Text key;
            Text value;
            if (!text_cut(pair, TEXT("="), &key, &value) || text_among(key, RECORD_OWN_LABELS)) {
                return error_set(error, "--labels takes KEY=VALUE, with any key but " RECORD_OWN_LABELS);
            }
            value_put(invocation->arena, labels, key, value_new_string(invocation->arena, value));
        }
    }
    options->labels = labels;
    return true;
}

static bool read_recreated(const Invocation *invocation, RolloutOptions *options, Error *error) {
    Texts lists = flag_texts(invocation, "recreate");
    for (size_t index = 0; index < lists.count; index++) {
        for (Text entry; text_next(&lists.items[index], ',', &entry);) {
            if (!text_contains(entry, TEXT("/"))) {
                return error_set(error, "--recreate takes KIND/NAME, not \"%.*s\"", TEXT_ARG(entry));
            }
            VECTOR_PUSH(invocation->arena, &options->recreate, entry);
        }
    }
    return true;
}

static bool check_combination(const Invocation *invocation, const RolloutOptions *options, Error *error) {
    if (flag_given(invocation, "server-side") && !flag_on(invocation, "server-side")) {
        return error_set(error, "--server-side=false: refit always applies server-side; "
                                "--disable-openapi-validation gives the leniency of a client-side apply");
    }
    if (options->no_wait && flag_on(invocation, "rollback-on-failure")) {
        return error_set(error, "--rollback-on-failure has to wait, to see whether the release fails");
    }
    return options->history_max >= 0 || error_set(error, "--history-max cannot be negative");
}

bool cli_rollout_options(const Invocation *invocation, RolloutOptions *options, Error *error) {
    bool declines_wait = flag_given(invocation, "wait") &&
                         (!flag_on(invocation, "wait") || text_is(flag_text(invocation, "wait"), "hookOnly"));
    // An uninstall has no flag with which to get past a registry.
    bool takes_images = !text_is(text_of(invocation->command->name), "uninstall");
    *options = (RolloutOptions){.force_conflicts = flag_on(invocation, "force-conflicts"),
                                .take_ownership = flag_on(invocation, "take-ownership"),
                                .keep_data = flag_on(invocation, "keep-data"),
                                .create_namespace = flag_on(invocation, "create-namespace"),
                                .lenient = flag_on(invocation, "disable-openapi-validation"),
                                .no_server_check = flag_on(invocation, "no-server-check"),
                                .no_hooks = flag_on(invocation, "no-hooks"),
                                .no_wait = flag_on(invocation, "no-wait") || declines_wait,
                                .no_fail_fast = flag_on(invocation, "no-fail-fast"),
                                .cleanup_on_fail = flag_on(invocation, "cleanup-on-fail"),
                                .keep_history = flag_on(invocation, "keep-history"),
                                .timeout_given = flag_given(invocation, "timeout"),
                                .timeout = DEFAULT_TIMEOUT,

                                .history_max = DEFAULT_HISTORY,
                                .description = flag_text(invocation, "description"),
                                .command = cli_command_line(invocation)};
    return cli_read_verdict(invocation, &options->verdict, error) &&
           flag_duration(invocation, "timeout", &options->timeout, error) &&
           flag_integer(invocation, "history-max", &options->history_max, error) &&
           read_labels(invocation, options, error) && read_recreated(invocation, options, error) &&
           cli_image_options(invocation, takes_images, &options->images, error) &&
           check_combination(invocation, options, error);
}
