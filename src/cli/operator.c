#include "cli/operator.h"

#include "cli/commands.h"
#include "cli/image_flags.h"
#include "cli/source_flags.h"

static const FlagGroup operator_flags = {
    "Operator",
    (const Flag[]){
        {"channel", 0, "NAME", "the channel to follow (default: the package's, or the Subscription's)"},
        {"ca-file", 0, "FILE", "the authorities that vouch for the registry of a catalog or a bundle"},
        {"plain-http", 0, NULL, "that registry has no TLS"},
        {0},
    },
};

static const FlagGroup path_flags = {
    "For path",
    (const Flag[]){
        {"from", 0, "VERSION", "the installed version, or its bundle's name"},
        {"kube-version", 0, "VERSION", "the Kubernetes version to judge against, such as 1.31"},
        {"no-check", 0, NULL, "only find the path: read no bundle, and pull no bundle's image"},
        {0},
    },
};

static const FlagGroup upgrade_flags = {
    "For upgrade",
    (const Flag[]){
        {"source", 0, "NAME", "the CatalogSource to move to"},
        {"source-namespace", 0, "NAME", "its namespace (default: that of the present one)"},
        {"catalog", 0, "CATALOG", "a copy of that catalog to read; further ones may provide dependencies"},
        {"dry-run", 0, NULL, "only check"},
        {"timeout", 0, "DURATION", "how long to wait for any one step (default: 10m)"},
        {"no-fail-fast", 0, NULL, "wait until the timeout, even for what will not heal"},
        {"yes", 'y', NULL, "do not ask on a terminal"},
        {0},
    },
};

bool operator_reach_registries(const Invocation *invocation, SourceRequest *request, Error *error) {
    if (!cli_source_request(invocation, TEXT(""), request, error)) {
        return false;
    }
    RegistryOptions access = request->access;
    access.impatient = true;
    access.contact_timeout = access.contact_timeout ? access.contact_timeout : SECONDS(5);
    request->registries = registries_new(invocation->arena, &access, error);
    return request->registries != NULL;
}

static ExitStatus run(const Invocation *invocation) {
    Text action = invocation->arguments.items[0];
    if (text_is(action, "path")) {
        return operator_path_command(invocation);
    }
    if (text_is(action, "upgrade")) {
        return operator_upgrade_command(invocation);
    }
    Error error;
    error_set(&error, "operator takes path or upgrade, not \"%.*s\"", TEXT_ARG(action));
    return cli_fail(&error);
}

const Command operator_command = {
    .name = "operator",
    .usage = "path CATALOG PACKAGE --from VERSION | upgrade SUBSCRIPTION",
    .summary = "an OLM catalog's upgrade path; a Subscription's upgrade",
    .description =
        "`path` prints the versions that OLM steps through, and checks each step. CATALOG is a file-based\n"
        "catalog (a file, a folder or an image) or a folder of bundles.\n"
        "`upgrade` checks the target against the cluster, changes the Subscription, approves only the\n"
        "InstallPlans that it has checked, and waits until the operator and its resources run the new version.",
    .examples = "refit operator path catalog/ hub --from 2.3.2 --channel release-2.4\n"
                "refit operator upgrade hub -n hub --channel release-2.4 --dry-run",
    .least_arguments = 1,
    .most_arguments = 3,
    .groups = {&operator_flags, &path_flags, &upgrade_flags, &image_flags, &mirror_flags, &verdict_flags,
               &cluster_flags, &output_flags},
    .run = run,
};
