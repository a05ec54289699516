#include "cli/nodes.h"

#include "base/semver.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/why.h"
#include "kube/api_versions.h"
#include "rollout/nodes.h"
#include "rollout/nodes_check.h"

static const FlagGroup upgrade_flags = {
    "For check and upgrade",
    (const Flag[]){
        {"to", 0, "VERSION", "the Kubernetes version, such as v1.33.4"},
        {"pool", 0, "NAME", "upgrade only this MachineDeployment"},
        {"template-set", 0, "[POOL:]PATH=VALUE",
         "set a field below spec.template.spec in the new machine templates"},
        {"set-variable", 0, "NAME[.PATH]=VALUE", "set a variable of a managed topology, such as its image"},
        {"max-surge", 0, "N", "extra machines in a pool while it rolls: a number or a percentage"},
        {"max-unavailable", 0, "N", "workers of a pool that may be missing (with --max-surge 0: at least 1)"},
        {"control-plane-max-surge", 0, "N", "0 or 1, where the control plane is to differ from --max-surge"},
        {"replace-stuck", 0, "AFTER",
         "replace a machine that is stuck for this long, at most 3 times a step"},
        {"timeout", 0, "DURATION", "give up when no machine has come or gone for this long (default: 30m)"},
        {"dry-run", 0, NULL, "only plan"},
        {"yes", 'y', NULL, "do not ask on a terminal"},
        {0},
    },
};

static const FlagGroup status_flags = {
    "For status",
    (const Flag[]){{"watch", 'w', NULL, "go on until every machine is up to date"}, {0}},
};

bool nodes_target_version(const Invocation *invocation, bool needs_patch, Text *version, Error *error) {
    Text given = text_without_prefix(flag_text(invocation, "to"), TEXT("v"));
    Semver parsed;
    if (!(needs_patch ? semver_parse_strict : semver_parse)(given, &parsed) || parsed.major != 1 ||
        !parsed.minor || parsed.minor > INT16_MAX) {
        return error_set(error, "--to takes a Kubernetes version such as v1.33.4%s%.*s",
                         given.length ? ", not " : "", TEXT_ARG(flag_text(invocation, "to")));
    }
    *version = text_format(invocation->arena, "v%.*s", TEXT_ARG(given));
    return true;
}

void nodes_print(Buffer *output, ReportStyle style, const Findings *findings, const Value *more,
                 const char *ending) {
    report_findings(output, style, findings, more);
    report_summary(output, style, findings, ending);
    cli_print(buffer_text(output));
}

static ExitStatus run_check(const Invocation *invocation, ReportStyle style) {
    Arena *arena = invocation->arena;
    Findings findings = {.arena = arena};
    Connection connection;
    Verdict verdict;
    Text version = {0};
    Error error;
    if (!nodes_target_version(invocation, false, &version, &error) ||
        !cli_read_verdict(invocation, &verdict, &error) || !cli_connect(invocation, &connection, &error) ||
        !nodes_check(connection.api, connection.discovery, version, NULL, &findings, &error)) {
        return cli_fail(&error);
    }
    bool passes = verdict_passes(&verdict, &findings);
    Text caveat = version_minor(version) > api_newest_minor()
                      ? text_format(arena, " For APIs after v1.%d, refit goes by what was announced.",
                                    api_newest_minor())
                      : TEXT("");
    Value *more = value_new_map(arena);
    value_set(arena, more, "ready", value_new_boolean(arena, passes));
    value_set_text(arena, more, "newestKnownVersion", text_format(arena, "v1.%d", api_newest_minor()));
    Text ending = text_format(arena, "The cluster, at %.*s, is %s for %s.%s",
                              TEXT_ARG(connection.discovery->git_version), passes ? "ready" : "not ready",
                              version.data, caveat.data);
    nodes_print(&(Buffer){.arena = arena}, style, &findings, more, ending.data);
    return passes ? EXIT_CLEAN : EXIT_FOUND;
}

static const Machine *find_machine(const Invocation *invocation, const Connection *connection,
                                   Snapshot *snapshot, Pool **pool, Error *error) {
    Arena *arena = invocation->arena;
    ObjectId id = OBJECT_ID(CLUSTER_API, "Machine", connection->namespace,
                            text_without_prefix(invocation->arguments.items[1], TEXT("machine/")));
    FleetView view;
    snapshot->discovery = connection->discovery;
    if (!fleet_look(arena, connection->api, snapshot, redactor_new(arena),
                    &(FleetQuery){.namespace = id.namespace}, &view, error)) {
        return NULL;
    }
    const Machine *machine = fleets_find_machine(&view.fleets, id, pool);
    if (!machine) {
        error_set(error,
                  snapshot_get(snapshot, id) ? "%s belongs to no pool, so nothing would make it again"
                                             : "there is no %s",
                  object_id_describe(arena, id).data);
    }
    return machine;
}

static ExitStatus run_replace(const Invocation *invocation, ReportStyle style) {
    Arena *arena = invocation->arena;
    Snapshot *snapshot = snapshot_new(arena);
    Findings findings = {.arena = arena};
    Connection connection;
    Verdict verdict;
    Error error;
    Pool *pool = NULL;
    if (!cli_read_verdict(invocation, &verdict, &error) || !cli_connect(invocation, &connection, &error)) {
        return cli_fail(&error);
    }
    const Machine *machine = find_machine(invocation, &connection, snapshot, &pool, &error);
    if (!machine) {
        return cli_fail(&error);
    }
    nodes_check_replacement(snapshot, pool, machine, &findings);
    const char *name = object_id_describe(arena, machine->object->id).data;
    bool passes = verdict_passes(&verdict, &findings);
    bool is_trial = flag_on(invocation, "dry-run");
    bool deletes = passes && !is_trial && cli_confirm(invocation, "Delete the machine?");
    if (deletes && !nodes_delete_machine(connection.api, connection.discovery, machine->object, &error)) {
        return cli_fail(&error);
    }
    Value *more = value_new_map(arena);
    value_set(arena, more, "deleted", value_new_boolean(arena, deletes));
    Text ending = deletes ? text_format(arena, "Deleted %s; %s makes another.", name,
                                        object_id_describe(arena, pool->object->id).data)
                          : text_format(arena, "%s %s", name,
                                        passes && is_trial ? "would be deleted." : "was left as it is.");
    nodes_print(&(Buffer){.arena = arena}, style, &findings, more, ending.data);
    return deletes || (passes && is_trial) ? EXIT_CLEAN : EXIT_FOUND;
}

static const struct {
    const char *name;
    const char *usage;
    size_t least;
    size_t most;
    const char *flags; // of those that are not for all
    ExitStatus (*run)(const Invocation *invocation, ReportStyle style);
} ACTIONS[] = {
    {"check", "--to VERSION", 0, 0, "to", run_check},
    {"upgrade", "CLUSTER --to VERSION", 1, 1,
     "to pool template-set set-variable max-surge max-unavailable control-plane-max-surge "
     "replace-stuck stuck-after timeout dry-run yes",
     nodes_upgrade_run},
    {"status", "[CLUSTER]", 0, 1, "watch timeout stuck-after from at all-namespaces", nodes_status_run},
    {"replace", "MACHINE", 1, 1, "dry-run yes", run_replace},
};

static const Flag *foreign_flag(const Invocation *invocation, const char *own) {
    for (size_t index = 0; index < invocation->flags.count; index++) {
        Text name = text_of(invocation->flags.items[index].flag->name);
        for (size_t action = 0; !text_among(name, own) && action < COUNT_OF(ACTIONS); action++) {
            if (text_among(name, ACTIONS[action].flags)) {
                return invocation->flags.items[index].flag;
            }
        }
    }
    return NULL;
}

static ExitStatus run(const Invocation *invocation) {
    Text name = invocation->arguments.items[0];
    size_t count = invocation->arguments.count - 1;
    ReportStyle style;
    Error error;
    error_set(&error, "nodes takes check, upgrade, status or replace, not \"%.*s\"", TEXT_ARG(name));
    for (size_t index = 0; index < COUNT_OF(ACTIONS); index++) {
        if (!text_is(name, ACTIONS[index].name)) {
            continue;
        }
        const Flag *foreign = foreign_flag(invocation, ACTIONS[index].flags);
        if (foreign) {
            error_set(&error, "nodes %s takes no --%s", ACTIONS[index].name, foreign->name);
        } else if (count < ACTIONS[index].least || count > ACTIONS[index].most) {
            error_set(&error, "usage: refit nodes %s %s", ACTIONS[index].name, ACTIONS[index].usage);
        } else if (cli_report_style(invocation, &style, &error)) {
            return ACTIONS[index].run(invocation, style);
        }
    }
    return cli_fail(&error);
}

const Command nodes_command = {
    .name = "nodes",
    .usage = "check --to VERSION | upgrade CLUSTER --to VERSION | status [CLUSTER] | replace MACHINE",
    .summary = "a Kubernetes version upgrade through Cluster API",
    .description =
        "`check` says whether the cluster at hand, of any make, is ready for a version. The others run against a\n"
        "Cluster API management cluster: `upgrade` moves the control plane and then the workers, and waits until\n"
        "every node runs the version; `status` shows each machine, and the cause where one sticks; `replace`\n"
        "deletes a stuck machine so that it is made again.",
    .examples = "refit nodes check --to 1.34\n"
                "refit nodes upgrade tenant --to v1.34.1 --template-set image=ubuntu-kube-v1.34.1\n"
                "refit nodes status tenant --watch\n"
                "refit nodes replace workers-gk44h-65nzh",
    .least_arguments = 1,
    .most_arguments = 2,
    .groups = {&upgrade_flags, &status_flags, &why_flags, &all_namespaces_flags, &verdict_flags,
               &cluster_flags, &output_flags},
    .run = run,
};
